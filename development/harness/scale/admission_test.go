//go:build linux

package scale

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// huge brings a set to 1.2 MB, close to the most that etcd stores.
func huge(set *appsv1.StatefulSet) {
	trino := &set.Spec.Template.Spec.Containers[0]
	for i := range 60 {
		trino.Env = append(trino.Env, corev1.EnvVar{Name: fmt.Sprintf("CATALOG_%d", i), Value: strings.Repeat("x", 20_000)})
	}
}

// BenchmarkLargeAdmissions creates 50 such sets at once, and then changes them at once, which sends the webhook each
// twice over. They are in one group and have no pods. The target is 128 peak-MiB.
func BenchmarkLargeAdmissions(b *testing.B) {
	for b.Loop() {
		// A control plane for each round, or a repeat would have the earlier rounds' sets too.
		env := harness.NewIsolated(b, controlplane.Options{})
		d := env.InstallWebhooks(harness.Quick).StartDaemon()
		var slowest time.Duration
		for _, write := range []func(*appsv1.StatefulSet) error{
			func(set *appsv1.StatefulSet) error { return env.Fleet.Create(env.Ctx, set) },
			func(set *appsv1.StatefulSet) error {
				return env.Fleet.Change(env.Ctx, set.Name, fleet.Image(fleet.NewImage))
			},
		} {
			var writes errgroup.Group
			began := time.Now()
			for i := range 50 {
				writes.Go(func() error { return write(fleet.Set(fmt.Sprintf("c%d", i), fleet.Worker, 0, huge)) })
			}
			env.Must(writes.Wait())
			slowest = max(slowest, time.Since(began))
			// The loop then reads the same sets, which counts too.
			time.Sleep(10 * time.Second)
		}
		b.ReportMetric(peakMiB(env, d), "peak-MiB")
		b.ReportMetric(slowest.Seconds(), "s-for-all")
	}
	b.ReportMetric(0, "ns/op")
}
