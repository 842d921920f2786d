package integration

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

func TestEveryBudgetOnAPodBinds(t *testing.T) {
	t.Parallel()
	// maxUnavailable allows four workers down, the loose budget three, and the tight one two.
	for name, minAvailable := range map[string]struct{ workers, cluster int }{
		"the workers' is tighter":  {workers: 4, cluster: 4},
		"the cluster's is tighter": {workers: 3, cluster: 5},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			env.Create(fleet.Cluster("a", 6, fleet.Annotation("rollout-max-unavailable", "4"), fleet.Delays(0, time.Second))...)
			env.Must(env.Fleet.Budget(env.Ctx, "workers", minAvailable.workers, map[string]string{fleet.RoleLabel: fleet.Worker}))
			env.Must(env.Fleet.Budget(env.Ctx, "cluster", minAvailable.cluster, map[string]string{fleet.ClusterLabel: "a"}))
			env.ChangeAll(fleet.Image(fleet.NewImage))
			env.StartDaemon(harness.Quick)

			env.WaitRolledOut()
			env.WantEachRestartedOnce(7)
			if most := env.History().MostPodsDown(); most != 2 {
				t.Errorf("at most %d pods were down at once, want 2", most)
			}
		})
	}
}

func TestABudgetWithNoRoomIsNamed(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 2))
	env.Must(env.Fleet.Budget(env.Ctx, "keep-both", 2, map[string]string{fleet.RoleLabel: fleet.Worker}))
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick)

	d.WaitLog("msg=waiting", "code=disruption-budget", "keep-both")
	env.WantStill()
	env.Must(env.Client.PolicyV1().PodDisruptionBudgets(env.Namespace).Delete(env.Ctx, "keep-both", metav1.DeleteOptions{}))
	env.WaitRolledOut()
}

func TestBudgetsCanBeIgnored(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 2))
	env.Must(env.Fleet.Budget(env.Ctx, "keep-both", 2, map[string]string{fleet.RoleLabel: fleet.Worker}))
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.StartDaemon(harness.Quick + "defaults: {budgets: ignore}")

	env.WaitRolledOut()
	env.WantMostDown(1)
}

// With two budgets on a pod, Kubernetes leaves the status of one of them wrong.
func TestOverlappingBudgetsDoNotBlockTheNextCoordinator(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	for _, cluster := range []string{"a", "b", "c"} {
		env.Must(env.Fleet.Budget(env.Ctx, cluster, 0, map[string]string{fleet.ClusterLabel: cluster}))
	}
	env.Must(env.Fleet.Budget(env.Ctx, "coordinators", 2, map[string]string{fleet.RoleLabel: fleet.Coordinator}))
	env.Create(fleet.Set("a", fleet.Coordinator, 1), fleet.Set("b", fleet.Coordinator, 1), fleet.Set("c", fleet.Coordinator, 1))
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.StartDaemon(harness.Quick)

	env.WaitRolledOut()
	env.WantOrder("a-coordinator-0", "b-coordinator-0", "c-coordinator-0")
	env.WantMostDown(1)
}
