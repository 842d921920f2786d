package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// deploymentStick keeps the present pods of a Deployment terminating, once they are deleted, until release is called.
func deploymentStick(env *harness.Env, name string) (pods []corev1.Pod, release func()) {
	var undo []func()
	pods = env.PodsOf(name)
	for _, pod := range pods {
		undo = append(undo, env.Inject(pod.Name, kubelet.StuckTerminating))
	}
	return pods, func() {
		for _, each := range undo {
			each()
		}
	}
}

// deploymentScale goes through the scale subresource, as an autoscaler does.
func deploymentScale(env *harness.Env, set string, replicas int) (string, error) {
	return env.Kubectl("scale", set, fmt.Sprint("--replicas=", replicas))
}

func deploymentMustScale(env *harness.Env, name string, replicas int) {
	env.T.Helper()
	_, err := deploymentScale(env, "deployment/"+name, replicas)
	env.Must(err)
}

func TestDeploymentsTakeTurnsAndWaitOnTheirOldTemplate(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	// a mixes the two kinds, and b joins by adoption.
	s.CreateServing(slices.Concat(
		fleet.Cluster("a", 2, fleet.Only(fleet.Worker, fleet.AsDeployment)),
		fleet.Cluster("b", 2, fleet.AsDeployment, fleet.Label(fleet.GroupLabel, "")),
	)...)
	s.GuardDeployments(s.Config(site.Settings{NoCanary: true, Top: "adopt: [{selector: app.kubernetes.io/instance=b, group: trino, kinds: [Deployment]}]"}))
	s.WaitEvent("Adopted", "b-coordinator")
	s.WaitEvent("Adopted", "b-worker")
	endQuery := s.BeginQuery("a")
	s.Change("a-coordinator", fleet.Image(fleet.NewImage))
	s.Change("a-worker", fleet.Image(fleet.NewImage))
	s.WaitStep("a", model.StepDrain)
	s.Change("b-coordinator", fleet.Image(fleet.NewImage))
	s.Change("b-worker", fleet.Image(fleet.NewImage))

	s.DeletePod(s.PodsOf("b-worker")[0].Name)
	deploymentMustScale(s.Env, "b-worker", 3)
	s.WaitImages("b-worker", fleet.OldImage, fleet.OldImage, fleet.OldImage)
	statusSays(s.Env, "plan", "7 restarts to come", s.PodsOf("b-coordinator")[0].Name)
	s.ResetHistory()

	endQuery()
	s.WaitDone()
	s.WantSetOrder("a-worker", "a-worker", "a-coordinator", "b-worker", "b-worker", "b-worker", "b-coordinator")
	s.WantSwitches(turnSwitches("a", "b")...)
	if most := s.History().MostRunning["b-coordinator"]; most > 1 {
		t.Fatalf("b had %d coordinators", most)
	}
}

func TestDeploymentIsRevertedAndChangedAgainHalfway(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	const worker, old = "a-worker", fleet.OldImage
	env.Create(fleet.Set("a", fleet.Worker, 3, fleet.AsDeployment))
	_, d := env.GuardDeployments(harness.Quick)
	_, release := deploymentStick(env, worker)
	env.Change(worker, fleet.Image(fleet.NewImage))
	env.WaitImages(worker, old, old, fleet.NewImage)
	// The replacement is up, but the pod that it replaces has not gone.
	env.WantStill(env.History().Order()[0])
	env.Must(statusHas(argoHealth(env, env.Deployment(worker)), "Progressing"))
	env.Change(worker, fleet.Image(old))
	release()
	env.WaitRolledOut()
	env.Eventually(func() error { return statusHas(argoHealth(env, env.Deployment(worker)), "Healthy: 3 of 3") })
	if deleted := env.History().Deletions; len(deleted) != 2 || deleted[1].Image != fleet.NewImage {
		t.Fatalf("deleted %v, want one old pod and then its replacement", env.History().Order())
	}

	env.ResetHistory()
	_, release = deploymentStick(env, worker)
	env.Change(worker, fleet.Image(fleet.NewImage))
	env.WaitImages(worker, old, old, fleet.NewImage)
	env.Change(worker, fleet.Image("trino:newer"))
	release()
	env.WaitRolledOut()
	env.WantEachRestartedOnce(4)
	env.WantMostDown(1)

	t.Log("a broken template stops at one pod, which its revert repairs")
	env.ResetHistory()
	env.Must(d.WriteConfig(harness.Quick + "repairAfter: 1s\ndefaults: {onBadRelease: hold}\n"))
	env.Change(worker, fleet.Image(fleet.BrokenImage))
	statusReaches(env, d, model.CodeBadRelease)
	env.Change(worker, fleet.Image("trino:newer"))
	env.WaitRolledOut()
	env.WantEachRestartedOnce(2)
	env.Eventually(func() error { return statusHas(d.Fetch("/metrics"), `cause="repair"`, `"a-worker"`) })

	env.Change(worker, fleet.Image("trino:broken-pull"))
	env.WaitImages(worker, "trino:newer", "trino:newer", "trino:broken-pull")
	statusStart(env, "pause", "a").exits(0, "deployment "+env.Namespace+"/a-worker paused")
	statusStart(env, "release", "a").exits(1, "2 outdated")
	statusStart(env, "release", "a", "--force").exits(0, "a-worker released")
	if live := env.Deployment(worker); live.Spec.Paused || live.Annotations[model.AnnotationHeld] != "" {
		t.Fatal("a released Deployment is still paused")
	}
}

func TestDeploymentSurvivesACrashAtEachWrite(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 2, fleet.AsDeployment))
	env.Params.Deployments = true
	gate := env.Gate()
	hooks := env.InstallWebhooks(harness.Quick)
	d := hooks.NewDaemon(daemon.Options{API: gate.Config})
	d.Run()
	hooks.Route(d)
	gate.Hold(func(_, path string) bool { return strings.HasPrefix(path, "/apis/apps/") })
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	// Each write arrives after its sender has died, and its successor has started.
	for _, want := range []string{"POST replicasets", "PATCH replicasets", "PATCH replicasets", "PATCH replicasets", "PATCH deployments"} {
		write := gate.WaitHeld()
		method, resource, _ := strings.Cut(want, " ")
		for write.Method != method || !strings.Contains(write.Path, resource) {
			write.Deliver()
			write = gate.WaitHeld()
		}
		d.Kill()
		if resource == "deployments" {
			gate.Hold(nil)
		} else {
			write.Deliver()
		}
		d.Run()
	}
	env.WaitRolledOut()
	env.WantEachRestartedOnce(2)
	env.WantMostDown(1)

	t.Log("removing the daemon without a release leaves a pause, which release still lifts")
	statusStart(env, "pause", "a").exits(0)
	env.Eventually(env.WebhooksAnswer)
	env.Change("a-worker", fleet.Image("trino:newer"))
	d.Stop()
	objects, err := manifests.Render(env.Params)
	env.Must(err)
	env.Must(objects.Delete(env.Ctx, env.Plane.Config))
	env.Eventually(func() error {
		_, err := env.Kubectl("annotate", "deployment/a-worker", "example.com/note=x", "--dry-run=server")
		return err
	})
	statusStart(env, "release", "--all", "--force").exits(0, "a-worker released")
	env.WaitRolledOut()
}

func TestDeploymentPodsAreEvictedAndRestartedByTheRule(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Cluster("a", 3, fleet.AsDeployment)...)
	_, d := env.GuardDeployments(harness.Quick)
	pods, release := deploymentStick(env, "a-worker")
	env.WaitEvicted(pods[0].Name)
	env.WaitImages("a-worker", fleet.OldImage, fleet.OldImage, fleet.OldImage)
	if answer := env.Evict(pods[1].Name); answer.Code != http.StatusTooManyRequests || !strings.Contains(answer.Message, pods[0].Name) {
		t.Fatalf("a second eviction got %v", answer)
	}
	release()
	env.WaitEvicted(pods[1].Name)
	statusStart(env, "wait").exits(0)

	env.ResetHistory()
	env.Must(env.Fleet.Budget(env.Ctx, "workers", 3, map[string]string{fleet.RoleLabel: fleet.Worker}))
	env.Throughout(func() error { return nil })
	statusStart(env, "restart", "a-worker").exits(0, "a-worker has 3 of its 3 pods labelled")
	statusReaches(env, d, model.CodeBudget)
	_, err := env.Kubectl("delete", "poddisruptionbudget", "workers")
	env.Must(err)
	statusStart(env, "wait").exits(0)
	env.WantSetOrder("a-worker", "a-worker", "a-worker")
	env.WantMostDown(1)
}

func TestDeploymentScalesDownByLoadAndIsParkedOnlyWhenIdle(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateServing(slices.Concat(fleet.Cluster("a", 4, fleet.AsDeployment), fleet.Cluster("b", 2))...)
	_, d := s.GuardDeployments(s.Config(site.Settings{}))
	busy := s.PodsOf("a-worker")[2]
	s.Script("a", func(script *coordinator.Script) {
		for i, worker := range script.Workers {
			if worker.Host == busy.Status.PodIP {
				script.Workers[i].Tasks = 7
			}
		}
	})
	endQueries := []func(){s.BeginQuery("a"), s.BeginQuery("b")}
	deploymentMustScale(s.Env, "a-worker", 1)
	s.WaitImages("a-worker", fleet.OldImage)
	if left := s.PodsOf("a-worker")[0].Name; left != busy.Name {
		t.Fatalf("%s is left, and not the busy %s", left, busy.Name)
	}

	for _, set := range []string{"deployment/a-worker", "deployment/a-coordinator", "statefulset/b-worker"} {
		if out, err := deploymentScale(s.Env, set, 0); err == nil || !strings.Contains(out, "unfinished queries: 1") {
			t.Fatalf("scaling %s to zero gave %q", set, out)
		}
	}
	if err := s.Fleet.Change(s.Ctx, "a-worker", fleet.Replicas(0)); err == nil || !strings.Contains(err.Error(), "without a worker") {
		t.Fatalf("an update to no replicas gave %v", err)
	}
	for _, end := range endQueries {
		end()
	}

	t.Log("a parked cluster stays in the gateway, and wakes on its coordinator's version")
	deploymentMustScale(s.Env, "a-worker", 0)
	s.WantHarms("a lost its last worker while in the gateway")
	s.Throughout(func() error { s.WantSwitches(); return nil })
	turnUpgrade(s, "a")
	s.WaitDone()
	s.WantSwitches(turnSwitches("a")...)
	deploymentMustScale(s.Env, "a-worker", 2)
	s.WaitImages("a-worker", fleet.NewImage, fleet.NewImage)

	t.Log("the guard fails open")
	s.Script("b", func(script *coordinator.Script) { script.Status = http.StatusInternalServerError })
	if out, err := deploymentScale(s.Env, "statefulset/b-worker", 0); err != nil || !strings.Contains(out, "unguarded") {
		t.Fatalf("with Trino failing, scaling gave %q, %v", out, err)
	}
	s.WantHarms("b lost its last worker while in the gateway")
	d.Kill()
	deploymentMustScale(s.Env, "a-worker", 1)
}
