package integration

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/history"
)

func historyOf(env *harness.Env, args ...string) (rollouts []history.Rollout) {
	env.T.Helper()
	env.Must(json.Unmarshal([]byte(statusStart(env, append([]string{"history", "-ojson"}, args...)...).exits(0).read("stdout")), &rollouts))
	return rollouts
}

func TestHistoryOfTwoTurnsNeedsNoDaemon(t *testing.T) {
	s := turnSite(t)
	statusStart(s.Env, "history").exits(0, "has recorded no such rollout")
	turnUpgrade(s, "a", "b")
	d := s.StartDaemon(s.Config(site.Settings{}))
	s.WaitDone()
	statusStart(s.Env, "wait").exits(0)
	d.Stop()

	t.Log(statusStart(s.Env, "history", "--since", "1d").exits(0, " -> ", "drain ").output())
	all := historyOf(s.Env)
	if len(all) != 2 || all[0].Cluster.Name != "a" || all[1].Group != fleet.Group || all[1].Ended.IsZero() || len(all[1].Images) != 1 || all[1].Images[0].To != fleet.NewImage {
		t.Fatalf("the history is %+v", all)
	}
	var steps []model.Step
	for _, spent := range all[0].Steps {
		steps = append(steps, spent.Step)
	}
	if want := []model.Step{model.StepLeave, model.StepDrain, model.StepRestart, model.StepVerify, model.StepRejoin}; len(steps) < len(want) || !slices.Equal(steps[:len(want)], want) {
		t.Errorf("a has the steps %q", steps)
	}
	for _, args := range [][]string{{"b"}, {"--since", all[0].Ended.Format(time.RFC3339Nano)}} {
		if some := historyOf(s.Env, args...); len(some) != 1 || some[0].Cluster.Name != "b" {
			t.Errorf("%q gives %+v", args, some)
		}
	}
}

func TestHistoryAndThePageLeaveOutTheDaemonsDowntime(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 1))
	finish := env.Inject("a-worker-0", kubelet.NeverReturns)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	began := time.Now()
	d := env.StartDaemon(harness.Quick)
	env.WaitDeleted("a-worker-0")
	d.Kill()
	finish()
	env.WaitRolledOut()
	// A pod's times are whole seconds.
	most := time.Since(began).Seconds() + 1
	env.WaitFor("the downtime to be long enough to show", func() bool { return time.Since(began).Seconds() > most+2 })

	d.Run()
	statusStart(env, "wait").exits(0)
	if recent := statusReaches(env, d, "").Recent; len(recent) != 1 || recent[0].Seconds == 0 || recent[0].Seconds > most {
		t.Errorf("the restarts are %+v, want one of at most %.1f s", recent, most)
	}
	d.Stop()
	if all := historyOf(env); len(all) != 1 || all[0].Result != "good" || all[0].Ended.Sub(all[0].Started).Seconds() > most {
		t.Errorf("the history is %+v, want one rollout of at most %.1f s", all, most)
	}
}
