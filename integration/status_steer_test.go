package integration

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestStatusResumeKnowsWhatPausesASet(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(
		fleet.Set("a", fleet.Worker, 1), fleet.Set("b", fleet.Worker, 1, fleet.Annotation(model.AnnotationBackend, ",")),
		fleet.Set("c", fleet.Worker, 1, fleet.Label(fleet.GroupLabel, "other")),
	)
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	env.StartDaemon(harness.Quick + `adopt: [{selector: app.kubernetes.io/instance=a, group: trino, annotations: {trino-rollout/paused: "true"}}]`).WaitLog("code=paused")
	watch := statusStart(env, "status", "--watch", "a")
	statusSays(env, "status", "a-worker is paused", "Group other")

	statusStart(env, "resume", "c").exits(0, "c-worker is not paused")
	statusStart(env, "resume", "--all").exits(1, "a-worker resumed, overriding the pause in the daemon's config", "b-worker stays paused, since one of its annotations is wrong", "c-worker is not paused")
	env.WaitRolledOut()
	statusStart(env, "pause", "--group", "other").exits(0, "c-worker paused")
	statusStart(env, "pause", "--group", "typo").exits(1, "no set has the label rollout-group=typo")
	statusStart(env, "restart", "c", "a", "--dry-run").exits(0, "would have these pods restarted: c-worker-0; it is paused", "restarted: a-worker-0")
	env.WantStill("a-worker-0")

	binary, err := daemon.Binary()
	env.Must(err)
	statusSpawn(env, exec.Command(binary, "__complete", "-n", env.Namespace, "pause", "a", "")).exits(0, "a-worker b b-worker c c-worker :4")
	statusSpawn(env, exec.Command(binary, "__complete", "wait", "-n", env.Namespace, "--group", "")).exits(0, "other trino :4")
	statusStart(env, "status", "--watch", "typo").exits(1, `no cluster "typo"`)
	// script gives it a terminal, on which the bare command prints help.
	terminal := exec.Command("script", "--quiet", "--command", fmt.Sprintf("stty cols 100 rows 40; '%s' && exec '%[1]s' -n %s status -w", binary, env.Namespace), os.DevNull)
	terminal.Env = []string{"TERM=xterm", "PATH=" + os.Getenv("PATH")}
	statusSpawn(env, terminal).waitsFor("Flags of the daemon", "\x1b[H\x1b[JGroup other is \x1b[33mDONE\x1b[0m, up to date, but 1 of 1 cluster paused")
	watch.waitsFor("Group trino is DONE")
	env.Must(watch.cmd.Process.Signal(syscall.SIGINT))
	watch.exits(0)
}

func TestStatusResumeWaitsForTheDaemonToSeeTheSet(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 1))
	proxy := env.Proxy()
	d := env.NewDaemon(daemon.Options{API: proxy.Config, Config: harness.Quick})
	d.Run()
	statusReaches(env, d, "")

	proxy.Lag("statefulsets", 500*time.Millisecond)
	env.Change("a-worker", fleet.Annotation(model.AnnotationBackend, ","))
	statusStart(env, "resume", "a").exits(1, "a-worker stays paused, since one of its annotations is wrong")
}

func TestStatusPlanJustAfterRestart(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 4, fleet.Annotation(model.AnnotationMaxUnavailable, "3")), fleet.Set("b", fleet.Worker, 1))
	env.Must(env.Fleet.Budget(env.Ctx, "workers", 2, map[string]string{fleet.ClusterLabel: "a"}))
	proxy := env.Proxy()
	d := env.NewDaemon(daemon.Options{API: proxy.Config, Config: harness.Quick + "defaults: {paused: true}"})
	d.Run()
	statusReaches(env, d, "")

	proxy.Lag("pods", 2*time.Second)
	statusStart(env, "restart", "a").exits(0, "4 of its 4 pods labelled")
	statusStart(env, "plan").exits(0, "4 restarts to come", "a-worker-0 (4) 2 ")
	proxy.Lag("pods", 0)

	statusStart(env, "resume", "a").exits(0)
	statusStart(env, "wait").exits(0)
	if most := env.History().MostPodsDown(); most != 2 {
		t.Errorf("%d pods went at once, and the plan said 2", most)
	}
}

func TestStatusOfAPauseInMidTurn(t *testing.T) {
	s := turnSite(t)
	release := s.Inject("a-worker-1", kubelet.StuckTerminating)
	turnUpgrade(s, "a")
	d := s.StartDaemon(s.Config(site.Settings{}))
	s.WaitDeleted("a-worker-1")
	statusStart(s.Env, "pause", "--all").exits(0)
	statusSays(s.Env, "status", "paused")
	release()
	s.WaitStep("a", model.StepVerify)
	s.Must(d.WriteConfig(s.Config(site.Settings{Group: "progressDeadline: 1s"})))
	d.WaitLog("config reloaded")
	s.WantStill("a-worker-1")
	statusStart(s.Env, "status").exits(0, "Group trino is PAUSED", "leaves cluster a half restarted", "Run `trino-rollout resume cluster:"+s.Namespace+"/a -n "+s.Namespace+"`")
	if lines := d.Lines(turnCode(model.CodeStalled)); len(lines) > 0 {
		t.Errorf("it was called a stall: %q", lines)
	}

	s.Must(d.WriteConfig(s.Config(site.Settings{})))
	s.WaitFor("the usual deadline", func() bool { return len(d.Lines("config reloaded")) == 2 })
	statusStart(s.Env, "resume", "--all").exits(0)
	statusStart(s.Env, "wait").exits(0)
	s.WantOrder(turnOrder("a")...)
}
