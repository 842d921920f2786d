package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestWaitNeverReportsTheStateFromBeforeAChange(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		change func(*harness.Env)
		unseen string
	}{
		"a template": {func(env *harness.Env) { env.Change("a-worker", fleet.Image(fleet.NewImage)) }, "last change to a-worker"},
		"a new set":  {func(env *harness.Env) { env.Create(fleet.Set("b", fleet.Worker, 1)) }, "last change to b-worker"},
		"a pause":    {func(env *harness.Env) { env.Change("a-worker", fleet.Annotation(model.AnnotationPaused, "true")) }, "last change to a-worker"},
		"a label":    {func(env *harness.Env) { env.RequestDeletion("a-worker-0") }, "last change to pod a-worker-0"},
		"a set to adopt": {func(env *harness.Env) {
			env.Create(fleet.Set("c", fleet.Worker, 1, fleet.Label(fleet.GroupLabel, "")))
		}, "last change to c-worker"},
		"a hold whose pod has been replaced already": {func(env *harness.Env) {
			const held = `{"data": {"ledger.json": "{\"version\": 1, \"holds\": [{\"pod\": \"%s/a-worker-0\", \"uid\": \"old\", \"cause\": \"label\"}]}"}}`
			_, err := env.Kubectl("patch", "configmap", "trino-rollout-ledger-trino", "-p", fmt.Sprintf(held, env.Namespace))
			env.Must(err)
		}, "waiting for the restart of pod a-worker-0 to end"},
		"an annotation of the config's own": {func(env *harness.Env) {
			_, err := env.Kubectl("annotate", "pod", "a-worker-1", "example.com/restart=now")
			env.Must(err)
		}, "last change to pod a-worker-1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			env.CreateClusters(2, "a")
			env.Params.Config = harness.Quick + "requestKeys: [example.com/restart=now]\nadopt: [{selector: app.kubernetes.io/instance=c, group: trino}]"
			proxy := env.Proxy()
			d := env.NewDaemon(daemon.Options{API: proxy.Config, Config: env.Params.Config})
			d.Run()
			env.WaitFor("the daemon's last writes", func() bool {
				return env.Set("a-worker").Annotations[model.AnnotationState] == "done" && env.Set("a-coordinator").Annotations[model.AnnotationState] == "done"
			})
			statusStart(env, "wait").exits(0)

			// The daemon goes on leading, and its status goes on saying that all is done.
			lag := func(by time.Duration) {
				for _, resource := range []string{"statefulsets", "pods", "configmaps"} {
					proxy.Lag(resource, by)
				}
			}
			lag(10 * time.Second)
			tc.change(env)
			wait := statusStart(env, "wait")
			wait.waitsFor(tc.unseen)
			lag(0)
			wait.exits(0)
			env.Must(env.Fleet.RolledOut(env.Ctx))
		})
	}
}

func TestWaitQuietForAnOwnerThatAppliesLate(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a")
	statusReaches(env, env.StartDaemon(harness.Quick), "")

	wait := statusStart(env, "wait", "--quiet-for=10s")
	wait.waitsFor("waiting until no set has changed for 10s")
	statusStart(env, "wait").exits(0)
	wait.waitsFor()
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	env.WaitRolledOut("a-worker")
	env.Change("a-coordinator", fleet.Image(fleet.NewImage))
	wait.exits(0)
	env.WantOrder("a-worker-0", "a-coordinator-0")
	env.Must(env.Fleet.RolledOut(env.Ctx))
}

func TestWaitLastsUntilTheClusterIsBackInService(t *testing.T) {
	s := turnSite(t)
	s.Change("a-coordinator", site.ProbeError("no catalog"))
	d := s.StartDaemon(s.Config(site.Settings{}))
	d.WaitLog("msg=leading")
	wait := statusStart(s.Env, "wait")
	statusReaches(s.Env, d, model.CodeProbeFailed)
	s.WaitRolledOut()
	wait.waitsFor("6/6 pods up to date", "no catalog")
	t.Log(statusStart(s.Env, "status").exits(0, "not finished", "step verify", "out of the gateway").output())

	s.Change("a-coordinator", site.ProbeError(""))
	wait.exits(0)
	if steps := s.Steps(); len(steps) > 0 || !s.Gateway.Active("a") {
		t.Errorf("wait ended with the turns %v, or with a out of the gateway", steps)
	}
}
