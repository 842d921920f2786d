package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// timingWindow is the setting for a window of two hours that opens this long from now, in a zone far from UTC.
func timingWindow(t *testing.T, from time.Duration) string {
	t.Helper()
	zone, err := time.LoadLocation("Asia/Kathmandu")
	if err != nil {
		t.Fatal(err)
	}
	start := time.Now().Add(from).In(zone)
	return fmt.Sprintf("windows: [{days: [%s], start: %q, end: %q, timeZone: %s}]", start.Format("Mon"), start.Format("15:04"), start.Add(2*time.Hour).Format("15:04"), zone)
}

func timingConfig(group string) string {
	return harness.Quick + "repairAfter: 3s\ndefaults: {" + group + "}\n"
}

func TestSoakLiesBetweenTwoClustersAndOutlivesTheDaemon(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a", "b")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(timingConfig("soak: 10s"))

	statusReaches(env, d, model.CodeSoak, "cluster a is soaking until")
	d.Kill()
	d.Run()
	statusStart(env, "wait").exits(0)
	env.WantOrder("a-worker-0", "a-coordinator-0", "b-worker-0", "b-coordinator-0")
	if deletions := env.History().Deletions; deletions[2].At.Sub(deletions[1].At) < 10*time.Second {
		t.Errorf("b began %s after a's last restart", deletions[2].At.Sub(deletions[1].At))
	}
}

func TestSoakStartsAgainAfterAPodGoesUnready(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(timingConfig("soak: 1h"))
	statusReaches(env, d, model.CodeSoak, "soaking")

	recovered := env.Inject("a-worker-0", kubelet.Unready)
	d.WaitLog("code=soak", "cluster a turned unhealthy during its soak")
	env.Must(d.WriteConfig(timingConfig("soak: 3s")))
	d.WaitLog("config reloaded")
	env.WantStillThrough(4*time.Second, turnOrder("a")...)

	healthy := time.Now()
	recovered()
	env.WaitRolledOut()
	if began := env.History().Deletions[3].At.Sub(healthy); began < 3*time.Second {
		t.Errorf("b began %s after a had recovered", began)
	}
}

func TestAWindowHoldsAReleaseButNoLabelOrEviction(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	d := env.InstallWebhooks(timingConfig(timingWindow(t, 3*time.Hour))).StartDaemon()
	statusReaches(env, d, model.CodeWindow, "waiting for the next window, which opens at", "+05:45")
	env.WantStill()

	env.RequestDeletion("b-worker-0")
	env.WaitRestarted("b-worker-0")
	env.WaitEvicted("b-worker-1")
	env.WaitRestarted("b-worker-1")
	// Its repair would begin the release.
	env.Inject("a-worker-0", kubelet.Unready)
	statusSays(env, "plan", "a-worker-0", "waiting for the next window")
	env.WantStill("b-worker-0", "b-worker-1")

	env.Must(d.WriteConfig(timingConfig(timingWindow(t, -time.Hour))))
	env.WaitRolledOut()
	env.WantOrder("b-worker-0", "b-worker-1", "a-worker-0", "a-worker-1")
}

func TestATurnEndsAfterItsWindowHasClosed(t *testing.T) {
	s := turnSite(t)
	end := s.BeginQuery("a")
	turnUpgrade(s, "a", "b")
	d := s.StartDaemon(s.Config(site.Settings{NoCanary: true, Group: timingWindow(t, -time.Hour)}))
	s.WaitStep("a", model.StepDrain)
	s.Must(d.WriteConfig(s.Config(site.Settings{NoCanary: true, Group: timingWindow(t, 3*time.Hour)})))
	d.WaitLog("config reloaded")

	end()
	statusReaches(s.Env, d, model.CodeWindow)
	s.WantStill(turnOrder("a")...)
	s.WantSwitches(turnSwitches("a")...)
}

func TestAClusterLosingWorkersToAVersionMismatchWaitsForNoWindow(t *testing.T) {
	s := turnSite(t)
	turnUpgrade(s, "a", "b")
	d := s.StartDaemon(s.Config(site.Settings{Top: "repairAfter: 3s", Group: timingWindow(t, 3*time.Hour)}))
	statusReaches(s.Env, d, model.CodeWindow)

	// It comes back on the new version, which its coordinator does not count.
	s.DeletePod("b-worker-1")
	s.WaitRolledOut("b-worker", "b-coordinator")
	s.WaitNoTurn()
	s.WantStill(turnOrder("b")...)
}

func TestExpediteSkipsTheWindowAndTheSoakButNotTheRule(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b", "c")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.Change("a-worker", fleet.Annotation(model.AnnotationExpedite, "2020-01-01T00:00:00Z"))
	d := env.StartDaemon(timingConfig("soak: 1h, " + timingWindow(t, 3*time.Hour)))
	statusReaches(env, d, model.CodeWindow)

	statusStart(env, "expedite", "b-worker", "--for=2h").exits(1, `no cluster in a rollout group is named "b-worker"`)
	statusStart(env, "expedite", "b", "c", "--for=2h").exits(0, "b-worker expedited until")
	statusStart(env, "wait", "b", "c").exits(0)
	statusReaches(env, d, model.CodeSoak)
	env.WantStill(turnOrder("b", "c")...)
	env.WantMostDown(1)

	statusStart(env, "status", "b").exits(0, "expedited until")
	statusStart(env, "expedite", "b", "--for=0").exits(0, "no longer expedited")
	if left, ok := env.Set("b-worker").Annotations[model.AnnotationExpedite]; ok {
		t.Errorf("the annotation is still %s", left)
	}
}

func TestExpediteLiftsTheHoldOnAStalledImage(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	env.Inject("a-worker-0", kubelet.NeverReturns)
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	env.Change("b-worker", fleet.Image(fleet.NewImage))
	env.StartDaemon(stallSoon).WaitLog("code=stalled-image", "cluster=b")

	statusStart(env, "expedite", "b", "--for=1h").exits(0)
	statusStart(env, "wait", "b").exits(0)
	env.WantStill("a-worker-1", "a-worker-0", "b-worker-1", "b-worker-0")
}

func TestExpediteMakesTheIdleTimeoutProceed(t *testing.T) {
	s := turnSite(t)
	d, _ := turnHeldInDrain(s, site.Settings{Trino: "idleTimeout: 3s"})
	d.WaitLog(turnCode(model.CodeIdleTimeout), "goes on waiting")
	s.WantStill()

	statusStart(s.Env, "expedite", "a", "--for=1h", "--keep-queries=false").exits(0)
	statusStart(s.Env, "wait").exits(0)
	s.WantOrder(turnOrder("a")...)
	s.WantHarms("a lost its coordinator while busy")
}
