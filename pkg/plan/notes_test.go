package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// wait lets time pass as the loop would, with a gateway that routes to whatever is active.
func (s *site) wait(d time.Duration) {
	s.t.Helper()
	for end := s.Now.Add(d); s.Now.Before(end); s.pass(time.Second) {
		s.restarts("")
		for i := range s.backends {
			s.backends[i].Routed = s.backends[i].Active
		}
	}
}

func TestASlowEvictorGetsThrough(t *testing.T) {
	for every, want := range map[time.Duration]struct {
		refusals int
		switches string
	}{
		35 * time.Second: {1, "a false"},
		time.Minute:      {1, "a false"},
		2 * time.Minute:  {2, "a false, a true, a false"},
		9 * time.Minute:  {2, "a false, a true, a false"},
	} {
		t.Run(every.String(), func(t *testing.T) {
			s := drawSite(t, "a:N/N b:N/N")
			for range want.refusals {
				s.evicts("a-coordinator-0", model.CodeTurn)
				s.wait(every)
			}
			s.evicts("a-coordinator-0", "")
			s.told(want.switches)
		})
	}
}

func TestAnEvictorThatCameBackLongAfterIsANewOne(t *testing.T) {
	s := drawSite(t, "a:N/N b:N/N")
	s.evicts("a-coordinator-0", model.CodeTurn)
	s.wait(15 * time.Minute)
	s.evicts("a-coordinator-0", model.CodeTurn)
	s.wait(70 * time.Second)
	s.told("a false, a true, a false, a true")
}

func TestACoordinatorIsEvictedThroughAReplicaWhoseClockDiffers(t *testing.T) {
	for _, skew := range []time.Duration{-19 * time.Second, 19 * time.Second} {
		s := drawSite(t, "a:N/N b:N/N")
		evicts := func(want model.Code) {
			t.Helper()
			s.pass(skew)
			s.evicts("a-coordinator-0", want)
			s.pass(-skew)
		}
		evicts(model.CodeTurn)
		s.wait(15 * time.Second)
		evicts("")
	}
}
