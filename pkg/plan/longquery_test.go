package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// busy gives clusters a query that began ten minutes ago.
func (s *site) busy(clusters ...string) {
	began, read := s.Now.Add(-10*time.Minute), s.readings
	for _, name := range clusters {
		s.queries[name] = model.Queries{Unfinished: 1}
	}
	s.readings = func() model.Readings {
		readings := read()
		for _, name := range clusters {
			if pod := s.Pod(name + "-coordinator-0"); s.queries[name].Unfinished > 0 {
				report := readings.Coordinators[pod.UID]
				report.Running = []model.Running{{ID: "query_" + name, User: "etl", Since: began}}
				readings.Coordinators[pod.UID] = report
			}
		}
		return readings
	}
}

func (s *site) outwait() { s.pass(s.Config.Defaults.Trino.IdleTimeout) }

func (s *site) nothingIsStalled() {
	s.t.Helper()
	if stalls := s.plan.Ledger.Stalls; len(stalls) > 0 || s.plan.Halted {
		s.t.Fatalf("stalls: %+v; halted: %t", stalls, s.plan.Halted)
	}
}

func TestALongQueryIsNamedAndLetsTheOthersGo(t *testing.T) {
	s := drawSite(t, "a:o/N b:o/N c:o/N d:N/N")
	s.Config.Defaults.MaxStalledClusters = 0
	s.busy("a", "b")
	s.waits(model.CodeBusy, `query_a of user "etl", running for 10m`)
	s.told("a false")
	s.outwait()
	s.waits(model.CodeBusy, "cluster b")
	s.warns(model.CodeIdleTimeout, "cluster a")
	s.outwait()
	s.restarts("")
	s.quiet()
	s.finish("cC")
	s.backend("c").Routed = true
	s.waits(model.CodeBusy, `query_a of user "etl", running for 70m`)
	s.nothingIsStalled()

	clear(s.queries)
	s.restarts("")
	s.quiet()
	s.finish("aC, bC")
	s.told("a false, b false, c false, c true, a true, b true")
}

func TestALongQueryOpensNoGate(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/oo c:N/N")
	s.backend("b").RoutingGroup = "etl"
	s.busy("a")
	s.restarts("")
	s.outwait()
	s.restarts("b-worker-1")
	s.stall("b-worker-1")
	s.restarts("")
	// Its turn ends, since it would move to the image on which b has stalled.
	s.told("a false, a true")
}

func TestACoordinatorThatHidesItsQueriesStalls(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.busy("a")
	s.restarts("")
	s.outwait()
	s.faults["a queries"] = "forbidden"
	s.restarts("")
	s.nothingIsStalled()
	s.pass(s.Config.Defaults.ProgressDeadline)
	s.waits(model.CodeTrinoUnknown, "forbidden")
	s.warns(model.CodeStalled, "step drain")
	clear(s.faults)
	s.waits(model.CodeBusy, "query_a")
	s.nothingIsStalled()
}

func TestAnExpeditedClusterIsNotStalled(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.busy("a")
	s.annotate("a-worker", model.AnnotationExpedite, "2031-01-01T00:00:00Z fail-queries")
	s.restarts("")
	s.outwait()
	s.lag = time.Second
	s.restarts("")
	s.nothingIsStalled()
	s.warns(model.CodeIdleTimeout, "restarts with its queries")
	s.lag = 0
	s.restarts("a-coordinator-0")
}

func TestExpediteFailsNoQueryUnlessToldTo(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.busy("a")
	s.annotate("a-worker", model.AnnotationExpedite, "2031-01-01T00:00:00Z")
	s.restarts("")
	s.outwait()
	s.waits(model.CodeBusy, "query_a")
}

func TestExpediteCanKeepQueries(t *testing.T) {
	s := drawSite(t, "a:o/oo b:N/N")
	s.Config.Defaults.Trino.ProceedOnIdleTimeout = true
	s.busy("a")
	s.restarts("")
	s.outwait()
	s.restarts("a-worker-1")
	s.Put("a-worker-1", 'N')
	s.annotate("a-worker", model.AnnotationExpedite, "2031-01-01T00:00:00Z keep-queries")
	s.restarts("")
	s.outwait()
	s.waits(model.CodeBusy, "query_a")
	clear(s.queries)
	s.restarts("")
	s.quiet()
	s.finish("a0, aC")
}

func TestAClusterWhoseQueryEndsWaitsForTheOneThatWentAhead(t *testing.T) {
	c := drawCourt(t, "a:o/N b:o/o c:N/N")
	c.busy("a")
	c.restarts("")
	c.outwait()
	c.restarts("b-worker-0")
	clear(c.queries)
	c.Put("b-worker-0", 'N')
	c.restarts("b-coordinator-0")
}
