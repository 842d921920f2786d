package integration

import (
	"net/http"
	"path"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/diff"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const voucherRefusal = "cannot tell that this review is from the API server"

func TestOnlyTheAPIServersReviewsAreAnswered(t *testing.T) {
	env, hooks := evictionFleet(t, "")
	d := hooks.StartDaemon("-log.level=debug")
	secret := path.Base(hooks.VoucherPath())
	stranger := reviewClientFor(env, hooks, d)
	stranger.voucherPath = model.VoucherPath + strings.Repeat("0", len(secret))
	for route, kind := range map[string]string{"eviction": "Eviction", "statefulset": "StatefulSet", "deployment": "Deployment", "scale": "Scale", "pod": "Pod"} {
		evictionWant(env, stranger.review("/admission/"+route, kind, "a-worker-0"), http.StatusTooManyRequests, voucherRefusal)
	}
	evictionWantNothingReserved(env)
	evictionWant(env, env.Evict("a-worker-0"), http.StatusCreated, "")

	shown := d.Fetch("/metrics") + d.Fetch("/api/v1/status")
	d.Stop()
	failed := env.Evict("b-worker-0")
	evictionWant(env, failed, http.StatusInternalServerError, "/admission/eviction")
	refused := env.Fleet.Change(env.Ctx, "a-worker", fleet.Image(fleet.NewImage))
	if refused == nil || strings.Contains(shown+d.Log()+failed.Message+refused.Error(), secret) {
		t.Errorf("the secret is in the metrics, the status or the log, or in one of: %v; %v", failed, refused)
	}
}

func TestAVoucherLeavesNoTraceInAWrite(t *testing.T) {
	env, hooks := evictionFleet(t, "")
	hooks.StartDaemon()
	env.WaitFor("the daemon's own write", func() bool { return env.Set("a-worker").Annotations[model.AnnotationState] == string(model.HealthDone) })
	sets, before := env.Client.AppsV1().StatefulSets(env.Namespace), env.Set("a-worker")
	for _, dryRun := range [][]string{{metav1.DryRunAll}, nil} {
		after, err := sets.Update(env.Ctx, before, metav1.UpdateOptions{DryRun: dryRun})
		env.Must(err)
		if !equality.Semantic.DeepEqual(before, after) {
			t.Errorf("with the dry run %v, a write of the same changed:\n%s", dryRun, diff.Diff(before, after))
		}
	}
	_, err := env.Kubectl("scale", "statefulset/a-worker", "--replicas=1")
	env.Must(err)
}

// Taking the voucher out of a dry run has the API server call the Deployment's webhook twice.
func TestADryRunOfADeploymentShowsItsHoldAndNoVoucher(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 1, fleet.AsDeployment))
	env.GuardDeployments(harness.Quick)
	env.Eventually(func() error {
		changed := env.Deployment("a-worker")
		changed.Spec.Template.Spec.Containers[0].Image = fleet.NewImage
		after, err := env.Client.AppsV1().Deployments(env.Namespace).Update(env.Ctx, changed, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && (after.GetSelfLink() != "" || !after.Spec.Paused || after.Annotations[model.AnnotationHeld] == "") {
			t.Fatalf("the dry run gave %v", after)
		}
		return err
	})
}

// Without its voucher, a guard whose failures are ignored must still not let a write pass.
func TestALostPathStopsWritesUntilItIsPutBack(t *testing.T) {
	env, hooks := evictionFleet(t, "")
	d := hooks.StartDaemon()
	secret := hooks.VoucherPath()
	// Without this right, the daemon cannot mend the path yet.
	restore := voucherWithholdRights(env, hooks)
	d.WaitLog("webhookconfiguration", "msg=retrying")
	_, err := env.Kubectl("patch", "mutatingwebhookconfiguration", hooks.Name(), "--type=json", "--patch",
		`[{"op": "remove", "path": "/webhooks/0/clientConfig/service/path"}, {"op": "remove", "path": "/webhooks/1/clientConfig/service/path"}]`)
	env.Must(err)
	env.WaitFor("a scale-down to be refused", func() bool {
		_, err := env.Kubectl("scale", "statefulset/a-worker", "--replicas=1", "--dry-run=server")
		return err != nil && strings.Contains(err.Error(), voucherRefusal)
	})
	evictionWant(env, env.Evict("a-worker-0"), http.StatusTooManyRequests, voucherRefusal)
	restore()
	env.WaitEvicted("a-worker-0")
	if hooks.VoucherPath() != secret {
		t.Error("another path was put back")
	}
}

func voucherWithholdRights(env *harness.Env, hooks *harness.Webhooks) (restore func()) {
	bindings := env.Client.RbacV1().ClusterRoleBindings()
	binding, err := bindings.Get(env.Ctx, hooks.Name(), metav1.GetOptions{})
	env.Must(err)
	env.Must(bindings.Delete(env.Ctx, hooks.Name(), metav1.DeleteOptions{}))
	return func() {
		binding.ResourceVersion = ""
		_, err := bindings.Create(env.Ctx, binding, metav1.CreateOptions{})
		env.Must(err)
	}
}
