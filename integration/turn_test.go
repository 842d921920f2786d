package integration

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// turnSite is the clusters a and b, of two workers each, behind a Trino Gateway. The test runs in parallel.
func turnSite(t *testing.T) *site.Site {
	t.Helper()
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(2, "a", "b")
	return s
}

func turnUpgrade(s *site.Site, clusters ...string) {
	s.T.Helper()
	s.ChangeClusters(fleet.Image(fleet.NewImage), clusters...)
}

// turnOrder is the order in which whole turns restart clusters of two workers.
func turnOrder(clusters ...string) (pods []string) {
	for _, cluster := range clusters {
		pods = append(pods, cluster+"-worker-1", cluster+"-worker-0", cluster+"-coordinator-0")
	}
	return pods
}

// turnSwitches is what whole turns tell the gateway.
func turnSwitches(backends ...string) (switches []string) {
	for _, backend := range backends {
		switches = append(switches, "deactivate "+backend, "activate "+backend)
	}
	return switches
}

func turnCode(code model.Code) string { return "code=" + string(code) }

// turnHeldInDrain upgrades a, and returns once a running query keeps its turn waiting.
func turnHeldInDrain(s *site.Site, settings site.Settings) (d *harness.Daemon, endQuery func()) {
	s.T.Helper()
	settings.NoCanary = true
	endQuery = s.BeginQuery("a")
	turnUpgrade(s, "a")
	d = s.StartDaemon(s.Config(settings))
	s.WaitStep("a", model.StepDrain)
	d.WaitLog(turnCode(model.CodeBusy))
	return d, endQuery
}

func TestTurnDrainsRestartsAndRejoinsOneClusterAtATime(t *testing.T) {
	s := turnSite(t)
	turnUpgrade(s, "b")
	d, endQuery := turnHeldInDrain(s, site.Settings{})
	s.WantStill()
	s.WantSwitches("deactivate a")

	release := s.Inject("a-worker-0", kubelet.StuckTerminating)
	endQuery()
	s.WaitDeleted("a-worker-0")
	s.WantStill("a-worker-1", "a-worker-0")

	release()
	s.WaitDone()
	s.WantOrder(turnOrder("a", "b")...)
	s.WantSwitches(turnSwitches("a", "b")...)
	var steps []string
	for _, line := range d.Lines("msg=turn") {
		if match := regexp.MustCompile(`cluster=(?:\S+/)?a .*step=(\w+)`).FindStringSubmatch(line); match != nil {
			steps = append(steps, match[1])
		}
	}
	if want := []string{"leave", "drain", "restart", "verify", "rejoin", "routed"}; len(steps) < len(want) || !slices.Equal(steps[:len(want)], want) {
		t.Errorf("the log has the steps %v for a, want %v", steps, want)
	}

	s.WaitFor("the daemon to leave Trino and the gateway alone", func() bool {
		before := s.Asked() + len(s.Gateway.Calls())
		s.ThroughTimers(3*time.Second, func() error { return nil })
		return s.Asked()+len(s.Gateway.Calls()) == before
	})
}

func TestTurnWaitsForAQuietPeriod(t *testing.T) {
	s := turnSite(t)
	_, endQuery := turnHeldInDrain(s, site.Settings{IdleFor: 4 * time.Second})
	// No reading is likely to catch one of these running.
	s.Consistently(7*time.Second, func() error {
		s.BeginQuery("a")()
		endQuery()
		if deleted := s.Recorder.History().Order(); len(deleted) > 0 {
			return fmt.Errorf("deleted %v between two short queries", deleted)
		}
		return nil
	})
	s.WaitDone()
}

func TestTurnForALabelledCoordinator(t *testing.T) {
	s := turnSite(t)
	endQuery := s.BeginQuery("b")
	d := s.StartDaemon(s.Config(site.Settings{}))
	s.RequestDeletion("b-coordinator-0")
	s.WaitStep("b", model.StepDrain)
	d.WaitLog(turnCode(model.CodeBusy))
	s.WantStill()

	endQuery()
	s.WaitRestarted("b-coordinator-0")
	s.WaitDone()
	s.WantOrder("b-coordinator-0")
	s.WantSwitches(turnSwitches("b")...)
}

func TestTurnIsNotNeededForLabelledWorkers(t *testing.T) {
	s := turnSite(t)
	s.BeginQuery("a")
	release := s.Inject("a-worker-1", kubelet.NeverReturns)
	s.RequestDeletion("a-worker-0", "a-worker-1")
	d := s.StartDaemon(s.Config(site.Settings{}))
	s.WaitDeleted("a-worker-1")

	s.Script("a", site.Uncounted)
	release()
	d.WaitLog("waiting for pod a-worker-1 to be counted")
	s.WantStill("a-worker-1")

	s.Script("a", nil)
	s.WaitRestarted("a-worker-0")
	s.WantOrder("a-worker-1", "a-worker-0")
	s.WantSwitches()
}

func TestTurnForTheLastWorker(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(1, "a", "b")
	s.Change("a-worker", fleet.PodAnnotation("config", "2"))
	s.StartDaemon(s.Config(site.Settings{}))
	s.WaitDone()
	s.WantOrder("a-worker-0")
	s.WantSwitches(turnSwitches("a")...)
}

func TestTurnUpgradeWhoseWorkersArriveLongBeforeTheCoordinator(t *testing.T) {
	s := turnSite(t)
	s.Change("a-worker", fleet.Image(fleet.NewImage))
	d := s.StartDaemon(s.Config(site.Settings{Top: "repairAfter: 3s"}))
	s.WaitRestarted("a-worker-1", "a-worker-0")
	d.WaitLog(turnCode(model.CodeNotCounted))
	s.WantStill("a-worker-1", "a-worker-0")
	s.WantSwitches("deactivate a")

	s.Change("a-coordinator", fleet.Image(fleet.NewImage))
	s.WaitDone()
	s.WantOrder(turnOrder("a")...)
	s.WantSwitches(turnSwitches("a")...)
}

func TestTurnGoesFirstToAClusterWithUncountedWorkers(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(2, "a", "b", "c")
	d, endQuery := turnHeldInDrain(s, site.Settings{Top: "repairAfter: 3s"})
	// Both lose a spot worker while they wait, and only c's replacement is of another version than its coordinator.
	s.Script("b", site.AllCounted)
	turnUpgrade(s, "b", "c")
	s.WaitObserved("b-worker", "c-worker")
	s.DeletePod("b-worker-0")
	s.DeletePod("c-worker-0")
	d.WaitLog("msg=warning", turnCode(model.CodeVersionMismatch), "c-worker-0")

	endQuery()
	s.WaitDone()
	s.WantSwitches(turnSwitches("a", "c", "b")...)
}

func TestTurnWithAnAutoscaler(t *testing.T) {
	s := turnSite(t)
	_, endQuery := turnHeldInDrain(s, site.Settings{})
	// The load has moved to b, whose new worker finds no node.
	s.Inject("b-worker-2", kubelet.SlotUnready)
	s.Change("b-worker", fleet.Replicas(3))
	s.Change("a-worker", fleet.Replicas(0))
	s.WantHarms("a lost its last worker while busy")

	endQuery()
	s.WaitRolledOut("a-coordinator", "a-worker")
	s.WaitNoTurn()
	s.WaitRouted("a")
	s.WantOrder("a-coordinator-0")
	s.WantSwitches(turnSwitches("a")...)
}

func TestTurnRestartsDrainedWorkersInOneWave(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(4, "a", "b")
	s.Must(s.Fleet.Budget(s.Ctx, "a-workers", 3, map[string]string{fleet.ClusterLabel: "a", fleet.RoleLabel: fleet.Worker}))
	release := s.Inject("a-worker-3", kubelet.StuckTerminating)
	turnUpgrade(s, "a")
	s.StartDaemon(s.Config(site.Settings{Trino: "drainedMaxUnavailable: 100%"}))
	s.WaitDeleted("a-worker-3", "a-worker-2", "a-worker-1", "a-worker-0")
	release()
	s.WaitDone()
	s.WantEachRestartedOnce(5)

	// In service, the usual limit holds.
	s.ResetHistory()
	s.RequestDeletion("b-worker-0", "b-worker-1")
	s.WaitRestarted("b-worker-0", "b-worker-1")
	s.WantMostDown(1)
	s.WantSwitches(turnSwitches("a")...)
}

func TestTurnOfALoneCluster(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string]site.Options{"with no gateway": {NoGateway: true}, "as the only backend": {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := site.New(harness.New(t), opts)
			s.CreateClusters(2, "a")
			d, endQuery := turnHeldInDrain(s, site.Settings{Trino: "drainedMaxUnavailable: 100%"})
			d.WaitLog("msg=warning", turnCode(model.CodeExposed))
			s.WantStill()

			endQuery()
			s.WaitDone()
			s.WantOrder(turnOrder("a")...)
			s.WantMostDown(1)
			if s.Gateway != nil {
				s.WantSwitches()
				s.WantHarms("a lost its coordinator while in the gateway")
			}
		})
	}
}

func TestTurnIdleTimeoutWaits(t *testing.T) {
	s := turnSite(t)
	d, endQuery := turnHeldInDrain(s, site.Settings{Trino: "idleTimeout: 2s, onIdleTimeout: wait"})
	d.WaitLog(turnCode(model.CodeIdleTimeout), "goes on waiting", "the oldest is")
	s.WantStill()

	endQuery()
	s.WaitDone()
	s.WantOrder(turnOrder("a")...)
	s.WantSwitches(turnSwitches("a")...)
}

func TestTurnIdleTimeoutProceeds(t *testing.T) {
	s := turnSite(t)
	s.BeginQuery("a")
	turnUpgrade(s, "a")
	d := s.StartDaemon(s.Config(site.Settings{Trino: "idleTimeout: 2s, onIdleTimeout: proceed"}))
	s.WaitDone()
	d.WaitLog("msg=warning", turnCode(model.CodeIdleTimeout))
	s.WantHarms("a lost its coordinator while busy")
	s.WantSwitches(turnSwitches("a")...)
}

func TestTurnSoakHaltsOnAFailure(t *testing.T) {
	s := turnSite(t)
	turnUpgrade(s, "a", "b")
	d := s.StartDaemon(s.Config(site.Settings{Group: "soak: 1h"}))
	d.WaitLog(turnCode(model.CodeSoak), "soaking until")
	mend := s.Inject("a-worker-0", kubelet.Unready)
	d.WaitLog(turnCode(model.CodeSoak), "unhealthy")
	s.Must(d.WriteConfig(s.Config(site.Settings{Group: "soak: 1s"})))
	d.WaitLog("config reloaded")
	s.WantStill(turnOrder("a")...)
	s.WantSwitches(turnSwitches("a")...)

	mend()
	s.WaitDone()
	s.WantSwitches(turnSwitches("a", "b")...)
}
