package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

const (
	releaseCatalog = "connector.name=hive"
	// releaseRepairAfter is also how long a probe fails, or a pod crashes, before its release is refused.
	releaseRepairAfter = 4 * time.Second
)

// releaseScene is clusters behind a gateway, whose pods read variables and ConfigMaps. No coordinator starts without SECRET.
type releaseScene struct {
	*site.Site
	hooks       *harness.Webhooks
	d           *harness.Daemon
	deployments bool
	clusters    []string
	// good is what every cluster runs at first.
	good site.Release
}

// releaseEachKind runs a test once with StatefulSets and once with Deployments.
func releaseEachKind(t *testing.T, test func(t *testing.T, s *releaseScene)) {
	t.Parallel()
	for _, kind := range []string{"StatefulSets", "Deployments"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, releaseNewScene(t, kind == "Deployments"))
		})
	}
}

func releaseNewScene(t *testing.T, deployments bool) *releaseScene {
	return &releaseScene{Site: site.New(harness.New(t), site.Options{}), deployments: deployments}
}

func releaseFirst(set *appsv1.StatefulSet) {
	set.Spec.Template = fleet.Set(set.Spec.Selector.MatchLabels[fleet.ClusterLabel], set.Spec.Selector.MatchLabels[fleet.RoleLabel], 0,
		fleet.Variable("HEAP", "8g"), fleet.Variable("SECRET", "shared"), mountCatalogs, mountConfigMap("rules"),
		fleet.Only(fleet.Coordinator, mountConfigMap("coordinator")),
	).Spec.Template
}

func (s *releaseScene) create(workers int, clusters ...string) {
	s.T.Helper()
	writeCatalogs(s.Env, releaseCatalog)
	writeConfigMap(s.Env, "rules", "rules.json", "all may read")
	writeConfigMap(s.Env, "coordinator", "config.properties", "internal-communication.shared-secret=${ENV:SECRET}")
	opts := []fleet.Option{releaseFirst}
	if s.deployments {
		opts = append(opts, fleet.AsDeployment)
	}
	s.CreateServing(fleet.Clusters(clusters, workers, opts...)...)
	s.clusters, s.good = clusters, s.Running(clusters[0])
}

// config shortens timers, and changes no other default. Its settle covers one sync on a loaded machine.
func (s *releaseScene) config(settings site.Settings) string {
	settings.Settle, settings.Top = 2*time.Second, fmt.Sprintf("repairAfter: %s, %s", releaseRepairAfter, settings.Top)
	return s.Config(settings)
}

// guard starts the daemon with its webhooks, and returns once it has seen the fleet at rest.
func (s *releaseScene) guard(settings site.Settings) {
	s.T.Helper()
	s.hooks, s.d = s.GuardDeployments(s.config(settings))
	statusStart(s.Env, "wait").exits(0)
}

// sync gives every cluster the first templates with these changes, and so drops those of the sync before.
func (s *releaseScene) sync(changes ...fleet.Option) {
	s.T.Helper()
	for _, cluster := range s.clusters {
		for _, role := range []string{fleet.Worker, fleet.Coordinator} {
			s.Change(cluster+"-"+role, append([]fleet.Option{releaseFirst}, changes...)...)
		}
	}
}

// goodBut is the good release with texts replaced, given as pairs of old and new.
func (s *releaseScene) goodBut(pairs ...string) site.Release {
	changed := maps.Clone(s.good)
	for role := range changed {
		changed[role] = strings.NewReplacer(pairs...).Replace(changed[role])
	}
	return changed
}

// finishes waits until the daemon is done, and every cluster serves this release.
func (s *releaseScene) finishes(release site.Release) {
	s.T.Helper()
	for _, cluster := range s.clusters {
		s.WaitRunning(cluster, release)
	}
	statusStart(s.Env, "wait").exits(0)
	s.WaitDone()
}

// waitVerdict returns a cluster's verdict once it has this state, and fails at once if a check does meanwhile.
func (s *releaseScene) waitVerdict(cluster string, state model.Verdict, checks ...func() error) status.Verdict {
	s.T.Helper()
	return s.waitStatus(cluster, "be "+string(state), func(c status.Cluster) bool { return c.Verdict.State == state }, checks...).Verdict
}

// waitUndone waits until a cluster has refused a release other than the last, and serves the good one again.
func (s *releaseScene) waitUndone(cluster string, last status.Verdict, checks ...func() error) status.Verdict {
	s.T.Helper()
	undone := s.waitStatus(cluster, "undo a new release", func(c status.Cluster) bool {
		return c.Verdict.State == model.VerdictUndone && c.Verdict.Refused != last.Refused
	}, checks...)
	s.WaitRunning(cluster, s.good)
	s.WaitRouted(cluster)
	return undone.Verdict
}

func (s *releaseScene) waitCode(cluster string, code model.Code, checks ...func() error) {
	s.T.Helper()
	s.waitStatus(cluster, "say "+string(code), func(c status.Cluster) bool { return c.Reason.Code == code }, checks...)
}

func (s *releaseScene) waitStatus(cluster, what string, holds func(status.Cluster) bool, checks ...func() error) (found status.Cluster) {
	s.T.Helper()
	s.Eventually(func() (err error) {
		for _, check := range checks {
			s.Must(check())
		}
		if found, err = s.d.Cluster(s.Ctx, cluster); err == nil && !holds(found) {
			err = fmt.Errorf("want %s to %s, and its status is %+v", cluster, what, found)
		}
		return err
	})
	return found
}

// pods names the pods of a set that are not terminating.
func (s *releaseScene) pods(cluster, role string) (names []string) {
	s.T.Helper()
	list, err := s.Client.CoreV1().Pods(s.Namespace).List(s.Ctx, metav1.ListOptions{
		LabelSelector: fmt.Sprintf("%s=%s,%s=%s", fleet.ClusterLabel, cluster, fleet.RoleLabel, role),
	})
	s.Must(err)
	for _, pod := range slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }) {
		names = append(names, pod.Name)
	}
	return names
}

// replace has one pod of a set go in some way, and waits until the cluster is whole on the good release.
func (s *releaseScene) replace(cluster, role string, remove func(pod string)) {
	s.T.Helper()
	pod, kept := s.Pod(s.pods(cluster, role)[0]), s.Keep(cluster, s.good)
	remove(pod.Name)
	s.WaitFor(pod.Name+" to be replaced", func() bool {
		s.Must(kept())
		for _, deletion := range s.Recorder.History().Deletions {
			if deletion.UID == pod.UID {
				return !deletion.Back.IsZero()
			}
		}
		return false
	})
	s.WaitRunning(cluster, s.good)
}

// getsNewWorkers gives a cluster new workers in each way that needs no rollout, and wants them on the good release.
func (s *releaseScene) getsNewWorkers(cluster string) {
	s.T.Helper()
	s.replace(cluster, fleet.Worker, s.DeletePod)
	s.replace(cluster, fleet.Worker, s.WaitEvicted)
	s.replace(cluster, fleet.Worker, func(pod string) { s.RequestDeletion(pod) })
	s.Change(cluster+"-worker", fleet.Replicas(len(s.pods(cluster, fleet.Worker))+1))
	s.WaitRunning(cluster, s.good)
}

// wantRestarts fails unless each cluster has had this many pods deleted, and no other any.
func (s *releaseScene) wantRestarts(want map[string]int) {
	s.T.Helper()
	got := map[string]int{}
	for _, deletion := range s.History().Deletions {
		got[deletion.Cluster]++
	}
	if !maps.Equal(got, want) {
		s.T.Fatalf("the clusters have had %v pods deleted, want %v", got, want)
	}
}
