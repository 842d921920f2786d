package integration

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// stallSoon is long enough that no healthy pod stalls its cluster on a busy machine.
const stallSoon = harness.Quick + "repairAfter: 1s\ndefaults: {progressDeadline: 10s}\n"

func TestABrokenImageStopsAtOnePodAndItsFixGoesOut(t *testing.T) {
	t.Parallel()
	for name, image := range map[string]string{"CrashLoopBackOff": "trino:broken", "ImagePullBackOff": "trino:broken-pull"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			env.CreateClusters(2, "a", "b")
			env.ChangeAll(fleet.Image(image))
			d := env.StartDaemon(harness.NoTrino + "settle: 2s\nrepairAfter: 1s")

			env.WaitDeleted("a-worker-1")
			// A fix that came before the replacement would leave nothing to repair.
			env.WaitFor("the broken pod", func() bool {
				got, _ := env.Kubectl("get", "pod", "a-worker-1", "--output=jsonpath={.spec.containers[0].image}")
				return got == image
			})
			d.WaitLog("msg=waiting", "a-worker-1")
			env.WantStill("a-worker-1")

			env.ChangeAll(fleet.Image(fleet.NewImage))
			env.WaitRolledOut()
			env.WantOrder("a-worker-1", "a-worker-1", "a-worker-0", "a-coordinator-0", "b-worker-1", "b-worker-0", "b-coordinator-0")
			env.WantMostDown(1)
			d.WaitLog(`msg="restarting pod"`, "pod=a-worker-1", "cause=repair")
		})
	}
}

func TestABrokenPodIsReplacedBeforeAnyHealthyOne(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 3))
	env.Inject("a-worker-1", kubelet.Unready)
	env.WaitDown("a-worker-1")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.StartDaemon(harness.Quick + "repairAfter: 3s")

	env.WaitRolledOut()
	env.WantOrder("a-worker-1", "a-worker-2", "a-worker-0")
	env.WantMostDown(1)
}

func TestRevertingHalfwayMovesOnlyWhatHadMoved(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(4, "a")
	finish := env.Inject("a-worker-2", kubelet.NeverReturns)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.StartDaemon(harness.Quick)
	env.WaitFor("a-worker-2 to be replaced", func() bool { return env.Set("a-worker").Status.UpdatedReplicas == 2 })

	env.ChangeAll(fleet.Image(fleet.OldImage))
	finish()
	env.WaitRolledOut()
	env.WantStill("a-worker-3", "a-worker-2", "a-worker-3", "a-worker-2")
	env.WantMostDown(1)
}

func TestAStalledClusterIsSetAside(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b", "c")
	// The first pod starts, so the release is not to blame.
	env.Inject("a-worker-0", kubelet.NeverReturns)
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	env.Change("b-worker", fleet.Image(fleet.NewImage))
	env.Change("c-worker", fleet.Image("trino:other"))
	d := env.StartDaemon(stallSoon)

	// c goes on. b is bound for the image that stalled a.
	env.WaitRolledOut("c-worker")
	d.WaitLog("code=stalled ", "a-worker-0")
	d.WaitLog("code=stalled-image", "cluster=b", fleet.NewImage)
	env.WantStill("a-worker-1", "a-worker-0", "c-worker-1", "c-worker-0")
	if deletions := env.History().Deletions; deletions[2].At.Sub(deletions[1].At) < 9*time.Second {
		t.Errorf("c began %s after a, before the deadline", deletions[2].At.Sub(deletions[1].At))
	}

	env.Change("b-worker", fleet.Image("trino:other"))
	env.WaitRolledOut("b-worker")
	env.WantOrder("a-worker-1", "a-worker-0", "c-worker-1", "c-worker-0", "b-worker-1", "b-worker-0")
}

func TestASecondStalledClusterHaltsTheGroup(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b", "c")
	env.Change("a-worker", fleet.Image("trino:broken-a"))
	env.Change("b-worker", fleet.Image("trino:broken-b"))
	env.Change("c-worker", fleet.Image(fleet.NewImage))
	d := env.StartDaemon(stallSoon)

	d.WaitLog("code=halted")
	env.WantStill("a-worker-1", "b-worker-1")

	// A halt never blocks the fix, and with one cluster mended the rest goes on.
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	env.WaitRolledOut("a-worker", "c-worker")
	env.WantOrder("a-worker-1", "b-worker-1", "a-worker-1", "a-worker-0", "c-worker-1", "c-worker-0")
}

func TestTheLastAvailableClusterKeepsItsCoordinator(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	env.Change("a-coordinator", fleet.Image(fleet.BrokenImage))
	env.Change("b-coordinator", fleet.Image(fleet.NewImage))
	d := env.StartDaemon(stallSoon)

	d.WaitLog("code=min-available-clusters", "a-coordinator-0")
	env.WantStill("a-coordinator-0")
	env.Change("a-coordinator", fleet.Image(fleet.NewImage))
	env.WaitRolledOut()
	env.WantMostDown(1)
}
