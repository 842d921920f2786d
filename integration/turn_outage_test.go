package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// outageHold keeps a refused cluster on its release, and refuses quickly.
var outageHold = site.Settings{Top: "repairAfter: 2s", Group: "onBadRelease: hold"}

// outageKill has a cluster's coordinator stop answering.
func outageKill(s *site.Site, cluster string) (revive func()) {
	s.Script(cluster, func(script *coordinator.Script) { script.Status = 503 })
	return func() { s.Script(cluster, nil) }
}

// outageSwitches waits until the gateway has been told just this, and fails if it is told more.
func outageSwitches(s *site.Site, want ...string) {
	s.T.Helper()
	told := func() error {
		if got := s.Gateway.Switches(); !slices.Equal(got, want) {
			return fmt.Errorf("the gateway was told %q, want %q", got, want)
		}
		return nil
	}
	s.Eventually(told)
	s.Consistently(4*time.Second, told)
}

// outageWrite replaces one key of the ledger.
func outageWrite(s *site.Site, key, text string) {
	s.T.Helper()
	_, err := s.Kubectl("patch", "configmap", "trino-rollout-ledger-"+fleet.Group, fmt.Sprintf(`--patch={"data":{%q:%q}}`, key, text))
	s.Must(err)
}

// outageRefused gives cluster a a release that fails the probe, and returns once it is held out of the gateway.
func outageRefused(s *site.Site) *harness.Daemon {
	s.T.Helper()
	d := s.StartDaemon(s.Config(outageHold))
	statusStart(s.Env, "wait").exits(0)
	s.Change("a-coordinator", site.ProbeError("no catalog"))
	d.WaitLog(turnCode(model.CodeBadRelease))
	s.WantSwitches("deactivate a")
	return d
}

func TestAClusterWithSevenOfEightWorkersGoesBackWhenItsPeerDies(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(8, "a")
	s.CreateClusters(1, "b")
	_, endQuery := turnHeldInDrain(s, site.Settings{Trino: "drainedMaxUnavailable: 100%"})
	s.Script("a", func(script *coordinator.Script) {
		if len(script.Workers) == 8 {
			script.Workers[0].Active = false
		}
	})
	endQuery()
	s.WaitStep("a", model.StepVerify)
	outageSwitches(s, "deactivate a")

	revive := outageKill(s, "b")
	s.WaitRouted("a")
	revive()
	s.WaitRouted("b")
	outageSwitches(s, turnSwitches("a")...)
	s.WantEachRestartedOnce(9)
}

func TestARefusedClusterServesOnlyWhileItsPeerIsDead(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]map[string]string{
		"whole":         nil,
		"ledger.json":   {"ledger.json": "{"},
		"releases.json": {"releases.json": "{"},
		"verdicts.json": {"ledger.json": `{"version":2}`, "releases.json": "", "verdicts.json": "{"},
	} {
		t.Run(name, func(t *testing.T) {
			s := turnSite(t)
			d := outageRefused(s)
			if damage != nil {
				d.Kill()
				for key, text := range damage {
					outageWrite(s, key, text)
				}
				d.Run()
				d.WaitLog(turnCode(model.CodeLedgerUnreadable))
			}

			revive := outageKill(s, "b")
			s.WaitRouted("a")
			s.WantHarms("a was put back with failing queries")
			outageSwitches(s, turnSwitches("a")...)
			revive()
			outageSwitches(s, "deactivate a", "activate a", "deactivate a")
			s.WantOrder("a-coordinator-0")
		})
	}
}

func TestAClusterLeavesOnceBesideAPeerWithoutWorkers(t *testing.T) {
	s := turnSite(t)
	s.Change("b-worker", fleet.Replicas(0))
	s.WaitRolledOut("b-worker")
	s.Script("a", site.Uncounted)
	s.Forgive()
	endQuery := s.BeginQuery("a")
	s.RequestDeletion("a-coordinator-0")
	s.StartDaemon(s.Config(site.Settings{Top: "repairAfter: 1s"}))
	outageSwitches(s, "deactivate a")

	stuck := s.Inject("a-coordinator-0", kubelet.StuckTerminating)
	endQuery()
	s.WaitDeleted("a-coordinator-0")
	s.Script("a", nil)
	stuck()
	outageSwitches(s, turnSwitches("a")...)
}

func TestTheLastActiveWorkerGoesInATurn(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*site.Site){
		"eviction": func(s *site.Site) { s.WaitEvicted("a-worker-1") },
		"label":    func(s *site.Site) { s.RequestDeletion("a-worker-1") },
	} {
		t.Run(name, func(t *testing.T) {
			s := turnSite(t)
			stuck := string(s.Pod("a-worker-0").UID)
			s.Script("a", func(script *coordinator.Script) {
				for i, worker := range script.Workers {
					script.Workers[i].Active = worker.Active && worker.ID != stuck
				}
			})
			s.InstallWebhooks(s.Config(site.Settings{Top: "repairAfter: 2s"})).StartDaemon()
			remove(s)
			s.WaitRestarted("a-worker-1")
			outageSwitches(s, turnSwitches("a")...)
			s.WantOrder("a-worker-1")
		})
	}
}
