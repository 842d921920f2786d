package integration

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
)

func TestReleaseAndRemovalEndWithARolloutByKubernetes(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	d := env.InstallWebhooks(stackableConfig).StartDaemon()
	owner := stackableOwner{env: env, clusters: []string{"a", "b"}}
	owner.create()
	stackableWaitAdopted(env, "a", "b")
	env.Change("b-worker-default", fleet.Annotation("trino-rollout/paused", "true"), fleet.PodAnnotation("catalog", "2"))
	d.WaitLog("code=paused")

	statusStart(env, "release").exits(2, "--all")
	statusStart(env, "release", "a", "c").exits(1, `"c"`)
	statusStart(env, "release", "--all").exits(1, "b-worker-default has 2 outdated")
	statusStart(env, "release", "a", "--dry-run").exits(0, "a-worker-default would be released")
	stackableWantAdopted(env, true, "a", "b")

	statusStart(env, "release", "a").exits(0, "a-coordinator-default released")
	env.Must(owner.apply())
	env.WantStill()
	stackableWantAdopted(env, false, "a")
	statusStart(env, "release", "--all", "--force").exits(0, "b-worker-default released")
	env.WaitRolledOut()
	env.WantOrder("b-worker-default-1", "b-worker-default-0")

	d.Stop()
	objects, err := manifests.Render(env.Params)
	env.Must(err)
	env.Must(objects.Delete(env.Ctx, env.Plane.Config))
	env.ResetHistory()
	env.Eventually(owner.apply)
	owner.changeCatalog(3)
	env.WaitRolledOut()
	env.WantEachRestartedOnce(6)
	stackableWantAdopted(env, false, "a", "b")
}

func TestReleaseAndForgetRefuseALiveTurn(t *testing.T) {
	s := turnSite(t)
	d, _ := turnHeldInDrain(s, site.Settings{})
	statusStart(s.Env, "release", "b").exits(1, "cluster a of group trino is in mid-turn")
	statusStart(s.Env, "forget", "a").exits(1, "can go on")
	statusStart(s.Env, "forget", "b").exits(1, `no cluster named "b" has a turn`)
	if s.Set("b-worker").Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType || len(s.Steps()) != 1 {
		t.Fatal("a refused subcommand changed something")
	}

	s.Must(d.WriteConfig(harness.Quick + "defaults: {paused: true}\n"))
	s.WaitFor("the turn to be parked", func() bool { return evictionLedger(s.Env).Turns[0].Parked })
	statusStart(s.Env, "forget", s.Namespace+"/a").exits(0, `backend "a" is left inactive`)
	s.WaitNoTurn()
	s.WantSwitches("deactivate a")
}
