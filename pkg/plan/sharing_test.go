package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// sharer is a site whose gateway also has the backend x of another group.
type sharer struct {
	*site
	lock  model.Lock
	sites []model.Site
}

func drawSharer(t *testing.T, fleet string) *sharer {
	s := &sharer{site: drawSite(t, fleet), lock: model.Lock{Used: true}}
	s.backends = append(s.backends, model.Backend{Name: "x", RoutingGroup: "adhoc", Active: true, Routed: true})
	s.readings = func() model.Readings {
		readings := s.read()
		readings.Lock, readings.Sites = s.lock, s.sites
		return readings
	}
	return s
}

func (s *sharer) hold() { s.lock = model.Lock{Used: true, Since: s.Now, Until: s.Now.Add(time.Minute)} }

func (s *sharer) loseSite() {
	s.sites = []model.Site{{Name: "west", Unknown: model.Because(model.CodeSiteUnknown, "site west is unknown").With("no answer")}}
}

func (s *sharer) wishes(want model.LockWish) {
	s.t.Helper()
	if s.plan.Lock != want {
		s.t.Fatalf("it wishes %+v of the lock, want %+v", s.plan.Lock, want)
	}
}

func TestAClusterLeavesOnlyOnBackendsReadUnderTheLock(t *testing.T) {
	s := drawSharer(t, "a:o/N")
	s.lock.Ahead = "group etl"
	s.waits(model.CodeLockQueued, "group etl is ahead")
	s.wishes(model.LockWish{Queue: true, Take: true})

	s.hold()
	s.lag = time.Second
	s.waits(model.CodeLockQueued, "")
	s.pass(time.Minute)
	s.waits(model.CodeLockQueued, "")
	s.told("")

	s.hold()
	s.lag = 0
	s.waits(model.CodeBusy, "")
	s.told("a false")
	s.wishes(model.LockWish{})
}

func TestTheLastRoutedClusterKeepsItsPlaceButNotTheLock(t *testing.T) {
	s := drawSharer(t, "a:o/N")
	s.hold()
	s.backend("x").Routed = false
	s.waits(model.CodeLastRouted, "")
	s.wishes(model.LockWish{Queue: true, Blocked: s.Now})
}

func TestABackendThatWasPutBackLeavesAgainOnlyUnderTheLock(t *testing.T) {
	s := drawSharer(t, "a:o/N")
	s.hold()
	s.waits(model.CodeBusy, "")
	s.lock = model.Lock{Used: true}
	s.backend("a").Active = true
	s.waits(model.CodeLockQueued, "")
	s.told("a false")

	s.backend("a").Routed = true
	s.lock.Err = "no answer"
	s.waits(model.CodeLockUnknown, "no answer")
	if len(s.plan.Ledger.Turns) > 0 || s.plan.Ledger.Reserved != (model.Key{}) {
		t.Errorf("a lock that is lost holds up evictions: %+v", s.plan.Ledger)
	}
}

func TestALostSiteHoldsTheNextTurnAndNothingElse(t *testing.T) {
	s := drawSharer(t, "a:o/N b:o/N")
	s.hold()
	s.waits(model.CodeBusy, "cluster a")
	s.loseSite()
	s.lock = model.Lock{Used: true, Err: "no answer"}
	s.quiet()
	s.finish("aC")
	s.told("a false, a true")
	s.backend("a").Routed = true
	s.hold()
	s.waits(model.CodeSiteUnknown, "cluster b cannot start its turn: site west is unknown (no answer)")
	s.wishes(model.LockWish{})
	if s.plan.Ledger.Reserved != (model.Key{}) {
		t.Errorf("room is kept for %s, which evictions need", s.plan.Ledger.Reserved)
	}

	s = drawSharer(t, "a:N/LL")
	s.loseSite()
	s.restarts("a-worker-1")
}

func TestLeaveLastTakesALoneClusterOutOfTrinoLB(t *testing.T) {
	s := drawSite(t, "a:o/o")
	s.Config.Defaults.Trino.Gateway = &config.Gateway{Kind: config.TrinoLB, LeaveLast: true}
	s.waits(model.CodeBusy, "")
	s.told("a false")
	for _, warning := range s.plan.Warnings {
		if warning.Code == model.CodeExposed {
			t.Errorf("it warns: %s", warning.Text)
		}
	}
	s.quiet()
	s.finish("a0, aC")
	s.told("a false, a true")
}

func TestLeaveLastStillKeepsMinAvailableClusters(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.Config.Defaults.Trino.Gateway = &config.Gateway{Kind: config.TrinoLB, LeaveLast: true}
	s.backend("b").Routed = false
	s.waits(model.CodeMinAvailable, "cluster b")
	s.told("")
}
