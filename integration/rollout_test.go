package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

func TestRolloutTakesOneSetAtATime(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b", "c")
	env.Must(env.Fleet.Budget(env.Ctx, "coordinators", 1, map[string]string{fleet.RoleLabel: fleet.Coordinator}))
	d := env.StartDaemon(harness.NoTrino + "settle: 3s")

	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.WaitRolledOut()

	order := []string{
		"a-worker-1", "a-worker-0", "a-coordinator-0",
		"b-worker-1", "b-worker-0", "b-coordinator-0",
		"c-worker-1", "c-worker-0", "c-coordinator-0",
	}
	env.WantOrder(order...)
	env.WantMostDown(1)
	for _, pod := range order {
		if lines := d.Lines(`msg="restarting pod"`, "pod="+pod, "cause=rollout", "group=trino"); len(lines) != 1 {
			t.Errorf("the restart of %s has the log lines %q, want one", pod, lines)
		}
		event := env.WaitEvent("Restarting", pod)
		if set := pod[:strings.LastIndex(pod, "-")]; event.InvolvedObject.Name != set || event.Count > 1 {
			t.Errorf("the restart of %s has %d Events on %s, want one on %s", pod, event.Count, event.InvolvedObject.Name, set)
		}
	}
	if events := env.Events("Restarting"); len(events) != len(order) {
		t.Errorf("%d Restarting Events, want %d", len(events), len(order))
	}
}

func TestRolloutUsesMaxUnavailable(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ config, annotation string }{
		"from the defaults":     {config: "defaults: {maxUnavailable: 2}"},
		"from the group":        {config: "defaults: {maxUnavailable: 4}\ngroups: {trino: {maxUnavailable: 2}}"},
		"annotated, in percent": {config: "groups: {trino: {maxUnavailable: 4}}", annotation: "59%"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			env.Create(fleet.Set("a", fleet.Worker, 5, fleet.Annotation("rollout-max-unavailable", tc.annotation)))
			finish4, finish3 := env.Inject("a-worker-4", kubelet.StuckTerminating), env.Inject("a-worker-3", kubelet.StuckTerminating)
			env.ChangeAll(fleet.Image(fleet.NewImage))
			env.StartDaemon("settle: 500ms\n" + tc.config)

			env.WaitDeleted("a-worker-4", "a-worker-3")
			// One slow pod does not hold up the other half of the budget.
			finish3()
			env.WaitRestarted("a-worker-0")
			finish4()
			env.WaitRolledOut()
			env.WantEachRestartedOnce(5)
			env.WantMostDown(2)
		})
	}
}

func TestChangesWithinSettleCostOneRestart(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a")
	d := env.StartDaemon(harness.NoTrino + "settle: 8s")

	env.Change("a-coordinator", fleet.Image(fleet.NewImage))
	d.WaitLog("msg=waiting", "code=settling")
	env.ChangeAll(fleet.Image("trino:newer"))
	env.WaitRolledOut()
	env.WantOrder("a-worker-1", "a-worker-0", "a-coordinator-0")
}

func TestCoordinatorWaitsForATerminatingWorker(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a")
	finish := env.Inject("a-worker-0", kubelet.StuckTerminating)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick)

	env.WaitDeleted("a-worker-0")
	d.WaitLog("msg=waiting", "a-worker-0")
	env.WantStill("a-worker-1", "a-worker-0")
	finish()
	env.WaitRolledOut()
	env.WantOrder("a-worker-1", "a-worker-0", "a-coordinator-0")
}

func TestGroupsNeverWaitForEachOther(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(
		fleet.Set("a", fleet.Worker, 2, fleet.Label(fleet.GroupLabel, "stuck")),
		fleet.Set("b", fleet.Worker, 2),
		fleet.Set("c", fleet.Worker, 2, fleet.Label(fleet.GroupLabel, "")),
	)
	env.Inject("a-worker-1", kubelet.StuckTerminating)
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	env.StartDaemon(harness.Quick)
	env.WaitDeleted("a-worker-1")

	// c is in no group, so neither its change nor its label is the daemon's business.
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.RequestDeletion("c-worker-0")
	env.WaitRolledOut("b-worker")
	env.WantStill("a-worker-1", "b-worker-1", "b-worker-0")
}

func TestRuleHoldsOnLaggingCaches(t *testing.T) {
	t.Parallel()
	for _, resource := range []string{"pods", "statefulsets", "configmaps"} {
		t.Run(resource, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			env.Create(fleet.Set("a", fleet.Worker, 2), fleet.Set("b", fleet.Worker, 2))
			env.ChangeAll(fleet.Image(fleet.NewImage))
			proxy := env.Proxy()
			proxy.Lag(resource, 1500*time.Millisecond)
			env.NewDaemon(daemon.Options{API: proxy.Config, Config: harness.Quick, Flags: []string{"-reconcile.interval=100ms"}}).Run()

			env.WaitRolledOut()
			env.WantOrder("a-worker-1", "a-worker-0", "b-worker-1", "b-worker-0")
			env.WantMostDown(1)
		})
	}
}

func TestWatchEventsAndTimersBringAPassForward(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a")
	env.StartDaemon(harness.NoTrino+"settle: 1s", "-reconcile.interval=1h")

	env.Change("a-worker", fleet.Image(fleet.NewImage))
	env.WaitRolledOut()
	env.WantOrder("a-worker-1", "a-worker-0")
}
