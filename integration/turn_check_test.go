package integration

import (
	"net/http"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestTurnFailedProbeStaysOutUntilTheTemplateIsCorrected(t *testing.T) {
	s := turnSite(t)
	turnUpgrade(s, "a", "b")
	s.Change("a-worker", site.ProbeError("No nodes available to run query"))
	d := s.StartDaemon(s.Config(site.Settings{}))
	d.WaitLog(turnCode(model.CodeProbeFailed), "No nodes available to run query")
	s.WantStill(turnOrder("a")...)
	s.WantSwitches("deactivate a")

	s.Change("a-worker", site.ProbeError(""))
	s.WaitDone()
	s.WantOrder(append(append(turnOrder("a"), "a-worker-1", "a-worker-0"), turnOrder("b")...)...)
	s.WantSwitches(turnSwitches("a", "b")...)
}

func TestTurnCrashingCoordinatorIsMendedByTheNextTemplate(t *testing.T) {
	s := turnSite(t)
	s.Change("a-coordinator", fleet.Image(fleet.BrokenImage))
	s.StartDaemon(s.Config(site.Settings{Top: "repairAfter: 3s"}))
	s.WaitDeleted("a-coordinator-0")
	s.WantStill("a-coordinator-0")
	s.WantSwitches("deactivate a")

	s.Change("a-coordinator", fleet.Image(fleet.OldImage))
	s.WaitDone()
	s.WantOrder("a-coordinator-0", "a-coordinator-0")
	s.WantSwitches(turnSwitches("a")...)
}

func TestTurnInactiveWorkersKeepTheClusterOut(t *testing.T) {
	s := turnSite(t)
	turnUpgrade(s, "b")
	_, endQuery := turnHeldInDrain(s, site.Settings{})
	s.Script("a", site.Uncounted)
	endQuery()
	s.WaitStep("a", model.StepVerify)
	s.WaitRolledOut("a-coordinator", "a-worker")
	s.WantStill(turnOrder("a")...)

	// One worker of two runs the probe, and is still short of minWorkers.
	s.Script("a", func(script *coordinator.Script) {
		site.Uncounted(&coordinator.Script{Workers: script.Workers[:min(1, len(script.Workers))]})
	})
	s.WantStill(turnOrder("a")...)
	s.WantSwitches("deactivate a")

	s.Script("a", nil)
	s.WaitDone()
}

func TestTurnOfAnotherClusterBeginsOnceTheFailedOneIsSetAside(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(2, "a", "b", "c")
	s.Change("a-coordinator", fleet.PodAnnotation("config", "2"), site.ProbeError("Catalog 'hive' not found"))
	s.ChangeClusters(fleet.Image("trino:other"), "b")
	d := s.StartDaemon(s.Config(site.Settings{Group: "progressDeadline: 10s, onBadRelease: isolate"}))
	d.WaitLog(turnCode(model.CodeProbeFailed))
	s.WaitFor("b to leave", func() bool { return len(s.Gateway.Switches()) > 1 })
	if len(d.Lines(turnCode(model.CodeStalled))) == 0 {
		t.Error("b left before a was set aside")
	}
	s.WaitRolledOut()
	s.WaitRouted("b")
	s.WantSwitches("deactivate a", "deactivate b", "activate b")
}

func TestTurnNeverTakesAnUnreadableCoordinatorForIdle(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*coordinator.Script){
		"failing":              func(script *coordinator.Script) { script.Status = http.StatusServiceUnavailable },
		"nonsense":             func(script *coordinator.Script) { script.Nonsense = "null" },
		"hiding users queries": func(script *coordinator.Script) { script.HideOthers = true },
	} {
		t.Run(name, func(t *testing.T) {
			s := turnSite(t)
			d, endQuery := turnHeldInDrain(s, site.Settings{})
			s.Script("a", fault)
			d.WaitLog(turnCode(model.CodeTrinoUnknown))
			s.WantStill()

			s.Script("a", nil)
			endQuery()
			s.WaitDone()
		})
	}
}

func TestTurnThatCouldNotFinishNeverStarts(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		code model.Code
		// block returns what ends the blockage.
		block func(s *site.Site) func()
	}{
		"its coordinator is paused": {model.CodePaused, func(s *site.Site) func() {
			s.Change("a-coordinator", fleet.Annotation("trino-rollout/paused", "true"))
			return func() { s.Change("a-coordinator", fleet.Annotation("trino-rollout/paused", "")) }
		}},
		"its coordinator waits for an unknown set": {model.CodeAfterUnknown, func(s *site.Site) func() {
			s.Change("a-coordinator", fleet.Annotation("trino-rollout/after", "typo"))
			return func() { s.Change("a-coordinator", fleet.Annotation("trino-rollout/after", "")) }
		}},
		"a budget keeps its coordinator": {model.CodeBudget, func(s *site.Site) func() {
			s.Must(s.Fleet.Budget(s.Ctx, "coordinators", 2, map[string]string{fleet.RoleLabel: fleet.Coordinator}))
			return func() {
				_, err := s.Kubectl("delete", "poddisruptionbudget", "coordinators")
				s.Must(err)
			}
		}},
		"the other cluster lacks a worker": {model.CodeOtherSetDown, func(s *site.Site) func() {
			defer s.WaitDown("b-worker-0")
			return s.Inject("b-worker-0", kubelet.Unready)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := turnSite(t)
			unblock := tc.block(s)
			turnUpgrade(s, "a")
			s.StartDaemon(s.Config(site.Settings{})).WaitLog("msg=waiting", turnCode(tc.code))
			s.WantStill()
			s.WantSwitches()

			unblock()
			s.WaitDone()
			s.WantSwitches(turnSwitches("a")...)
		})
	}
}
