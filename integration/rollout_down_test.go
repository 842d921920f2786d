package integration

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// downFillQuota lets no deleted pod of the namespace be replaced until lift is called.
func downFillQuota(env *harness.Env) (lift func()) {
	quotas := env.Client.CoreV1().ResourceQuotas(env.Namespace)
	_, err := quotas.Create(env.Ctx, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "full"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")}},
	}, metav1.CreateOptions{})
	env.Must(err)
	env.WaitFor("the quota to be in force", func() bool {
		quota, err := quotas.Get(env.Ctx, "full", metav1.GetOptions{})
		return err == nil && len(quota.Status.Used) > 0
	})
	return func() {
		env.Must(quotas.Delete(env.Ctx, "full", metav1.DeleteOptions{}))
		// Any change ends the StatefulSet controller's backoff.
		env.ChangeAll(fleet.Annotation("example.com/quota", "lifted"))
	}
}

func TestADownPodHoldsTheOtherSets(t *testing.T) {
	t.Parallel()
	for name, takeDown := range map[string]func(*harness.Env) (undo func()){
		"missing under a full quota": func(env *harness.Env) func() {
			lift := downFillQuota(env)
			env.DeletePod("b-worker-2")
			env.WaitEvent("FailedCreate", "exceeded quota")
			return lift
		},
		"terminating and still Ready": func(env *harness.Env) func() {
			finish := env.Inject("b-worker-2", kubelet.StuckTerminating)
			env.DeletePod("b-worker-2")
			return finish
		},
		"not Ready": func(env *harness.Env) func() { return env.Inject("b-worker-2", kubelet.Unready) },
		"in a paused set": func(env *harness.Env) func() {
			env.Change("b-worker", fleet.Annotation("trino-rollout/paused", "true"))
			return env.Inject("b-worker-2", kubelet.Unready)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			env.Create(fleet.Set("a", fleet.Worker, 2), fleet.Set("b", fleet.Worker, 3))
			undo := takeDown(env)
			env.WaitDown("b-worker-2")
			env.ResetHistory()
			env.Change("a-worker", fleet.Image(fleet.NewImage))
			d := env.StartDaemon(harness.Quick)

			d.WaitLog("msg=waiting", "code=other-set-down", "b-worker-2")
			env.WaitEvent("Waiting", "b-worker-2")
			env.WantStill()
			if lines := d.Lines("msg=waiting", "code=other-set-down"); len(lines) != 1 {
				t.Errorf("one reason was logged %d times", len(lines))
			}
			undo()
			env.WaitRolledOut()
			env.WantOrder("a-worker-1", "a-worker-0")
			env.WantOneSetAtATime()
		})
	}
}

func TestACoordinatorThatAQuotaKeepsOutHoldsTheNext(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Coordinator, 1), fleet.Set("b", fleet.Coordinator, 1), fleet.Set("c", fleet.Coordinator, 1))
	lift := downFillQuota(env)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick)

	env.WaitEvent("FailedCreate", "exceeded quota")
	d.WaitLog("msg=waiting", "a-coordinator-0")
	env.WantStill("a-coordinator-0")
	lift()
	env.WaitRolledOut()
	env.WantMostDown(1)
}

func TestAPodStuckInTerminatingIsNamedAndNeverForced(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 2, fleet.Grace(1)), fleet.Set("b", fleet.Worker, 1))
	stuck := env.Pod("a-worker-1").UID
	env.Inject("a-worker-1", kubelet.StuckTerminating)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick + "repairAfter: 1s")

	env.WaitDeleted("a-worker-1")
	env.ThroughTimers(4*time.Second, func() error {
		if env.Pod("a-worker-1").UID != stuck {
			return errors.New("the stuck pod was force-deleted")
		}
		return nil
	})
	d.WaitLog("msg=waiting", "a-worker-1")
	env.WantOrder("a-worker-1")
}

func TestAToleratedWorkerHoldsUpNobody(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Clusters([]string{"a", "b"}, 3, fleet.Only(fleet.Worker, fleet.Annotation("trino-rollout/tolerate-unavailable", "1")))...)
	env.Inject("a-worker-1", kubelet.SlotUnready)
	env.WaitDown("a-worker-1")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	const deadline = 10 * time.Second
	d := env.StartDaemon(harness.Quick + "repairAfter: 1s\ndefaults: {maxStalledClusters: 0, progressDeadline: " + deadline.String() + "}")

	env.WaitRolledOut("a-coordinator", "b-worker", "b-coordinator")
	env.WaitRestarted("a-worker-0", "a-worker-2")
	env.ThroughTimers(deadline, func() error {
		if len(d.Lines("code=stalled")) > 0 {
			return errors.New("a tolerated pod stalled its cluster")
		}
		return nil
	})
	env.WaitDeleted("a-worker-1")
	// The dead pod itself is repaired, once.
	env.WantEachRestartedOnce(8)
	env.WantMostDown(2)
}

func TestASetThatKeepsScalingUpStarvesNobody(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 1), fleet.Set("b", fleet.Worker, 3))
	env.StartDaemon(harness.Quick)
	// Only slots that the daemon saw being added are excused, so let it show that it is watching.
	env.RequestDeletion("a-worker-0")
	env.WaitRestarted("a-worker-0")
	env.ResetHistory()
	scaleUp := func(replicas int) {
		env.Inject(fmt.Sprintf("a-worker-%d", replicas-1), kubelet.SlotUnready)
		env.Change("a-worker", fleet.Replicas(replicas))
	}

	scaleUp(2)
	env.Change("b-worker", fleet.Image(fleet.NewImage))
	for i, pod := range []string{"b-worker-2", "b-worker-1", "b-worker-0"} {
		env.WaitDeleted(pod)
		scaleUp(3 + i)
	}
	env.WaitRolledOut("b-worker")
	env.WantOrder("b-worker-2", "b-worker-1", "b-worker-0")
}
