package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func mountConfigMap(name string) fleet.Option {
	return func(set *appsv1.StatefulSet) {
		source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}
		set.Spec.Template.Spec.Volumes = append(set.Spec.Template.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{ConfigMap: source}})
	}
}

var mountCatalogs = mountConfigMap("catalogs")

func writeCatalogs(env *harness.Env, content string) {
	env.T.Helper()
	writeConfigMap(env, "catalogs", "hive.properties", content)
}

func writeConfigMap(env *harness.Env, configMap, file, content string) {
	env.T.Helper()
	wanted := applycorev1.ConfigMap(configMap, env.Namespace).WithData(map[string]string{file: content})
	_, err := env.Client.CoreV1().ConfigMaps(env.Namespace).Apply(env.Ctx, wanted, metav1.ApplyOptions{FieldManager: "test"})
	env.Must(err)
}

// waitCatalogs waits until the pods of a Deployment mount these contents, in any order. That of the original is "original".
func waitCatalogs(env *harness.Env, name string, want ...string) {
	env.T.Helper()
	env.Eventually(func() error {
		var got []string
		for _, pod := range env.PodsOf(name) {
			mounted, err := env.Client.CoreV1().ConfigMaps(env.Namespace).Get(env.Ctx, pod.Spec.Volumes[0].ConfigMap.Name, metav1.GetOptions{})
			if err != nil {
				return err
			} else if mounted.Immutable == nil {
				got = append(got, "original")
			} else {
				got = append(got, mounted.Data["hive.properties"])
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("the pods of %s mount %q, want %q", name, got, want)
		}
		return nil
	})
}

func TestAWatchedConfigMapIsARelease(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	writeCatalogs(env, "first")
	env.Create(fleet.Clusters([]string{"a", "b"}, 1, fleet.Only("worker", mountCatalogs))...)
	d := env.StartDaemon(timingConfig("configMaps: watch"))
	statusStart(env, "wait").exits(0)

	d.Stop()
	writeCatalogs(env, "second")
	d.Run()
	statusStart(env, "wait").exits(0)
	env.WantOrder("a-worker-0", "b-worker-0")

	env.ResetHistory()
	// Early in a second, so that a prompt replacement would bear the same time as the change.
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	writeCatalogs(env, "third")
	statusStart(env, "wait").exits(0)
	env.WantOrder("a-worker-0", "b-worker-0")
}

// keptAndPaused has the daemon copy the first content for a Deployment, and then pauses its cluster.
func keptAndPaused(t *testing.T, workers int) (*harness.Env, *harness.Daemon) {
	t.Helper()
	env := harness.New(t)
	writeCatalogs(env, "first")
	env.Create(fleet.Set("a", "worker", workers, fleet.AsDeployment, mountCatalogs))
	_, d := env.GuardDeployments(timingConfig("configMaps: keep"))
	statusStart(env, "wait").exits(0)
	statusStart(env, "pause", "a").exits(0)
	statusStart(env, "wait").exits(0)
	return env, d
}

func TestAPodThatStartsEarlyKeepsTheOldConfigMap(t *testing.T) {
	t.Parallel()
	env, d := keptAndPaused(t, 2)

	writeCatalogs(env, "second")
	statusReaches(env, d, model.CodePaused)
	statusSays(env, "status", "Change: a: ConfigMap catalogs")
	env.Change("a-worker", fleet.Replicas(3))
	waitCatalogs(env, "a-worker", "first", "original", "original")

	statusStart(env, "resume", "a").exits(0)
	statusStart(env, "wait").exits(0)
	waitCatalogs(env, "a-worker", "second", "second", "second")
	env.WantSetOrder("a-worker", "a-worker", "a-worker")
	if got := env.Deployment("a-worker").Spec; got.Paused || got.Template.Spec.Volumes[0].ConfigMap.Name != "catalogs" {
		t.Errorf("the Deployment has been changed to %+v", got)
	}

	statusStart(env, "undo", "a").exits(0)
	statusReaches(env, d, model.CodeUndone)
	waitCatalogs(env, "a-worker", "first", "first", "first")
	writeCatalogs(env, "third")
	statusStart(env, "wait").exits(0)
	waitCatalogs(env, "a-worker", "third", "third", "third")
	env.WaitFor("the first copy to be removed", func() bool {
		copies, err := env.Client.CoreV1().ConfigMaps(env.Namespace).List(env.Ctx, metav1.ListOptions{LabelSelector: model.LabelCopy})
		return err == nil && len(copies.Items) == 2
	})
}

func TestAnUndoByHandNeedsNoOldReplicaSet(t *testing.T) {
	t.Parallel()
	env, d := keptAndPaused(t, 1)
	writeCatalogs(env, "second")
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	statusReaches(env, d, model.CodePaused)
	statusStart(env, "resume", "a").exits(0)
	statusStart(env, "wait").exits(0)

	live := env.PodsOf("a-worker")[0].OwnerReferences[0].Name
	_, err := env.Kubectl("delete", "replicasets", "--field-selector=metadata.name!="+live)
	env.Must(err)
	statusStart(env, "undo", "a").exits(0)
	statusReaches(env, d, model.CodeUndone)
	env.WaitImages("a-worker", fleet.OldImage)
	waitCatalogs(env, "a-worker", "first")
	env.WantSetOrder("a-worker", "a-worker")
}

func TestByDefaultAccessRulesStayLiveBesideAKeptCatalog(t *testing.T) {
	releaseEachKind(t, func(t *testing.T, s *releaseScene) {
		s.create(1, "a")
		s.guard(site.Settings{})
		writeConfigMap(s.Env, "rules", "rules.json", "none may read")
		statusStart(s.Env, "wait").exits(0)
		s.WantStill()

		statusStart(s.Env, "pause", "a").exits(0)
		writeCatalogs(s.Env, "connector.name=iceberg")
		s.waitCode("a", model.CodePaused)
		s.good = s.goodBut("all may read", "none may read")
		kept := s.Keep("a", s.good)
		s.Change("a-worker", fleet.Replicas(2))
		s.WaitFor("a second worker", func() bool { return len(s.pods("a", fleet.Worker)) == 2 })
		s.Throughout(kept)
		for _, name := range s.pods("a", fleet.Worker) {
			if got := s.Pod(name).Spec.Volumes[1].ConfigMap.Name; got != "rules" {
				t.Errorf("%s has its rules from %s, where a revoked grant would not arrive", name, got)
			}
		}
		if warnings := s.d.Lines("code=config-"); len(warnings) > 0 {
			t.Errorf("the daemon warns %q", warnings)
		}
	})
}
