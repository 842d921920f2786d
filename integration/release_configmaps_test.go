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

	"github.com/trino-rollout/trino-rollout/development/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func mountCatalogs(set *appsv1.StatefulSet) {
	source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "catalogs"}}
	set.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "catalogs", VolumeSource: corev1.VolumeSource{ConfigMap: source}}}
}

func writeCatalogs(env *harness.Env, content string) {
	env.T.Helper()
	wanted := applycorev1.ConfigMap("catalogs", env.Namespace).WithData(map[string]string{"hive.properties": content})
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
	statusStart(env, "status").exits(0, "changed ConfigMap catalogs")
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

func TestAnUndoWithoutItsReplicaSetSaysSoAndRestartsNothing(t *testing.T) {
	t.Parallel()
	env, d := keptAndPaused(t, 1)
	writeCatalogs(env, "second")
	env.Change("a-worker", fleet.Image("trino:new"))
	statusReaches(env, d, model.CodePaused)
	statusStart(env, "status").exits(0, "changed ConfigMap catalogs")
	statusStart(env, "resume", "a").exits(0)
	statusStart(env, "wait").exits(0)

	live := env.PodsOf("a-worker")[0].OwnerReferences[0].Name
	_, err := env.Kubectl("delete", "replicasets", "--field-selector=metadata.name!="+live)
	env.Must(err)
	statusStart(env, "undo", "a").exits(0)
	statusReaches(env, d, model.CodeUndoFailed)
	// Whatever the undo had begun would come before the fix, and cost one more restart.
	writeCatalogs(env, "third")
	waitCatalogs(env, "a-worker", "third")
	statusStart(env, "wait").exits(0)
	env.WantSetOrder("a-worker", "a-worker")
}
