package integration

import (
	"slices"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

func TestEverySpellingOfARequestDeletesThePodOnce(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 7))
	d := env.StartDaemon(harness.Quick + "requestKeys: [example.com/restart=now]")

	for _, args := range [][]string{
		{"label", "pod", "a-worker-6", "grafana.com/graceful-shutdown=not-yet", "example.com/restart=later"},
		{"label", "pod", "a-worker-0", "grafana.com/graceful-shutdown=delete-pod"},
		{"annotate", "pod", "a-worker-1", "grafana.com/graceful-shutdown=delete-pod"},
		{"label", "pod", "a-worker-2", "trino-rollout/graceful-shutdown=delete-pod"},
		{"annotate", "pod", "a-worker-3", "trino-rollout/graceful-shutdown=delete-pod"},
		{"label", "pod", "a-worker-4", "example.com/restart=now"},
		{"annotate", "pod", "a-worker-5", "example.com/restart=now"},
	} {
		_, err := env.Kubectl(args...)
		env.Must(err)
	}
	env.WaitRestarted("a-worker-0", "a-worker-1", "a-worker-2", "a-worker-3", "a-worker-4", "a-worker-5")
	env.WantStill(env.History().Order()...)
	env.WantEachRestartedOnce(6)
	env.WantMostDown(1)
	d.WaitLog(`msg="restarting pod"`, "pod=a-worker-0", "cause=label")
}

func TestALabelledPodKeepsItsGracePeriod(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 2, fleet.Grace(1234)))
	env.Inject("a-worker-0", kubelet.StuckTerminating)
	env.StartDaemon(harness.Quick)

	env.RequestDeletion("a-worker-0")
	env.WaitDeleted("a-worker-0")
	if grace := *env.Pod("a-worker-0").DeletionGracePeriodSeconds; grace != 1234 {
		t.Errorf("deleted with a grace period of %d s, want 1234", grace)
	}
}

func TestALabelledPodIsServedDuringAnotherSetsRollout(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 5), fleet.Set("b", fleet.Worker, 2))
	finish := env.Inject("a-worker-4", kubelet.StuckTerminating)
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	env.StartDaemon(harness.Quick)
	env.WaitDeleted("a-worker-4")

	env.RequestDeletion("b-worker-0")
	env.WantStill("a-worker-4")
	finish()
	env.WaitRolledOut("a-worker")
	env.WaitRestarted("b-worker-0")
	env.WantEachRestartedOnce(6)
	env.WantMostDown(1)
	if order := env.History().Order(); slices.Index(order, "b-worker-0") > 2 {
		t.Errorf("the labelled pod waited for the rollout: %v", order)
	}
}

func TestOutdatedPodsGoBeforeLabelledOnes(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 3))
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.WaitObserved("a-worker")
	env.DeletePod("a-worker-2")
	env.WaitRestarted("a-worker-2")
	env.ResetHistory()
	// The first is new already. The second is outdated too, and one restart serves both ends.
	env.RequestDeletion("a-worker-2", "a-worker-1")
	env.StartDaemon(harness.Quick)

	env.WaitRestarted("a-worker-2")
	env.WantStill("a-worker-1", "a-worker-0", "a-worker-2")
}

func TestLabellingEveryPodUsesMaxUnavailableAndNoMore(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Clusters([]string{"a", "b"}, 5, fleet.Annotation("rollout-max-unavailable", "3"), fleet.Delays(0, time.Second))...)
	_, err := env.Kubectl("label", "pods", "--all", "grafana.com/graceful-shutdown=delete-pod")
	env.Must(err)
	env.StartDaemon(harness.Quick)

	env.WaitFor("every pod to be deleted", func() bool { return len(env.Recorder.History().Restarts()) == 12 })
	env.WaitRolledOut()
	env.WantEachRestartedOnce(12)
	env.WantOneSetAtATime()
	if most := env.History().MostPodsDown(); most != 3 {
		t.Errorf("at most %d pods were down at once, want 3", most)
	}
}

func TestARequestInTheTemplateCausesNoEndlessRestarts(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 2), fleet.Set("b", fleet.Worker, 1))
	env.Change("a-worker", fleet.PodLabel(fleet.RequestKey, fleet.RequestValue))
	env.Change("b-worker", fleet.PodAnnotation("trino-rollout/graceful-shutdown", fleet.RequestValue))
	d := env.StartDaemon(harness.Quick)

	env.WaitRolledOut()
	env.WaitEvent("Warning", fleet.RequestKey, "template")
	d.WaitLog("msg=warning", "code=request-in-template", "b-worker")
	env.WantStill("a-worker-1", "a-worker-0", "b-worker-0")
}

func TestPauseHoldsALabelledPod(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 2, fleet.Annotation("grafana.com/rollout-paused", "true")))
	env.RequestDeletion("a-worker-0")
	d := env.StartDaemon(harness.Quick)

	d.WaitLog("msg=waiting", "code=paused")
	env.WantStill()
	env.Change("a-worker", fleet.Annotation("grafana.com/rollout-paused", ""))
	env.WaitRestarted("a-worker-0")
}
