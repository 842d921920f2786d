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

// growing is the pauses of Stackable's restarter, and then of a caller that goes on doubling them.
var growing = []time.Duration{9 * time.Second, 10 * time.Second, 30 * time.Second, 42 * time.Second, 116 * time.Second, 4 * time.Minute, 8 * time.Minute, 1000 * time.Second}

func TestAnEvictorWhosePausesGrowKeepsItsTurn(t *testing.T) {
	for busyFor := range growing {
		s := drawSite(t, "a:N/N b:N/N")
		s.busy("a")
		for i, pause := range growing[:busyFor+1] {
			s.evicts("a-coordinator-0", model.CodeTurn)
			if i == busyFor {
				clear(s.queries)
			}
			s.seen = nil // Each pause has a new leader.
			s.wait(max(pause, 15*time.Second))
		}
		s.evicts("a-coordinator-0", "")
		s.told("a false")
	}
}

func TestAnEvictorWhosePausesGrowReachesMaxWaitOnTime(t *testing.T) {
	for _, pod := range []string{"a-coordinator-0", "a-worker-0"} {
		s := drawSite(t, "a:N/NNX b:N/N")
		s.Config.Defaults.ProgressDeadline, s.Config.Defaults.Evictions.MaxWait = time.Hour, 7*time.Minute
		s.busy("a")
		for _, pause := range growing[:6] {
			if s.evict(pod).Reason.None() {
				t.Fatalf("%s was let go before maxWait", pod)
			}
			s.wait(pause)
		}
		if verdict := s.evict(pod); !verdict.Reason.None() || verdict.Overdue.None() {
			t.Errorf("after 7m27s, %s gets %+v", pod, verdict)
		}
	}
}

func TestAnEvictorThatCameBackLongAfterIsANewOne(t *testing.T) {
	s := drawSite(t, "a:N/N b:N/N")
	s.Config.Defaults.Evictions.MaxWait = 10 * time.Minute
	s.evicts("a-coordinator-0", model.CodeTurn)
	s.wait(15 * time.Minute)
	s.evicts("a-coordinator-0", model.CodeTurn)
	s.wait(21 * time.Minute)
	if left := s.plan.Ledger; len(left.Evictions)+len(left.Lapsed) > 0 {
		t.Fatalf("the ledger keeps %+v", left)
	}
	s.evicts("a-coordinator-0", model.CodeTurn)
	s.wait(70 * time.Second)
	s.told("a false, a true, a false, a true, a false, a true")
}

func TestAQuickEvictorThatGivesUpFreesItsClusterSoon(t *testing.T) {
	s := drawSite(t, "a:N/N b:N/N")
	s.busy("a")
	for range 60 {
		s.evicts("a-coordinator-0", model.CodeTurn)
		s.wait(5 * time.Second)
	}
	s.wait(65 * time.Second)
	s.told("a false, a true")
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
