package integration

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

func orderAfter(sets string) fleet.Option { return fleet.Annotation("trino-rollout/after", sets) }

func TestAfterChangesTheOrder(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a", "b", "c")
	env.Change("a-worker", orderAfter("b-coordinator"))
	env.Change("b-worker", orderAfter("c-worker, "+env.Namespace+"/c-coordinator"))
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.StartDaemon(harness.Quick)

	env.WaitRolledOut()
	env.WantOrder("c-worker-0", "c-coordinator-0", "b-worker-0", "b-coordinator-0", "a-worker-0", "a-coordinator-0")
	env.WantMostDown(1)
}

func TestAfterPutsACoordinatorBeforeItsWorkers(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a")
	env.Change("a-worker", orderAfter("a-coordinator"))
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.StartDaemon(harness.Quick)

	env.WaitRolledOut()
	env.WantOrder("a-coordinator-0", "a-worker-0")
}

func TestAfterWaitsForAPausedSet(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(
		fleet.Set("a", fleet.Worker, 1, orderAfter("b-worker")),
		fleet.Set("b", fleet.Worker, 1, fleet.Annotation("trino-rollout/paused", "true")),
	)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick)

	d.WaitLog("msg=waiting", "code=after", "b-worker")
	env.WantStill()
	env.Change("b-worker", fleet.Annotation("trino-rollout/paused", ""))
	env.WaitRolledOut()
	env.WantOrder("b-worker-0", "a-worker-0")
}

func TestABadAfterHoldsOnlyTheSetsThatItTouches(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(
		fleet.Set("a", fleet.Worker, 1, orderAfter("b-worker")),
		fleet.Set("b", fleet.Worker, 1, orderAfter("a-worker")),
		fleet.Set("c", fleet.Worker, 1, orderAfter("no-such-set")),
		fleet.Set("d", fleet.Worker, 1),
	)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick)

	env.WaitRolledOut("d-worker")
	d.WaitLog("code=after-cycle", "a-worker", "b-worker")
	d.WaitLog("code=after-unknown", "c-worker", "no-such-set")
	env.WantStill("d-worker-0")

	env.Change("b-worker", orderAfter(""))
	env.WaitRolledOut("a-worker", "b-worker")
	env.Change("c-worker", orderAfter(""))
	env.WaitRolledOut()
	env.WantOrder("d-worker-0", "b-worker-0", "a-worker-0", "c-worker-0")
}

func TestTheClusterInProgressIsFinishedFirst(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	finish := env.Inject("b-worker-1", kubelet.StuckTerminating)
	env.ChangeClusters(fleet.Image(fleet.NewImage), "b")
	env.StartDaemon(harness.NoTrino + "settle: 0s")
	env.WaitDeleted("b-worker-1")

	env.Change("a-worker", fleet.Image(fleet.NewImage))
	env.WantStill("b-worker-1")
	finish()
	env.WaitRolledOut()
	env.WantOrder("b-worker-1", "b-worker-0", "b-coordinator-0", "a-worker-1", "a-worker-0")
}

func TestAClusterWithNewPodsGoesFirst(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 1), fleet.Set("b", fleet.Worker, 2))
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.WaitObserved("b-worker")
	env.DeletePod("b-worker-0")
	env.WaitRestarted("b-worker-0")
	env.StartDaemon(harness.Quick)

	env.WaitRolledOut()
	env.WantOrder("b-worker-0", "b-worker-1", "a-worker-0")
}
