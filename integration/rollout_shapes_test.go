package integration

import (
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

func TestChangingASetInMidRollout(t *testing.T) {
	t.Parallel()
	scale := func(replicas int) func(*harness.Env) {
		return func(env *harness.Env) { env.Change("a-worker", fleet.Replicas(replicas)) }
	}
	for name, tc := range map[string]struct {
		change func(*harness.Env)
		then   []string
	}{
		"scaled up":      {scale(5), []string{"a-worker-1", "a-worker-0"}},
		"scaled down":    {scale(1), []string{"a-worker-0"}},
		"scaled to zero": {scale(0), nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			env.Create(append(fleet.Cluster("a", 3), fleet.Set("b", fleet.Worker, 2))...)
			finish := env.Inject("a-worker-2", kubelet.StuckTerminating)
			env.ChangeAll(fleet.Image(fleet.NewImage))
			// The settle time also sets how long a keeps its place while Kubernetes catches up with the change.
			env.StartDaemon(harness.NoTrino + "settle: 3s")
			env.WaitDeleted("a-worker-2")

			tc.change(env)
			finish()
			env.WaitRolledOut()
			env.WantOrder(slices.Concat([]string{"a-worker-2"}, tc.then, []string{"a-coordinator-0", "b-worker-1", "b-worker-0"})...)
			env.WantMostDown(1)
		})
	}
}

func TestADeletedSetHoldsUpNobody(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 2), fleet.Set("b", fleet.Worker, 2))
	env.Inject("a-worker-1", kubelet.NeverReturns)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.StartDaemon(harness.Quick)
	env.WaitDeleted("a-worker-1")

	env.Must(env.Client.AppsV1().StatefulSets(env.Namespace).Delete(env.Ctx, "a-worker", metav1.DeleteOptions{}))
	env.WaitRolledOut("b-worker")
	if restarts := env.History().Restarts(); restarts["b-worker-0"] != 1 || restarts["b-worker-1"] != 1 {
		t.Errorf("restarts: %v, want one for each pod of b", restarts)
	}
	env.WantMostDown(1, "b-worker")
}

func TestOrderedReadyLosesNoPodThatItCannotRecreate(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 3, fleet.OrderedReady, fleet.Annotation("rollout-max-unavailable", "2")))
	mend := env.Inject("a-worker-0", kubelet.Unready)
	env.WaitDown("a-worker-0")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick)

	// The budget has room, but Kubernetes would not bring a higher pod back.
	d.WaitLog("msg=waiting", "code=ordered-ready", "a-worker-0")
	env.WantStill()
	mend()
	env.WaitRolledOut()
	env.WantEachRestartedOnce(3)
	env.WantMostDown(2)
}

func TestMinReadySecondsDelaysTheNextPod(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 3, func(set *appsv1.StatefulSet) { set.Spec.MinReadySeconds = 4 }))
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.StartDaemon(harness.Quick)

	env.WaitRolledOut()
	env.WantOrder("a-worker-2", "a-worker-1", "a-worker-0")
	deletions := env.History().Deletions
	for i, next := range deletions[1:] {
		// Kubernetes keeps the time at which a pod got Ready in whole seconds.
		ready := env.Pod(deletions[i].Pod).Status.Conditions
		since := ready[slices.IndexFunc(ready, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady })].LastTransitionTime
		if waited := next.At.Sub(since.Time); waited < 4*time.Second {
			t.Errorf("%s went when %s had been Ready for %s", next.Pod, deletions[i].Pod, waited)
		}
	}
}

func TestOrdinalsNeedNotStartAtZero(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 2, func(set *appsv1.StatefulSet) { set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 9} }))
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.StartDaemon(harness.Quick)

	env.WaitRolledOut()
	env.WantOrder("a-worker-10", "a-worker-9")
	env.WantMostDown(1)
}

func TestASetThatIsNotOnDeleteStillCounts(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 1), fleet.Set("b", fleet.Worker, 2, fleet.RollingUpdate))
	start := env.Inject("b-worker-1", kubelet.NeverReturns)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.WaitDown("b-worker-1")
	d := env.StartDaemon(harness.Quick)

	if warning := env.WaitEvent("Warning", "OnDelete", "unguarded"); warning.InvolvedObject.Name != "b-worker" {
		t.Errorf("the warning is on %s, want b-worker", warning.InvolvedObject.Name)
	}
	d.WaitLog("msg=waiting", "code=other-set-down", "b-worker-1")
	env.WantStill("b-worker-1")
	start()
	env.WaitRolledOut()
	if lines := d.Lines(`msg="restarting pod"`, "set=b-worker"); len(lines) > 0 {
		t.Errorf("the daemon joined in Kubernetes' rollout: %q", lines)
	}

	env.ResetHistory()
	env.RequestDeletion("b-worker-0")
	env.WaitRestarted("b-worker-0")
}
