package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// site is a drawn fleet whose gateway and coordinators answer at once, with what the test has set.
type site struct {
	*run
	backends []model.Backend
	queries  map[string]model.Queries
	// faults has the error, by cluster and topic, as in "a probe".
	faults    map[string]string
	uncounted map[string]bool
	// lag is how long ago the answers were asked for.
	lag      time.Duration
	switches []string
}

func drawSite(t *testing.T, fleet string) *site {
	s := &site{run: draw(t, fleet), queries: map[string]model.Queries{}, faults: map[string]string{}, uncounted: map[string]bool{}}
	s.Config.Defaults.Trino = config.DefaultTrino()
	s.Config.Defaults.Trino.Rehearse, s.Config.Defaults.Trino.Canary = nil, nil
	s.Config.Defaults.Trino.Gateway = &config.Gateway{Kind: config.TrinoGateway}
	for _, cluster := range s.Snapshot().Clusters {
		s.backends = append(s.backends, model.Backend{Name: cluster.Name, RoutingGroup: "adhoc", Active: true, Routed: true})
	}
	s.readings = s.read
	s.switched = func(change model.Switch) {
		*s.backend(change.Backend) = model.Backend{Name: change.Backend, RoutingGroup: "adhoc", Active: change.Active}
		s.switches = append(s.switches, fmt.Sprint(change.Backend, " ", change.Active))
	}
	return s
}

func (s *site) backend(name string) *model.Backend {
	return &s.backends[slices.IndexFunc(s.backends, func(b model.Backend) bool { return b.Name == name })]
}

func answer[T any](s *site, fault string, value T) model.Reading[T] {
	if err := s.faults[fault]; err != "" {
		return model.Reading[T]{At: s.Now.Add(-s.lag), Err: err}
	}
	return model.Reading[T]{At: s.Now.Add(-s.lag), Value: value}
}

func (s *site) read() model.Readings {
	readings := model.Readings{Gateway: answer(s, "gateway", slices.Clone(s.backends)), Coordinators: map[string]model.Report{}}
	for _, backend := range s.backends {
		name := backend.Name
		var nodes []model.Node
		for _, worker := range s.Pods(picture.Key(name + "-worker")) {
			nodes = append(nodes, model.Node{Host: worker.IP, Active: worker.Ready && !s.uncounted[worker.Name]})
		}
		if pod := s.Pod(name + "-coordinator-0"); pod != nil {
			readings.Coordinators[pod.UID] = model.Report{
				Started: answer(s, name+" started", true), Queries: answer(s, name+" queries", s.queries[name]),
				Workers: answer(s, name+" workers", nodes), Probe: answer(s, name+" probe", struct{}{}),
				Findings: model.Findings{model.TopicCatalogs: {At: s.Now}, model.TopicSample: answer(s, name+" queries", model.Finding{})},
			}
		}
	}
	return readings
}

// apart leaves each cluster alone in its routing group, so that none can leave the gateway.
func (s *site) apart() *site {
	for i := range s.backends {
		s.backends[i].RoutingGroup = s.backends[i].Name
	}
	return s
}

func (s *site) quiet() { s.pass(s.Config.Defaults.Trino.IdleFor) }

func (s *site) told(want string) {
	s.t.Helper()
	if got := strings.Join(s.switches, ", "); got != want {
		s.t.Fatalf("the gateway was told %q, want %q", got, want)
	}
}

func TestATurn(t *testing.T) {
	s := drawSite(t, "a:o/oo b:o/oo")
	s.queries["a"] = model.Queries{Unfinished: 1}
	s.waits(model.CodeBusy, "unfinished queries: 1")
	s.told("a false")
	s.quiet()
	s.queries["a"] = model.Queries{Latest: "first"}
	s.waits(model.CodeBusy, "must last 10s")
	s.quiet()
	s.queries["a"] = model.Queries{Latest: "one that came and went"}
	s.restarts("")
	s.quiet()

	// Ready is enough for a worker now.
	s.uncounted["a-worker-1"] = true
	s.finish("a1, a0, aC")
	s.waits(model.CodeNotCounted, "it counts 1")
	s.faults["a probe"] = "no catalog"
	clear(s.uncounted)
	s.waits(model.CodeProbeFailed, "no catalog")
	s.told("a false")
	clear(s.faults)
	s.waits(model.CodeNotRouted, `"a"`)
	s.told("a false, a true")
	s.backend("a").Routed = true
	s.waits(model.CodeBusy, "cluster b")
}

func TestALostAnswerDoesNotThrowAwayASlowProbe(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.restarts("")
	s.quiet()
	s.faults["a probe"] = "not yet"
	s.finish("aC")
	s.faults = map[string]string{"a workers": "timeout"}
	s.waits(model.CodeNotRouted, "")
}

func TestAWaveWaitsForAnswersNewerThanItself(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.restarts("")
	s.quiet()
	s.pass(time.Second)
	s.lag = time.Second
	s.waits(model.CodeTurn, "confirming")
	s.lag = 0
	s.restarts("a-coordinator-0")
}

func TestATurnThatCouldNotFinishNeverStarts(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*site)
		code   model.Code
	}{
		"the peer is inactive":     {func(s *site) { s.backend("b").Active, s.backend("b").Routed = false, false }, model.CodeLastRouted},
		"the peer is unhealthy":    {func(s *site) { s.backend("b").Routed = false }, model.CodeLastRouted},
		"the peer has no workers":  {func(s *site) { s.uncounted["b-worker-0"] = true }, model.CodeLastRouted},
		"the peer does not answer": {func(s *site) { s.faults["b workers"] = "refused" }, model.CodeLastRouted},
		"the gateway is down":      {func(s *site) { s.faults["gateway"] = "refused" }, model.CodeGatewayUnknown},
		"an unknown backend":       {func(s *site) { s.annotate("a-worker", model.AnnotationBackend, "typo") }, model.CodeBackendUnknown},
		"a hidden view of queries": {func(s *site) { s.faults["a queries"] = "forbidden" }, model.CodeTrinoUnknown},
		"a paused coordinator":     {func(s *site) { s.annotate("a-coordinator", model.AnnotationPaused, "true") }, model.CodePaused},
		"a budget":                 {func(s *site) { s.Budget("all", model.LabelComponent+"=coordinator", "min=2") }, model.CodeBudget},
	} {
		t.Run(name, func(t *testing.T) {
			s := drawSite(t, "a:o/o b:N/N")
			tc.change(s)
			s.waits(tc.code, "")
			s.told("")
		})
	}
}

func TestAClusterThatHidesItsQueriesGivesWay(t *testing.T) {
	s := drawSite(t, "a:o/o b:o/o")
	s.faults["a queries"] = "forbidden"
	s.restarts("")
	s.told("b false")
}

func TestAClusterGoesBackUnharmed(t *testing.T) {
	for name, change := range map[string]func(*site){
		"the template is reverted": func(s *site) { s.Retemplate("a-coordinator", "old") },
		"it is paused":             func(s *site) { s.annotate("a-coordinator", model.AnnotationPaused, "true") },
		"its peer is lost":         func(s *site) { s.backend("b").Routed = false },
	} {
		t.Run(name, func(t *testing.T) {
			s := drawSite(t, "a:o/N b:N/N")
			s.restarts("")
			change(s)
			s.quiet()
			s.restarts("")
			s.told("a false, a true")
		})
	}
}

func TestAClusterThatSomebodyElseTookOutIsNotPutBack(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.backend("a").Active, s.backend("a").Routed = false, false
	s.restarts("")
	s.quiet()
	s.finish("aC")
	s.waits("", "")
	s.told("")
}

func TestAReactivatedBackendIsDrainedAfresh(t *testing.T) {
	s := drawSite(t, "a:o/o b:N/N")
	s.restarts("")
	s.quiet()
	s.restarts("a-worker-0")
	s.Put("a-worker-0", 'N')
	s.backend("a").Active = true
	s.waits(model.CodeBusy, "must last")
	s.told("a false, a false")
}

func TestIdleTimeout(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.queries["a"] = model.Queries{Unfinished: 1}
	s.restarts("")
	s.pass(s.Config.Defaults.Trino.IdleTimeout)
	s.waits(model.CodeBusy, "")
	s.warns(model.CodeIdleTimeout, "goes on waiting")
	s.Config.Defaults.Trino.ProceedOnIdleTimeout = true
	s.restarts("a-coordinator-0")
}

func TestWorkersInServiceWaitToBeCounted(t *testing.T) {
	s := drawSite(t, "a:N/ooo b:N/N").apart()
	s.annotate("a-worker", model.AnnotationMaxUnavailable, "100%")
	s.restarts("a-worker-2 a-worker-1")
	s.uncounted["a-worker-2"], s.uncounted["a-worker-1"] = true, true
	s.Put("a-worker-2", 'N')
	s.Put("a-worker-1", 'N')
	s.waits(model.CodeRestarting, "to be counted by its coordinator")
	clear(s.uncounted)
	s.finish("a0")
	s.told("")
}

func TestAParkedTurnIsReportedAndHoldsUpNobody(t *testing.T) {
	s := drawSite(t, "a:o/N b:o/N c:N/N")
	s.restarts("")
	s.Remove("a-coordinator")
	s.Remove("a-worker")
	s.waits(model.CodeBusy, "cluster b")
	s.warns(model.CodeLeftOut, "cluster a")
	s.told("a false, b false")
}

func TestRemovingTrinoInMidTurnRestartsNoBusyClusterAndNotItsLastPeer(t *testing.T) {
	s := drawSite(t, "a:o/o b:o/N")
	s.queries["a"] = model.Queries{Unfinished: 1}
	s.restarts("")
	s.Config.Defaults.Trino = nil
	s.waits(model.CodeLeftOut, "no longer configured")
}

func TestACoordinatorsEviction(t *testing.T) {
	s := drawSite(t, "a:N/N b:N/N")
	s.evicts("a-coordinator-0", model.CodeTurn)
	s.waits(model.CodeBusy, "cluster a")
	s.pass(time.Second)
	s.restarts("")
	if got := s.evict("a-coordinator-0").Reason; !strings.Contains(got.Detail, "to be idle") {
		t.Fatalf("the drain is told %q", got)
	}
	s.quiet()
	s.waits(model.CodeTurn, "to be retried")

	// The word of a leader that has fallen silent runs out.
	s.pass(15 * time.Second)
	s.evicts("a-coordinator-0", model.CodeTurn)
	s.restarts("")
	s.evicts("a-coordinator-0", "")
	s.waits(model.CodeRestarting, "a-coordinator-0")
	s.Put("a-coordinator-0", 'N')
	s.restarts("")
	s.told("a false, a true")
}

func TestOnlyALiveReadShowsThatACoordinatorRunsNoQuery(t *testing.T) {
	s := drawSite(t, "a:o/o b:N/N")
	s.restarts("")
	s.Put("a-coordinator-0", 'X')
	s.faults["a started"] = "connection refused"
	s.pass(s.Config.RepairAfter)
	snap := s.Snapshot()
	snap.Readings, snap.Fresh = s.read(), map[model.Key]bool{}
	if got := plan.Next(snap, s.seen).Reason; !strings.Contains(got.String(), "really down") {
		t.Errorf("waits for %q, want a live read", got)
	}
}

func TestACoordinatorWithNoWorkerSetMustPassItsProbe(t *testing.T) {
	s := drawSite(t, "a:L/ b:N/N")
	s.restarts("")
	s.quiet()
	s.faults["a probe"] = "no catalog"
	s.finish("aC")
	s.waits(model.CodeProbeFailed, "no catalog")
	s.told("a false")
}
