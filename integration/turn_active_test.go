package integration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestTurnForABusyCoordinatorThatASidecarMakesUnready(t *testing.T) {
	s := turnSite(t)
	endQuery := s.BeginQuery("a")
	s.Inject("a-coordinator-0", kubelet.Unready)
	s.Change("a-coordinator", fleet.PodAnnotation("sidecar", "mended"))
	d := s.InstallWebhooks(s.Config(site.Settings{Top: "repairAfter: 1s"})).StartDaemon()
	d.WaitLog(turnCode(model.CodeBusy))
	evictionWant(s.Env, s.Evict("a-coordinator-0"), http.StatusTooManyRequests, "out of the gateway and idle")
	s.WantStill()

	endQuery()
	s.WaitDone()
	s.WantOrder("a-coordinator-0")
	s.WantSwitches(turnSwitches("a")...)
}

func TestTurnKeepsTheOnlyActiveWorkerWhileAnotherMayRegister(t *testing.T) {
	s := turnSite(t)
	stuck := string(s.Pod("a-worker-0").UID)
	s.Script("a", func(script *coordinator.Script) {
		for i, worker := range script.Workers {
			script.Workers[i].Active = worker.Active && worker.ID != stuck
		}
	})
	d := s.InstallWebhooks(s.Config(site.Settings{})).StartDaemon()
	s.WaitRefused("a-worker-1", string(model.CodeLastActive), "pod a-worker-0 is Ready, and not active")
	s.RequestDeletion("a-worker-1")
	d.WaitLog("msg=waiting", turnCode(model.CodeLastActive))
	s.WantStill()

	s.RequestDeletion("a-worker-0")
	s.WaitRestarted("a-worker-0", "a-worker-1")
	s.WantOrder("a-worker-0", "a-worker-1")
	s.WaitEvicted("b-worker-0")
	s.WantSwitches()
}

func TestTurnWhenAnAutoscalerTakesEveryWorker(t *testing.T) {
	s := turnSite(t)
	turnUpgrade(s, "b")
	d, endQuery := turnHeldInDrain(s, site.Settings{})
	drained := s.Inject("a-worker-1", kubelet.StuckTerminating)
	s.Change("a-worker", fleet.Replicas(0))
	s.WantHarms("a lost its last worker while busy")
	endQuery()
	d.WaitLog(turnCode(model.CodeWorkerDraining), "a-worker-1")
	s.WantStill()

	drained()
	d.WaitLog(turnCode(model.CodeLastRouted), "cluster b")
	s.WaitRouted("a")
	s.WaitNoTurn()
	s.WantStill("a-coordinator-0")
	s.WantSwitches(turnSwitches("a")...)

	s.Change("a-worker", fleet.Replicas(1))
	s.WaitDone()
	s.WantSwitches(turnSwitches("a", "b")...)
}

func TestTurnBesideAMonitorAndALargeHistory(t *testing.T) {
	s := turnSite(t)
	old := s.Coordinator("a")
	for range 20 {
		old.End(old.Begin(coordinator.Query{User: "analyst", Text: strings.Repeat("x", 1<<20)}))
	}
	old.Begin(coordinator.Query{User: "gateway-monitor"})
	_, endQuery := turnHeldInDrain(s, site.Settings{Trino: "ignoreQueries: [{user: gateway-monitor}]"})
	s.WantStill()
	endQuery()
	s.WaitDone()
	if t.Logf("%d downloads", old.Downloads()); old.Downloads() > 4 {
		t.Error("the list of queries was downloaded more than 4 times")
	}
}
