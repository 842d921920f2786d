package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// leavingApply has kubectl apply sets, on the client's side or the server's.
func leavingApply(env *harness.Env, side string, sets []*appsv1.StatefulSet) {
	env.T.Helper()
	var manifests []byte
	for _, set := range sets {
		manifest, err := json.Marshal(set)
		if set.Kind == model.KindDeployment {
			manifest, err = json.Marshal(fleet.Deployment(set))
		}
		env.Must(err)
		manifests = append(manifests, manifest...)
	}
	file := filepath.Join(env.T.TempDir(), "sets.json")
	env.Must(os.WriteFile(file, manifests, 0o600))
	_, err := env.Kubectl("apply", "--filename="+file, fmt.Sprint("--server-side=", side == "server"))
	env.Must(err)
}

// leavingWaitGone waits until no object but a pod bears a mark of a group or of the daemon.
func leavingWaitGone(env *harness.Env) {
	env.T.Helper()
	env.Eventually(func() error {
		out, err := env.Kubectl("get", "deployments,statefulsets,configmaps", "--selector=app.kubernetes.io/managed-by!=trino-rollout,app.kubernetes.io/name!=trino-rollout",
			"--output=jsonpath={.items[*].metadata.labels} {.items[*].metadata.annotations} {.items[*].spec.paused} {.items[*].spec.updateStrategy}")
		if err == nil && slices.ContainsFunc([]string{fleet.GroupLabel, "trino-rollout/", "OnDelete", " true"}, func(mark string) bool { return strings.Contains(out, mark) }) {
			return fmt.Errorf("a mark is left in %s", out)
		}
		return err
	})
}

func TestBusyClustersThatLeaveTakeTheirLastTurns(t *testing.T) {
	t.Parallel()
	for _, side := range []string{"client", "server"} {
		t.Run(side, func(t *testing.T) {
			t.Parallel()
			s := site.New(harness.New(t), site.Options{})
			sets := func(opts ...fleet.Option) []*appsv1.StatefulSet {
				return slices.Concat(fleet.Cluster("a", 1, append(opts, fleet.AsDeployment)...), fleet.Cluster("b", 1, opts...))
			}
			member := sets(fleet.PodLabel(fleet.GroupLabel, fleet.Group))
			outsider := sets(fleet.Label(fleet.GroupLabel, ""), func(set *appsv1.StatefulSet) { set.Spec.UpdateStrategy.Reset() })
			leavingApply(s.Env, side, member)
			s.WaitRolledOut()
			for _, cluster := range []string{"a", "b"} {
				s.AddBackend(cluster, gateway.Backend{Name: cluster})
			}
			s.WaitRouted("a", "b")
			hooks, d := s.GuardDeployments(s.Config(site.Settings{NoCanary: true}))
			statusStart(s.Env, "wait").exits(0)
			statusStart(s.Env, "release", "--all").exits(1, "take it out of your manifests first")

			t.Log("a farewell that is called off restarts nothing")
			endQueries := []func(){s.BeginQuery("a"), s.BeginQuery("b")}
			statusStart(s.Env, "pause", "a", "b").exits(0)
			leavingApply(s.Env, side, outsider)
			leavingApply(s.Env, side, member)
			statusStart(s.Env, "resume", "a", "b").exits(0)
			statusStart(s.Env, "wait").exits(0, "4/4 pods")

			leavingApply(s.Env, side, outsider)
			s.WaitStep("a", model.StepDrain)
			d.Kill()
			d.Run()
			hooks.Route(d)
			leavingApply(s.Env, side, outsider)
			s.WantStill()
			endQueries[0]()
			s.WaitStep("b", model.StepDrain)
			endQueries[1]()
			leavingWaitGone(s.Env)
			s.WaitRolledOut()
			s.WantSetOrder("a-worker", "a-coordinator", "b-worker", "b-coordinator")
			s.WantSwitches(turnSwitches("a", "b")...)
			statusStart(s.Env, "release", "--all").exits(0, "no set is left")

			t.Log("the write that joins again is guarded too, and meets no field of the daemon's")
			s.ResetHistory()
			leavingApply(s.Env, side, member)
			s.WaitDone()
			s.WantSetOrder("a-worker", "a-coordinator", "b-worker", "b-coordinator")
		})
	}
}

func TestAHelmReleaseLeavesInMidRolloutWithNothingOfTheDaemons(t *testing.T) {
	env, r := helmInstalled(t, helmRelease.upgrade)
	_, d := env.GuardDeployments(harness.Quick)
	statusStart(env, "wait").exits(0)
	env.ResetHistory()

	_, release := deploymentStick(env, r.worker())
	r.upgrade("new")
	env.WaitImages(r.worker(), "trino:old", "trino:new")
	r.upgradeUnlabelled("new")
	env.WantStill(env.History().Order()[0])
	release()
	leavingWaitGone(env)
	env.WaitRolledOut()
	env.WantSetOrder(r.worker(), r.worker(), r.worker(), r.coordinator())
	env.WantMostDown(1)
	deploymentWantNoDrift(env, env.Helm("get", "manifest", "a"))
	if warnings := d.Lines("code=config-"); len(warnings) > 0 {
		t.Errorf("the chart's ConfigMaps get the warnings %q", warnings)
	}
	env.Eventually(func() error {
		if out := r.kubectl("get", "deployments,replicasets", "--output=jsonpath={.items[*].metadata.labels} {.items[*].metadata.annotations}"); strings.Contains(out, "trino-rollout/") {
			return fmt.Errorf("the Deployments or their ReplicaSets keep a mark: %s", out)
		}
		return nil
	})
}

func TestSetsMoveAndLeaveWithoutARestart(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	writeCatalogs(env, "first")
	env.Create(fleet.Cluster("a", 1, mountCatalogs, fleet.Only(fleet.Worker, fleet.AsDeployment))...)
	env.GuardDeployments("{settle: 2s, defaults: {trino: null}}")
	statusStart(env, "wait").exits(0)

	env.ChangeClusters(fleet.Label(fleet.GroupLabel, "other"), "a")
	env.WaitFor("the move", func() bool {
		return env.Set("a-coordinator").Labels[fleet.GroupLabel] == "other" && env.Deployment("a-worker").Labels[fleet.GroupLabel] == "other"
	})
	statusStart(env, "wait").exits(0)
	env.Change("a-worker", fleet.Label(fleet.GroupLabel, ""))
	env.Change("a-coordinator", fleet.Label(fleet.GroupLabel, ""), fleet.RollingUpdate)
	leavingWaitGone(env)
	env.WantStill()
}

func TestReleasePutsBackTheStrategyThatAdoptionFound(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	partitioned := func(set *appsv1.StatefulSet) {
		set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}}
	}
	// This one's label is in its selector, and so can never leave its template.
	selecting := func(set *appsv1.StatefulSet) {
		set.Spec.Selector.MatchLabels[fleet.GroupLabel], set.Spec.Template.Labels[fleet.GroupLabel] = fleet.Group, fleet.Group
	}
	env.Create(fleet.Cluster("a", 2, fleet.Label(fleet.GroupLabel, ""), fleet.Only(fleet.Worker, partitioned), fleet.Only(fleet.Coordinator, selecting))...)
	env.Params.Adopt = true
	env.Install()
	env.StartDaemon(harness.Quick + "adopt: [{selector: app.kubernetes.io/name=trino, group: trino}]\n")
	env.WaitEvent("Adopted", "a-worker")
	env.WaitEvent("Adopted", "a-coordinator")
	statusStart(env, "wait").exits(0)
	statusStart(env, "release", "--all").exits(0)
	worker, coordinator := env.Set("a-worker"), env.Set("a-coordinator")
	if got := worker.Spec.UpdateStrategy.RollingUpdate; got == nil || *got.Partition != 1 || len(worker.Annotations) != 1 {
		t.Errorf("the workers have %v, and the annotations %v", got, worker.Annotations)
	}
	if got := coordinator.Spec.UpdateStrategy.Type; got != appsv1.OnDeleteStatefulSetStrategyType {
		t.Errorf("the coordinator, which was OnDelete, is %s", got)
	}
	env.WantStill()
}

func TestAnAdoptedReleaseThatChangesBeforeItHasItsLabelIsGuarded(t *testing.T) {
	env, r := helmInstalled(t, helmRelease.upgradeUnlabelled)
	const entry = "adopt: [{selector: app.kubernetes.io/name=trino, group: trino, kinds: [Deployment]}]\n"
	env.Params.Deployments = true
	gate, hooks := env.Gate(), env.InstallWebhooks(harness.Quick+entry)
	gate.Hold(func(_, path string) bool { return strings.HasPrefix(path, "/apis/apps/") })
	d := hooks.NewDaemon(daemon.Options{API: gate.Config})
	d.Run()
	hooks.Route(d)
	late := gate.WaitHeld()
	env.ResetHistory()
	r.upgradeUnlabelled("new")
	gate.Hold(nil)
	late.Deliver()
	r.restarted("trino:new")

	t.Log("without its entry it stays guarded")
	env.Must(d.WriteConfig(harness.Quick))
	d.WaitLog("config", "reload")
	r.upgradeUnlabelled("newer")
	r.restarted("trino:newer")
}
