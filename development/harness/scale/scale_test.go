//go:build linux

// Package scale measures the daemon beside large fleets. It reads the daemon's use of memory and CPU from /proc.
package scale

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

var clusters = flag.Int("clusters", 50, "how many clusters of 100 pods the fleet has")

const (
	workers     = 99
	rolledCount = 12
	starts      = 5
)

// bulky brings a pod to about 8 KB as the API server stores it.
func bulky(set *appsv1.StatefulSet) {
	trino := &set.Spec.Template.Spec.Containers[0]
	for i := range 8 {
		trino.Env = append(trino.Env, corev1.EnvVar{Name: fmt.Sprintf("TRINO_SETTING_%d", i), Value: strings.Repeat("x", 540)})
	}
}

func addClusters(env *harness.Env, prefix string, opts ...fleet.Option) {
	// A few at a time, or the control plane's own caches fall behind.
	for first := 0; first < *clusters; first += 10 {
		var sets []*appsv1.StatefulSet
		for i := first; i < min(first+10, *clusters); i++ {
			sets = append(sets, fleet.Cluster(fmt.Sprintf("%s-%02d", prefix, i), workers, append(opts, bulky, fleet.Delays(0, 0))...)...)
		}
		create(env, sets)
	}
}

// create waits by the sets' status alone, since listing their pods time after time would slow the control plane.
func create(env *harness.Env, sets []*appsv1.StatefulSet) {
	env.Must(env.Fleet.Create(env.Ctx, sets...))
	env.WaitFor("the pods to be Ready", func() bool {
		return !slices.ContainsFunc(sets, func(set *appsv1.StatefulSet) bool { return env.Set(set.Name).Status.ReadyReplicas < *set.Spec.Replicas })
	})
}

// BenchmarkFleet has one group of 100 sets and 5,000 pods, and a daemon with default flags and config. The targets while
// idle are 55 peak-MiB, 1 %core and 0 writes.
func BenchmarkFleet(b *testing.B) {
	env := harness.NewIsolated(b, controlplane.Options{})
	env.Timeout = 10 * time.Minute
	addClusters(env, "big")
	small := []string{"a", "b", "c"}
	env.Create(fleet.Clusters(small, rolledCount/len(small)-1, bulky, fleet.Delays(time.Second, time.Second))...)
	b.Logf("a pod is %d bytes in protobuf", env.Pod("big-00-worker-0").Size())

	measure(b, env, "idle", func(env *harness.Env) figures { return idle(env, nil, starts) })
	measure(b, env, "rollout", func(env *harness.Env) figures { return rollout(env, small) })
	measure(b, env, "idle with as many unrelated pods", func(env *harness.Env) figures {
		addClusters(env, "unrelated", fleet.Label(fleet.GroupLabel, ""))
		return idle(env, nil, starts)
	})
}

// rollout has the targets 1.02 time/limit and 5 requests/restart.
func rollout(env *harness.Env, names []string) figures {
	d := env.StartDaemon(harness.NoTrino)
	defer d.Stop()
	env.ResetHistory()
	before := len(env.Requests())
	var pods []string
	for _, set := range fleet.Clusters(names, rolledCount/len(names)-1) {
		env.Change(set.Name, fleet.PodAnnotation("example.com/changed", time.Now().String()))
		pods = append(pods, set.Name+"-0")
	}
	// The recorder is asked, and not the API server, so that waiting does not slow what it measures.
	env.WaitRestarted(pods...)
	env.WantEachRestartedOnce(rolledCount)
	env.WantMostDown(1)
	// What lies between two deletes is the cost of a restart. The rest begins or ends the rollout, or a cluster's part in it.
	var all float64
	between := []float64{0}
	for _, r := range env.Requests()[before:] {
		if r.Resource == "leases" || r.Resource == "events" || strings.HasPrefix(r.Name, "trino-rollout-status") {
			continue
		}
		all++
		if between[len(between)-1]++; r.Verb == "delete" {
			between = append(between, 0)
		}
	}
	env.T.Logf("requests up to each delete, and after the last: %v", between)
	slices.Sort(between)
	return figures{
		"time/limit": env.History().OverLimit(), "peak-MiB": peakMiB(env, d),
		"requests/restart": between[len(between)/2], "all-requests/restart": all / rolledCount,
	}
}
