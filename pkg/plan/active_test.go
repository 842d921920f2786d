package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// atWork has a coordinator call a worker active whatever Kubernetes says of it.
func (s *site) atWork(cluster, worker string) {
	ip := s.Pod(worker).IP
	s.lists(cluster, func(nodes []model.Node) []model.Node {
		for i := range nodes {
			nodes[i].Active = nodes[i].Active || nodes[i].Host == ip
		}
		return nodes
	})
}

func TestAnUnreadyCoordinatorThatStillRunsIsRepairedInATurn(t *testing.T) {
	for _, fleet := range []string{"a:x/N b:N/N", "a:x/N b:x/N"} {
		s := drawSite(t, fleet)
		s.queries["a"] = model.Queries{Unfinished: 1}
		s.waits(model.CodeBusy, "cluster a")
		s.told("a false")
		s.pass(time.Minute)
		s.restarts("")
		clear(s.queries)
		s.restarts("")
		s.quiet()
		s.finish("aC")
		s.told("a false, a true")
	}
}

func TestAnUnreadyCoordinatorThatGetsNoQueriesIsRepairedOnceIdle(t *testing.T) {
	s := drawSite(t, "a:x/N b:X/N")
	s.backend("a").Routed, s.backend("b").Routed = false, false
	s.queries["a"] = model.Queries{Unfinished: 1}
	s.waits(model.CodeBusy, "cluster a")
	clear(s.queries)
	s.restarts("")
	s.quiet()
	s.restarts("a-coordinator-0")
	s.told("")
}

func TestACoordinatorThatDoesNotAnswerIsRepairedAndEvictedAtOnce(t *testing.T) {
	s := drawSite(t, "a:x/N b:X/N")
	s.evicts("b-coordinator-0", model.CodeTurn)
	s.faults["a started"], s.faults["b started"] = "connection refused", "connection refused"
	s.evicts("b-coordinator-0", "")
	s.restarts("a-coordinator-0")
}

func TestACoordinatorThatTurnsUnreadyInMidTurnKeepsItsQueries(t *testing.T) {
	s := drawSite(t, "a:o/o b:N/N")
	s.queries["a"] = model.Queries{Unfinished: 1}
	s.restarts("")
	s.Pod("a-coordinator-0").Ready, s.Set("a-coordinator").ReadyReplicas = false, 0
	s.quiet()
	s.waits(model.CodeBusy, "")
	clear(s.queries)
	s.restarts("")
	s.quiet()
	s.finish("aC a0")
}

func TestAFixReachesANewCoordinatorThatHidesItsQueries(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.restarts("")
	s.quiet()
	s.restarts("a-coordinator-0")
	s.Put("a-coordinator-0", 'X')
	s.faults["a queries"] = "the login was refused"
	s.restarts("")
	s.Retemplate("a-coordinator", "fixed")
	s.restarts("a-coordinator-0")
}

func TestTheOnlyActiveWorkerStaysWhileAnotherRegisters(t *testing.T) {
	s := drawSite(t, "a:N/NL b:N/N")
	s.uncounted["a-worker-0"], s.Pod("a-worker-0").Since = true, s.Now
	s.waits(model.CodeLastActive, "pod a-worker-0 is Ready, and not active")
	s.evicts("a-worker-1", model.CodeLastActive)
	clear(s.uncounted)
	s.evicts("a-worker-1", "")
}

func TestAWorkerThatIsNotActiveGoesFirst(t *testing.T) {
	s := drawSite(t, "a:N/LL b:N/N")
	s.uncounted["a-worker-0"] = true
	s.restarts("a-worker-0")
	clear(s.uncounted)
	s.Put("a-worker-0", 'N')
	s.evicts("a-worker-1", model.CodeMaxUnavailable)
	s.told("")
}

func TestNoWorkerGoesInServiceWhileTheWorkersCannotBeListed(t *testing.T) {
	s := drawSite(t, "a:N/oo b:N/N").apart()
	s.says("a-worker-0", model.Identity{})
	s.says("a-worker-1", model.Identity{})
	s.faults["a workers"] = "timeout"
	s.waits(model.CodeTrinoUnknown, "timeout")
	s.pass(time.Hour)
	s.evicts("a-worker-0", model.CodeTrinoUnknown)
	s.restarts("")
}

func TestAFixReachesWorkersThatBrokeTheirOwnList(t *testing.T) {
	s := drawSite(t, "a:N/oo b:N/N").apart()
	s.restarts("a-worker-1")
	s.Put("a-worker-1", 'N')
	s.says("a-worker-0", model.Identity{})
	s.says("a-worker-1", model.Identity{})
	s.faults["a workers"] = "a remote task failed"
	s.Retemplate("a-worker", "fixed")
	for range 2 {
		s.restarts("")
		s.pass(time.Minute)
	}
	s.restarts("a-worker-1")
}

func TestAnUnreadyWorkerThatAloneDoesTheWorkIsRepairedInATurn(t *testing.T) {
	s := drawSite(t, "a:N/x b:N/N")
	s.atWork("a", "a-worker-0")
	s.evicts("a-worker-0", model.CodeTurn)
	s.waits(model.CodeBusy, "cluster a")
	s.quiet()
	s.finish("a0")
	s.told("a false, a true")
}

func TestUnreadyWorkersAtWorkAreNotAllRepairedAtOnce(t *testing.T) {
	s := drawSite(t, "a:N/xx b:N/N").apart()
	s.annotate("a-worker", model.AnnotationMaxUnavailable, "2")
	s.atWork("a", "a-worker-0")
	s.atWork("a", "a-worker-1")
	s.finish("a1, a0")
	s.told("")
}

func TestTheEvictionOfTheLastWorkerTakesATurn(t *testing.T) {
	s := drawSite(t, "a:N/N b:N/N")
	s.evicts("a-worker-0", model.CodeTurn)
	s.waits(model.CodeBusy, "cluster a")
	s.quiet()
	s.waits(model.CodeTurn, "to be retried")
	s.evicts("a-worker-0", "")
	s.Put("a-worker-0", '_')
	s.waits(model.CodeNotCounted, "")
	s.Put("a-worker-0", 'N')
	s.restarts("")
	s.told("a false, a true")
}

func TestACoordinatorOutlastsEveryWorkerThatDrains(t *testing.T) {
	for name, leave := range map[string]func(*site){
		"above replicas":                  func(s *site) { s.Set("a-worker").Replicas = 1; s.Put("a-worker-1", 'T') },
		"above replicas, not yet deleted": func(s *site) { s.Set("a-worker").Replicas = 1 },
		"deleted by somebody":             func(s *site) { s.Put("a-worker-1", 'T') },
	} {
		t.Run(name, func(t *testing.T) {
			s := drawSite(t, "a:L/NN b:N/N")
			s.restarts("")
			leave(s)
			s.quiet()
			s.waits(model.CodeWorkerDraining, "a-worker-1")
			s.Put("a-worker-1", '_')
			s.restarts("a-coordinator-0")
		})
	}
}

func TestAWorkerOnALostNodeHoldsUpNoCoordinator(t *testing.T) {
	s := drawSite(t, "a:N/NT b:N/N")
	s.Set("a-worker").Replicas, s.Pod("a-worker-1").Ready = 1, false
	s.evicts("a-coordinator-0", model.CodeTurn)
	s.restarts("")
	s.quiet()
	s.waits(model.CodeWorkerDraining, "")
	s.pass(50 * time.Second)
	s.waits(model.CodeTurn, "to be retried")
}

func TestAClusterScaledToNoWorkersIsNotReliedOnUntilItPassesTheProbe(t *testing.T) {
	s := drawSite(t, "a:o/N b:o/N")
	s.restarts("")
	s.Set("a-worker").Replicas, s.faults["a probe"] = 0, "the query did not finish in time"
	s.Put("a-worker-0", '_')
	s.quiet()
	s.finish("aC")
	s.backend("a").Routed = true
	s.waits(model.CodeLastRouted, "cluster b")

	s.Set("a-worker").Replicas = 1
	s.Put("a-worker-0", 'N')
	s.waits(model.CodeProbeFailed, "cluster a")
	s.told("a false, a true")
	clear(s.faults)
	s.waits(model.CodeBusy, "cluster b")

	// It is needed again as soon as its peer has no worker.
	s.Set("a-worker").Replicas, s.faults["a probe"] = 0, "the query did not finish in time"
	s.Put("a-worker-0", '_')
	s.restarts("")
	s.told("a false, a true, b false, b true")
}

func TestAProbeThatFailsEverywhereDoesNotBlockItsFix(t *testing.T) {
	s := drawSite(t, "a:o/N b:o/N")
	s.faults["a probe"], s.faults["b probe"] = "no catalog", "no catalog"
	s.waits(model.CodeBusy, "cluster a")
}

func TestACoordinatorThatRunsQueriesItselfStandsIn(t *testing.T) {
	s := drawSite(t, "a:o/ b:N/")
	s.waits(model.CodeBusy, "cluster a")
}

func TestUnreadyWorkersAtWorkAreNotAllEvictedAtOnce(t *testing.T) {
	s := drawSite(t, "a:N/XX b:N/N")
	s.atWork("a", "a-worker-0")
	s.atWork("a", "a-worker-1")
	s.evicts("a-worker-0", "")
	s.evicts("a-worker-1", model.CodeLastActive)
}

func TestAWorkerThatWasStuckBeforeATurnDoesNotKeepItsClusterOut(t *testing.T) {
	s := drawSite(t, "a:o/NN b:N/N")
	s.uncounted["a-worker-0"] = true
	s.restarts("")
	s.quiet()
	s.finish("aC")
	s.waits(model.CodeNotCounted, "it counts 1")
	s.pass(time.Minute)
	s.waits(model.CodeNotRouted, "")
}
