package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	metaconfig "k8s.io/client-go/applyconfigurations/meta/v1"
	policyconfig "k8s.io/client-go/applyconfigurations/policy/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// The settle time covers one sync of six sets on a loaded machine.
const stackableConfig = `settle: 2s
` + harness.NoTrino + `adopt:
  - selector: ` + stackableSelector + `
    group: trino
`

const stackableSelector = "app.kubernetes.io/managed-by=trino.stackable.tech_trinocluster"

// stackableOwner stands in for Stackable's operator and its restarter, which force-apply their parts of each set.
type stackableOwner struct {
	env      *harness.Env
	clusters []string
	// insists names RollingUpdate, which the real one does not.
	insists bool
	// release, if set, changes the templates that the operator writes.
	release fleet.Option
}

func stackableSets(clusters ...string) (sets []*appsv1.StatefulSet) {
	for _, cluster := range clusters {
		for _, set := range fleet.Cluster(cluster, 2, fleet.Label(fleet.GroupLabel, ""), fleet.Grace(3600),
			fleet.Label("app.kubernetes.io/managed-by", "trino.stackable.tech_trinocluster"),
			fleet.Label("app.kubernetes.io/role-group", "default"), fleet.Label("restarter.stackable.tech/enabled", "true")) {
			set.Name += "-default"
			set.Spec.ServiceName, set.Spec.UpdateStrategy = set.Name+"-headless", appsv1.StatefulSetUpdateStrategy{}
			sets = append(sets, set)
		}
	}
	return sets
}

func (o stackableOwner) force(manager, set string, manifest []byte) error {
	_, err := o.env.Client.AppsV1().StatefulSets(o.env.Namespace).Patch(o.env.Ctx, set, types.ApplyPatchType, manifest, metav1.PatchOptions{FieldManager: manager, Force: new(true)})
	return err
}

func (o stackableOwner) apply() error {
	for _, set := range stackableSets(o.clusters...) {
		if o.insists {
			fleet.RollingUpdate(set)
		}
		if o.release != nil {
			o.release(set)
		}
		manifest, err := json.Marshal(set)
		if err == nil {
			err = o.force("trino.stackable.tech_trinocluster", set.Name, manifest)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// create makes the sets and a budget for each role, and waits until the pods are up.
func (o stackableOwner) create() {
	o.env.T.Helper()
	o.env.Must(o.apply())
	for _, set := range stackableSets(o.clusters...) {
		budget := policyconfig.PodDisruptionBudget(set.Name, o.env.Namespace).WithSpec(policyconfig.PodDisruptionBudgetSpec().
			WithMaxUnavailable(intstr.FromInt(1)).WithSelector(metaconfig.LabelSelector().WithMatchLabels(set.Spec.Selector.MatchLabels)))
		_, err := o.env.Client.PolicyV1().PodDisruptionBudgets(o.env.Namespace).Apply(o.env.Ctx, budget, metav1.ApplyOptions{FieldManager: "operator"})
		o.env.Must(err)
	}
	o.env.WaitRolledOut()
}

// keepApplying reconciles every second until stop is called or the test ends.
func (o stackableOwner) keepApplying() (stop func()) {
	ctx, cancel := context.WithCancel(o.env.Ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			// The request is made in the test's context, whose end may reach it before it reaches ctx.
			if err := o.apply(); err != nil && o.env.Ctx.Err() == nil {
				o.env.T.Errorf("the owner's apply failed: %v", err)
			}
		}
	})
	stop = func() { cancel(); running.Wait() }
	o.env.T.Cleanup(stop)
	return stop
}

// changeCatalog gives every set a new template at once, as the restarter does.
func (o stackableOwner) changeCatalog(version int) {
	o.env.T.Helper()
	for _, set := range stackableSets(o.clusters...) {
		o.env.Must(o.force("restarter.stackable.tech", set.Name, fmt.Appendf(nil, `{"apiVersion": "apps/v1", "kind": "StatefulSet",
			"spec": {"template": {"metadata": {"annotations": {"configmap.restarter.stackable.tech/catalog": "uid/%d"}}}}}`, version)))
	}
}

func stackableAdopted(env *harness.Env, want bool, clusters ...string) error {
	for _, wanted := range stackableSets(clusters...) {
		set := env.Set(wanted.Name)
		if group, strategy := set.Labels[fleet.GroupLabel], set.Spec.UpdateStrategy.Type; (group == fleet.Group) != want || (strategy == appsv1.OnDeleteStatefulSetStrategyType) != want {
			return fmt.Errorf("%s is %s and in the group %q, want adopted to be %t", set.Name, strategy, group, want)
		}
	}
	return nil
}

func stackableWantAdopted(env *harness.Env, want bool, clusters ...string) {
	env.T.Helper()
	env.Must(stackableAdopted(env, want, clusters...))
}

func stackableWaitAdopted(env *harness.Env, clusters ...string) {
	env.T.Helper()
	env.Eventually(func() error { return stackableAdopted(env, true, clusters...) })
}

func stackablePatches(env *harness.Env, set string) (patches int) {
	env.T.Helper()
	for _, request := range env.Requests() {
		if request.Verb == "patch" && request.Resource == "statefulsets" && request.Name == set && request.Code == 200 {
			patches++
		}
	}
	return patches
}

// stackableAdoptions counts the patches that adopted a-worker-default. Its others are for the few states of one rollout.
func stackableAdoptions(env *harness.Env, d *harness.Daemon) int {
	env.T.Helper()
	if patches := stackablePatches(env, "a-worker-default"); patches > 8 {
		env.T.Errorf("the daemon fights the set's owner, with %d patches", patches)
	}
	return len(d.Lines("adopted set", "set=a-worker-default"))
}

func TestStackableCatalogChangeRestartsEachPodOnceWithoutTheWebhook(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	owner := stackableOwner{env: env, clusters: []string{"a", "b", "c"}}
	owner.create()
	owner.keepApplying()
	env.Create(fleet.Set("bystander", fleet.Worker, 1, fleet.RollingUpdate, fleet.Label(fleet.GroupLabel, "")))
	d := env.StartDaemon(stackableConfig)
	stackableWaitAdopted(env, owner.clusters...)
	env.WaitEvent("Adopted", "a-worker-default")
	env.WantStill()

	owner.changeCatalog(2)
	env.WaitRolledOut()
	env.WantEachRestartedOnce(9)
	env.WantMostDown(1)
	if adopted, other := stackableAdoptions(env, d), stackablePatches(env, "bystander-worker"); adopted != 1 || other != 0 {
		t.Errorf("a set was adopted %d times and another patched %d, want 1 and 0", adopted, other)
	}
}

func TestStackableWebhookHoldsFromCreationAgainstAnOwnerThatInsists(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	d := env.InstallWebhooks(stackableConfig).StartDaemon()
	owner := stackableOwner{env: env, clusters: []string{"a", "b"}, insists: true}
	owner.create()
	stop := owner.keepApplying()
	stackableWantAdopted(env, true, owner.clusters...)
	owner.changeCatalog(2)
	env.WaitRolledOut()
	stop()
	env.WantEachRestartedOnce(6)
	env.WantMostDown(1)
	if generation, patches := env.Set("a-worker-default").Generation, stackableAdoptions(env, d); generation != 2 || patches != 0 {
		t.Errorf("generation %d after %d patches by the daemon, want 2 after none", generation, patches)
	}
}

func TestStackableOwnerThatInsistsIsReportedAndNotFought(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	owner := stackableOwner{env: env, clusters: []string{"a"}, insists: true}
	owner.create()
	owner.keepApplying()
	d := env.StartDaemon(stackableConfig)
	env.WaitEvent("AdoptionFailed", "the owner of a-worker-default puts RollingUpdate back", "StatefulSet webhook")
	for range 3 {
		env.Must(owner.apply())
		env.WantStill()
	}
	if patches, warnings := stackableAdoptions(env, d), d.Lines("code=adoption-failed", "set=a-worker-default"); patches > 2 || len(warnings) != 1 {
		t.Errorf("%d patches and the warnings %q, want at most two and one", patches, warnings)
	}
	env.WantOrder()
}

func TestStackableEntryAddedLaterNamesTheMissingRightAndGivesDefaults(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	owner := stackableOwner{env: env, clusters: []string{"a"}}
	owner.create()
	d := env.StartDaemon(harness.Quick)
	roles := env.Client.RbacV1().Roles(env.Namespace)
	granted, err := roles.List(env.Ctx, metav1.ListOptions{})
	env.Must(err)
	for _, role := range granted.Items {
		for i, rule := range role.Rules {
			if slices.Contains(rule.Resources, "statefulsets") {
				role.Rules[i].Verbs = []string{"get", "list", "watch"}
			}
		}
		_, err = roles.Update(env.Ctx, &role, metav1.UpdateOptions{})
		env.Must(err)
	}
	env.Must(d.WriteConfig(stackableConfig + "    annotations: {trino-rollout/paused: 'true'}\n"))
	env.WaitEvent("AdoptionFailed", "no permission to patch statefulset")

	env.Install()
	stackableWaitAdopted(env, "a")
	owner.changeCatalog(2)
	d.WaitLog("code=paused")
	env.WantStill()
}

// Had the daemon written the old variable back, the operator's next apply would have left the set with both.
func TestStackableReleaseIsAbortedAndUndoneWhileItsOwnerKeepsWriting(t *testing.T) {
	t.Parallel()
	s := releaseNewScene(t, false)
	s.clusters = []string{"a", "b"}
	owner := stackableOwner{env: s.Env, clusters: s.clusters, release: fleet.Variable("OLD", "1")}
	owner.create()
	for _, cluster := range s.clusters {
		s.AddBackend(cluster, gateway.Backend{Name: cluster})
	}
	s.WaitRouted(s.clusters...)
	s.good = s.Running("a")
	s.hooks, s.d = s.GuardDeployments(s.config(site.Settings{Top: "adopt: [{selector: " + stackableSelector + ", group: trino}]", Trino: "canary: {for: 1h}"}))
	stackableWaitAdopted(s.Env, s.clusters...)
	statusStart(s.Env, "wait").exits(0)
	held := s.Keep("b", s.good)

	owner.release = fleet.Variable("NEW", "1")
	stop := owner.keepApplying()
	s.waitVerdict("a", model.VerdictCanary, held)
	generation := s.Set("a-worker-default").Generation
	statusStart(s.Env, "abort", "a").exits(0)
	s.waitUndone("a", status.Verdict{}, held)
	s.Must(owner.apply())
	s.waitCode("b", model.CodeHeld, held)
	s.Throughout(held)
	s.wantRestarts(map[string]int{"a": 6})
	s.replace("a", fleet.Worker, s.WaitEvicted)
	if now := s.Set("a-worker-default").Generation; now != generation {
		t.Errorf("the undo has taken the set from generation %d to %d", generation, now)
	}

	stop()
	s.ResetHistory()
	owner.release = fleet.Variable("OLD", "1")
	s.Must(owner.apply())
	s.finishes(s.good)
	s.wantRestarts(nil)
}
