package integration

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/real/chart"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// helmRelease is a release of two workers, with graceful shutdown.
type helmRelease struct {
	*harness.Env
	name string
}

func (r helmRelease) worker() string      { return r.name + "-trino-worker" }
func (r helmRelease) coordinator() string { return r.name + "-trino-coordinator" }

func (r helmRelease) upgrade(tag string, flags ...string) {
	r.T.Helper()
	r.upgradeUnlabelled(tag, append(flags, "--set=commonLabels.rollout-group=trino")...)
}

func (r helmRelease) upgradeUnlabelled(tag string, flags ...string) {
	r.T.Helper()
	values := "--set=worker.gracefulShutdown.enabled=true,worker.terminationGracePeriodSeconds=3600,image.repository=trino,image.tag=" + tag
	r.Helm(append([]string{"upgrade", "--install", r.name, chart.Path, values}, flags...)...)
}

// helmInstalled starts a parallel test with the release a, on the tag old.
func helmInstalled(t *testing.T, install func(helmRelease, string, ...string)) (*harness.Env, helmRelease) {
	t.Helper()
	t.Parallel()
	r := helmRelease{harness.New(t), "a"}
	install(r, "old")
	r.WaitRolledOut()
	return r.Env, r
}

// restarted waits for a rollout in which each pod restarts once, and Kubernetes agrees that it is over.
func (r helmRelease) restarted(image string) {
	r.T.Helper()
	statusStart(r.Env, "wait").exits(0, "done: 3/3 pods")
	r.WaitRolledOut()
	r.WaitImages(r.worker(), image, image)
	r.WantSetOrder(r.worker(), r.worker(), r.coordinator())
	r.WantMostDown(1)
	if most := r.History().MostRunning[r.coordinator()]; most > 1 {
		r.T.Fatalf("%d coordinators ran at once", most)
	}
	r.ResetHistory()
}

func (r helmRelease) kubectl(args ...string) string {
	r.T.Helper()
	out, err := r.Kubectl(args...)
	r.Must(err)
	return out
}

func TestDeploymentsOfAHelmRelease(t *testing.T) {
	env, r := helmInstalled(t, helmRelease.upgradeUnlabelled)
	env.GuardDeployments(harness.Quick)
	env.ResetHistory()

	t.Log("the upgrade that joins the group is guarded itself")
	r.upgrade("new")
	r.restarted("trino:new")
	if out := r.kubectl("rollout", "status", "deployment/"+r.worker(), "--watch=false"); !strings.Contains(out, "successfully rolled out") {
		t.Fatalf("kubectl rollout status says %q", out)
	}
	deploymentWantNoDrift(env, env.Helm("get", "manifest", "a"))

	t.Log("a forced upgrade replaces the objects, and drops their pause")
	r.kubectl("annotate", "deployments", "--selector=rollout-group", "trino-rollout/paused=true")
	r.upgrade("newer")
	// Helm gives up on a replacement if anybody writes between its read and its own write.
	env.WaitFor("the Deployments to have their state, and Kubernetes to have seen that", func() bool {
		return !slices.ContainsFunc([]string{r.worker(), r.coordinator()}, func(name string) bool {
			d := env.Deployment(name)
			return d.Annotations[model.AnnotationGeneration] != strconv.FormatInt(d.Generation, 10) || d.Status.ObservedGeneration != d.Generation
		})
	})
	r.upgrade("newest", "--force-replace", "--server-side=false")
	r.restarted("trino:newest")

	env.Helm("rollback", "a", "2")
	r.restarted("trino:new")

	r.kubectl("rollout", "restart", "deployment/"+r.worker(), "deployment/"+r.coordinator())
	r.restarted("trino:new")
	restartedAt := func() bool {
		return env.PodsOf(r.worker())[0].Annotations["kubectl.kubernetes.io/restartedAt"] != ""
	}
	if !restartedAt() {
		t.Fatal("the workers lack the annotation of kubectl rollout restart")
	}
	r.kubectl("rollout", "undo", "deployment/"+r.worker(), "deployment/"+r.coordinator())
	r.restarted("trino:new")
	if restartedAt() {
		t.Fatal("kubectl rollout undo did not bring the template back")
	}
}

// deploymentWantNoDrift compares manifests with the live objects, as a GitOps tool does, and looks for what a rollout has left.
func deploymentWantNoDrift(env *harness.Env, manifests string) {
	env.T.Helper()
	diff := env.Plane.Kubectl(env.Ctx, "--namespace="+env.Namespace, "diff", "--server-side", "--field-manager=helm", "--filename=-")
	diff.Stdin = strings.NewReader(manifests)
	out, _ := diff.CombinedOutput()
	// Helm adds its own marks to what it renders.
	drift := slices.DeleteFunc(strings.Split(string(out), "\n"), func(line string) bool {
		changed := strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "+ ") || strings.HasPrefix(strings.ToLower(line), "error")
		return !changed || slices.ContainsFunc([]string{"meta.helm.sh/", "managed-by: Helm", "generation:", "annotations:"}, func(mark string) bool { return strings.Contains(line, mark) })
	})
	live, err := env.Kubectl("get", "deployments,replicasets", "--selector=app.kubernetes.io/instance",
		"--output=jsonpath={.items[*].spec.paused} {.items[*].spec.template.metadata} {.items[?(@.kind=='Deployment')].metadata.annotations}")
	env.Must(err)
	// A set tells its state for as long as it is in a group.
	live = strings.NewReplacer(model.AnnotationState, "", model.AnnotationReason, "").Replace(live)
	if len(drift) > 0 || strings.Contains(live, "trino-rollout/") || strings.HasPrefix(live, "true") {
		env.T.Fatalf("the live objects differ by %q, or keep a mark of the daemon:\n%s", drift, live)
	}
}
