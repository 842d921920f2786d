package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func (s *site) hook(pod string, fault model.HookFault) {
	shared := *s.Pod(pod).Shared
	shared.Hook = fault
	s.Pod(pod).Shared = &shared
}

// stopping has a terminating worker answer whether it is shutting down.
func (s *site) stopping(pod string, stopping bool) {
	uid := s.Pod(pod).UID
	s.readings = func() model.Readings {
		readings := s.read()
		readings.Coordinators[uid] = model.Report{Stopping: answer(s, "", stopping)}
		return readings
	}
}

func (s *site) blames(want model.HookFault) {
	s.t.Helper()
	s.restarts("")
	if got := s.plan.Ledger.FailedShutdowns[picture.Key("a-worker")].Fault; got != want {
		s.t.Fatalf("the hook's fault is %q, want %q", got, want)
	}
}

func TestWorkersWithoutASoundHookRestartOutOfTheGateway(t *testing.T) {
	for fleet, waves := range map[string]string{"a:N/oo b:N/NN": "a1, a0", "a:N/NL b:N/NN": "a1"} {
		// The template has its hook by now. The pods that run do not.
		s := drawSite(t, fleet)
		s.hook("a-worker-0", model.HookMissing)
		s.hook("a-worker-1", model.HookReturns)
		s.busy("a")
		s.waits(model.CodeBusy, "cluster a")
		s.told("a false")
		clear(s.queries)
		s.restarts("")
		s.quiet()
		s.finish(waves)
		s.told("a false, a true")
	}
}

func TestALoneClusterWithoutAHookWaitsForAQuietMoment(t *testing.T) {
	s := drawSite(t, "a:N/NN")
	s.hook("a-worker-1", model.HookMissing)
	s.busy("a")
	s.evicts("a-worker-1", model.CodeTurn)
	s.wait(time.Minute)
	s.evicts("a-worker-1", model.CodeTurn)
	clear(s.queries)
	s.wait(15 * time.Second)
	s.evicts("a-worker-1", "")
	s.told("")
}

func TestAnUnreadyWorkerThatIsAtWorkNeedsItsHookToo(t *testing.T) {
	s := drawSite(t, "a:N/NU b:N/NN")
	s.hook("a-worker-1", model.HookMissing)
	s.evicts("a-worker-1", "")

	s = drawSite(t, "a:N/NU b:N/NN")
	s.hook("a-worker-1", model.HookMissing)
	s.readings = func() model.Readings {
		readings := s.read()
		readings.Coordinators[s.Pod("a-coordinator-0").UID].Workers.Value[1].Active = true
		return readings
	}
	s.evicts("a-worker-1", model.CodeTurn)
}

func TestAWorkerThatStaysActiveSendsTheRestOutOfTheGateway(t *testing.T) {
	s := drawSite(t, "a:N/NNT b:N/NN")
	s.Pod("a-worker-2").GraceEnds = s.Now.Add(time.Hour)
	s.stopping("a-worker-2", false)
	s.blames("")
	s.pass(16 * time.Second)
	s.blames(model.HookIgnored)
	s.warns(model.CodePreStopFailed, "a-worker had a worker that stayed ACTIVE")
	s.told("")

	// It is out and idle when that worker is killed.
	s.pass(30 * time.Minute)
	s.restarts("")
	s.quiet()
	s.waits(model.CodeWorkerDraining, "until worker a-worker-2")
	s.told("a false")
	s.pass(30 * time.Minute)
	s.Pod("a-worker-2").Exit = model.ExitBySignal
	s.blames(model.HookIgnored)
	s.Put("a-worker-2", 'N')
	s.wait(2 * time.Second)
	s.told("a false, a true")

	s.Put("a-worker-1", 'L')
	s.seen = nil
	s.restarts("")
	s.told("a false, a true, a false")
	s.quiet()
	s.restarts("a-worker-1")
	s.stopping("a-worker-1", true)
	s.blames("")
}

func TestAHookThatIsOnlyLateIsCleared(t *testing.T) {
	s := drawSite(t, "a:N/NT b:N/NN")
	s.stopping("a-worker-1", false)
	s.blames("")
	s.pass(16 * time.Second)
	s.blames(model.HookIgnored)
	s.stopping("a-worker-1", true)
	s.blames("")
}

func TestAGoodShutdownIsNotBlamed(t *testing.T) {
	s := drawSite(t, "a:N/NT b:N/NN")
	s.stopping("a-worker-1", false)
	s.blames("")
	s.pass(3 * time.Second)
	s.stopping("a-worker-1", true)
	s.pass(time.Minute)
	s.blames("")
	s.Pod("a-worker-1").Exit = model.ExitByItself
	s.blames("")
}

func TestAWorkerThatIsCutShortIsBlamedUntilOneExitsByItself(t *testing.T) {
	s := drawSite(t, "a:N/NT b:N/NN")
	s.Pod("a-worker-1").Exit = model.ExitBySignal
	s.blames(model.HookCutShort)
	s.Put("a-worker-1", 'T')
	s.stopping("a-worker-1", true)
	s.blames(model.HookCutShort)
	s.Pod("a-worker-1").Exit = model.ExitByItself
	s.blames("")
}

func TestWithoutTrinoACoordinatorStillWaitsForADrainingWorker(t *testing.T) {
	r := draw(t, "a:o/NT b:N/N")
	r.Set("a-worker").Replicas = 1
	r.waits(model.CodeWorkerDraining, "a-worker-1")
	r.evicts("a-coordinator-0", model.CodeWorkerDraining)
	r.Put("a-worker-1", '_')
	r.evicts("a-coordinator-0", "")
}
