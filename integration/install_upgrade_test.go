//go:build release

package integration

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

const (
	// firstCommit has turns, and knows neither Deployments nor releases.
	firstCommit    = "f11f265156a388aa30f490a8945056a5a4063ecb"
	releasedCommit = "1465b72f760b95942ab78f675a92351b16af78e3"
)

// upgradeBuild returns the directory of a commit's files, with its binary trino-rollout.
func upgradeBuild(t testing.TB, commit string) string {
	t.Helper()
	root, err := tools.Root()
	if err != nil {
		t.Fatal(err)
	}
	dir, err := tools.Cached("daemon", []string{commit}, func(dir string) error {
		for _, cmd := range []*exec.Cmd{
			exec.Command("git", "-C", root, "archive", "-o", filepath.Join(dir, "source.tar"), commit),
			exec.Command("tar", "-xf", "source.tar"),
			exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", daemon.Name, "./cmd/trino-rollout"),
		} {
			cmd.Dir = dir
			if err := tools.Run(cmd); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// upgradeOrigin is an install from which users come.
type upgradeOrigin struct {
	name, commit string
	deployments  bool
	// group has settings that both daemons get.
	group string
}

var (
	upgradeFromFirst    = upgradeOrigin{name: "f11f265", commit: firstCommit}
	upgradeFromReleased = []upgradeOrigin{
		{name: "1465b72 with StatefulSets", commit: releasedCommit},
		{name: "1465b72 with Deployments", commit: releasedCommit, deployments: true},
		{name: "1465b72 with kept ConfigMaps", commit: releasedCommit, deployments: true, group: "configMaps: keep, "},
	}
)

// upgradeScene is two clusters of two workers under an old daemon, which has the rights and webhooks of the released chart.
type upgradeScene struct {
	*releaseScene
	origin  upgradeOrigin
	chart   applier
	service *daemon.Service
}

func upgradeEach(t *testing.T, origins []upgradeOrigin, settings site.Settings, test func(*upgradeScene)) {
	t.Parallel()
	for _, origin := range origins {
		t.Run(origin.name, func(t *testing.T) {
			t.Parallel()
			s := &upgradeScene{releaseScene: releaseNewScene(t, origin.deployments), origin: origin}
			s.create(2, "a", "b")
			settings := settings
			settings.Group = origin.group + settings.Group
			s.chart = applier{Env: s.Env, tool: "helm", flag: "--server-side=true", port: 443, config: s.config(settings), noWebhooks: origin == upgradeFromFirst}
			s.SkipInstall()
			s.start(upgradeChart(t), filepath.Join(upgradeBuild(t, origin.commit), daemon.Name))
			s.Throughout(func() error { return nil })
			test(s)
			if lines := s.d.Lines(turnCode(model.CodeLedgerUnreadable)); len(lines) > 0 {
				t.Errorf("today's daemon logged %q", lines)
			}
		})
	}
}

func upgradeChart(t testing.TB) string {
	return filepath.Join(upgradeBuild(t, releasedCommit), "charts", daemon.Name)
}

func (s *upgradeScene) start(chart, binary string) {
	s.T.Helper()
	s.chart.apply(chart)
	opts := daemon.Options{Config: s.chart.config, Binary: binary}
	address, err := process.FreeAddress()
	s.Must(err)
	if !s.chart.noWebhooks {
		opts.Flags = []string{"-webhook.listen-address=" + address, "-kubernetes.deployments"}
		if s.service == nil {
			s.service = s.chart.expose()
		}
		s.service.Route(address)
	}
	s.d = s.NewDaemon(opts)
	s.d.Run()
	s.d.WaitLog("msg=leading")
	if !s.chart.noWebhooks {
		s.Eventually(s.WebhooksAnswer)
	}
}

// upgrade stops the old daemon, lets something happen while none runs, and installs today's.
func (s *upgradeScene) upgrade(meanwhile ...func()) {
	s.T.Helper()
	s.d.Stop()
	for _, happen := range meanwhile {
		happen()
	}
	s.chart.noWebhooks = false
	s.start("../charts/trino-rollout", "")
}

// staysHeld wants today's daemon to restart nothing, and to give b's new pods the good release.
func (s *upgradeScene) staysHeld() {
	s.T.Helper()
	s.d.WaitLog("cluster=b", turnCode(model.CodeHeld))
	s.WantStill()
	s.getsNewWorkers("b")
	s.waitCode("b", model.CodeHeld)
	s.ResetHistory()
}

func (s *upgradeScene) finishesWithAFix() {
	s.T.Helper()
	s.ResetHistory()
	s.sync(fleet.Variable("HEAP", "9g"))
	s.finishes(s.goodBut("8g", "9g"))
	s.wantRestarts(map[string]int{"a": 3, "b": 1 + len(s.pods("b", fleet.Worker))})
}

func TestUpgradeAtEachStepOfATurn(t *testing.T) {
	t.Parallel()
	// Each holds a's turn at its step, until the function that it returns is called.
	for step, hold := range map[model.Step]func(*upgradeScene) func(){
		model.StepDrain: func(s *upgradeScene) func() {
			// With a user each cluster gets the default canary, which the first daemon's config has no key to switch off.
			s.Timeout = 4 * time.Minute
			return s.BeginQuery("a")
		},
		model.StepRestart: func(s *upgradeScene) func() {
			return s.Inject(s.pods("a", fleet.Coordinator)[0], kubelet.StuckTerminating)
		},
		model.StepVerify: func(s *upgradeScene) func() {
			s.Script("a", func(script *coordinator.Script) {
				if strings.HasSuffix(script.Version, "new") {
					site.Uncounted(script)
				}
			})
			return func() { s.Script("a", nil) }
		},
		model.StepRouted: func(s *upgradeScene) func() {
			s.Gateway.SetHealthRule(func(backend gateway.Backend) bool { return backend.Name != "a" || len(s.Gateway.Switches()) == 0 })
			return func() { s.Gateway.SetHealthRule(nil) }
		},
	} {
		t.Run(string(step), func(t *testing.T) {
			upgradeEach(t, append([]upgradeOrigin{upgradeFromFirst}, upgradeFromReleased...), site.Settings{}, func(s *upgradeScene) {
				letGo := hold(s)
				s.sync(fleet.Image(fleet.NewImage))
				if s.WaitStep("a", step); step == model.StepRestart {
					s.WaitFor("a's coordinator to be deleted", func() bool { return len(s.Recorder.History().Deletions) == 3 })
				}
				s.upgrade(letGo)
				s.finishes(s.goodBut(fleet.OldImage, fleet.NewImage))
				s.wantRestarts(map[string]int{"a": 3, "b": 3})
				s.WantSwitches(turnSwitches("a", "b")...)
			})
		})
	}
}

func TestUpgradeInMidCanaryKeepsItsEndAndTheWayBack(t *testing.T) {
	upgradeEach(t, upgradeFromReleased, site.Settings{Trino: "canary: {for: 1h}"}, func(s *upgradeScene) {
		waiting := s.Keep("b", s.good)
		s.sync(fleet.Image(fleet.NewImage))
		before := s.waitStatus("a", "be in its canary", func(c status.Cluster) bool { return !c.Verdict.Until.IsZero() }).Verdict
		s.WaitNoTurn()
		s.upgrade()
		s.Throughout(waiting)
		if after := s.waitVerdict("a", model.VerdictCanary); !after.Until.Equal(before.Until) {
			s.T.Errorf("the canary was %+v, and is %+v", before, after)
		}
		s.wantRestarts(map[string]int{"a": 3})
		s.WantSwitches(turnSwitches("a")...)

		statusStart(s.Env, "abort", "a").exits(0)
		s.waitUndone("a", status.Verdict{}, waiting)
		s.waitCode("b", model.CodeHeld, waiting)
		s.wantRestarts(map[string]int{"a": 6})
	})
}

func TestUpgradeOfAHeldFleet(t *testing.T) {
	upgradeEach(t, upgradeFromReleased, site.Settings{Group: "onBadRelease: hold"}, func(s *upgradeScene) {
		held := s.Keep("b", s.good)
		s.sync(fleet.Variable("TUNING", site.FailsQueries))
		s.waitVerdict("a", model.VerdictBad, held)
		s.ResetHistory()
		s.upgrade()
		s.staysHeld()
		s.waitVerdict("a", model.VerdictBad)
		s.WantSwitches("deactivate a")

		statusStart(s.Env, "undo", "a").exits(0)
		s.waitUndone("a", status.Verdict{}, held)
		s.wantRestarts(map[string]int{"a": 3})
		s.finishesWithAFix()
	})
}

func TestUpgradeOfAnUndoneFleet(t *testing.T) {
	upgradeEach(t, upgradeFromReleased, site.Settings{Group: "onBadRelease: undo"}, func(s *upgradeScene) {
		s.undoesBeforeTheUpgrade("a", "b")
		s.staysHeld()
		s.staysUndone("a", "b")
		s.finishesWithAFix()
	})
}

// No other cluster has the bad release waiting, so nothing but the record of the undo keeps it away.
func TestUpgradeOfOneUndoneCluster(t *testing.T) {
	upgradeEach(t, upgradeFromReleased[:2], site.Settings{Group: "onBadRelease: undo"}, func(s *upgradeScene) {
		s.undoesBeforeTheUpgrade("a")
		s.WantStill()
		s.staysUndone("a")
	})
}

func (s *upgradeScene) undoesBeforeTheUpgrade(changed ...string) {
	s.T.Helper()
	s.ChangeClusters(fleet.Variable("TUNING", site.FailsQueries), changed...)
	s.waitUndone("a", status.Verdict{})
	s.WaitNoTurn()
	s.ResetHistory()
	s.upgrade()
}

// staysUndone syncs the bad release again: 1465b72 undid a StatefulSet by writing its template, which its owner puts right.
func (s *upgradeScene) staysUndone(changed ...string) {
	s.T.Helper()
	undone := s.Keep("a", s.good)
	s.ChangeClusters(fleet.Variable("TUNING", site.FailsQueries), changed...)
	s.WantStillThrough(releaseRepairAfter)
	s.replace("a", fleet.Worker, s.DeletePod)
	s.waitVerdict("a", model.VerdictUndone, undone)
	statusStart(s.Env, "wait").exits(3)
	s.WantSwitches(turnSwitches("a")...)
}

// f11f265 left a cluster that failed its probe out of the gateway, and kept no record of what it had run before.
func TestUpgradeOfATurnThatFailsItsProbe(t *testing.T) {
	upgradeEach(t, []upgradeOrigin{upgradeFromFirst}, site.Settings{}, func(s *upgradeScene) {
		s.sync(fleet.Variable("TUNING", site.FailsQueries))
		s.d.WaitLog(turnCode(model.CodeProbeFailed))
		s.ResetHistory()
		s.upgrade()
		s.waitVerdict("a", model.VerdictBad)
		s.staysHeld()
		s.WantSwitches("deactivate a")
		s.finishesWithAFix()
	})
}
