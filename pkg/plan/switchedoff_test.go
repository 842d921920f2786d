package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// keepSwitchedOff hands each plan what the last has switched off, as the controller does.
func (s *site) keepSwitchedOff() {
	s.readings = func() model.Readings {
		readings := s.read()
		if s.plan != nil {
			readings.OffBackends = s.plan.OffBackends
		}
		return readings
	}
}

func TestATurnThatTheLedgerLosesIsTakenUpAgain(t *testing.T) {
	for name, restarts := range map[string][2]string{"while it drains": {"", "aC"}, "after its restart": {"aC", ""}} {
		t.Run(name, func(t *testing.T) {
			s := drawSite(t, "a:o/N b:o/N")
			s.keepSwitchedOff()
			s.faults["a probe"] = "not yet"
			s.restarts("")
			if restarts[0] != "" {
				s.quiet()
				s.finish(restarts[0])
			}
			s.Store(model.Ledger{})
			s.faults["gateway"] = "down"
			s.waits(model.CodeLedgerLost, `backend "a"`)
			delete(s.faults, "gateway")
			s.restarts("")
			s.quiet()
			s.finish(restarts[1])
			s.waits(model.CodeProbeFailed, "not yet")
			s.told("a false")
			clear(s.faults)
			s.waits(model.CodeNotRouted, "")
			s.told("a false, a true")
			if len(s.plan.OffBackends) > 0 {
				t.Errorf("still off: %v", s.plan.OffBackends)
			}
		})
	}
}

func TestADeactivationThatGotNoAnswerIsWaitedOut(t *testing.T) {
	s := drawSite(t, "a:o/N b:o/N")
	s.keepSwitchedOff()
	s.restarts("")
	s.plan.OffBackends[0].Unanswered = s.Now
	s.quiet()
	s.finish("aC")
	s.backend("a").Routed = true
	s.waits(model.CodeSwitchInDoubt, `backend "a"`)

	s.backend("a").Active, s.backend("a").Routed = false, false
	s.waits(model.CodeNotRouted, "")
	s.told("a false, a true, a true")
	s.backend("a").Routed = true
	s.pass(time.Minute)
	s.waits(model.CodeBusy, "cluster b")

	// Long afterwards it is somebody else's doing.
	s.quiet()
	s.finish("bC")
	s.backend("b").Routed = true
	s.pass(15 * time.Minute)
	s.backend("a").Active, s.backend("a").Routed = false, false
	s.waits("", "")
	s.told("a false, a true, a true, b false, b true")
}
