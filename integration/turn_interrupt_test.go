package integration

import (
	"os/exec"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestTurnCalledOffDuringTheDrainPutsTheClusterBack(t *testing.T) {
	t.Parallel()
	for name, callOff := range map[string]func(*site.Site, *harness.Daemon){
		"template reverted": func(s *site.Site, _ *harness.Daemon) { s.ChangeClusters(fleet.Image(fleet.OldImage), "a") },
		"set paused": func(s *site.Site, _ *harness.Daemon) {
			s.Change("a-coordinator", fleet.Annotation("trino-rollout/paused", "true"))
		},
		"group paused": func(s *site.Site, d *harness.Daemon) {
			s.Must(d.WriteConfig(s.Config(site.Settings{Group: "paused: true"})))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := turnSite(t)
			d, endQuery := turnHeldInDrain(s, site.Settings{})
			callOff(s, d)
			s.WaitRouted("a")
			endQuery()
			s.WaitNoTurn()
			s.WantStill()
			s.WantSwitches(turnSwitches("a")...)
		})
	}
}

func TestTurnPausedAfterARestartSaysThatTheClusterIsOut(t *testing.T) {
	s := turnSite(t)
	release := s.Inject("a-worker-1", kubelet.StuckTerminating)
	turnUpgrade(s, "a")
	d := s.StartDaemon(s.Config(site.Settings{}))
	s.WaitDeleted("a-worker-1")
	s.ChangeClusters(fleet.Annotation("trino-rollout/paused", "true"), "a")
	release()
	d.WaitLog("msg=warning", turnCode(model.CodeLeftOut))
	s.WantStill("a-worker-1")
	s.WantSwitches("deactivate a")

	s.ChangeClusters(fleet.Annotation("trino-rollout/paused", ""), "a")
	s.WaitDone()
}

func TestTurnOutlivesItsTrinoSettings(t *testing.T) {
	s := turnSite(t)
	d, endQuery := turnHeldInDrain(s, site.Settings{})
	s.Must(d.WriteConfig(harness.Quick))
	s.WaitEvent("Warning", "gateway")
	d.WaitLog("msg=warning", turnCode(model.CodeLeftOut))
	s.WantStill()

	s.Must(d.WriteConfig(s.Config(site.Settings{})))
	endQuery()
	s.WaitDone()
	s.WantSwitches(turnSwitches("a")...)
}

// turnDeleteSets deletes sets while a's turn waits, and returns once the daemon has warned of it.
func turnDeleteSets(s *site.Site, sets ...string) *harness.Daemon {
	s.T.Helper()
	d, _ := turnHeldInDrain(s, site.Settings{})
	d.Freeze() // So that it finds them all gone, not one of them.
	_, err := s.Kubectl(append([]string{"delete", "statefulset", "--cascade=orphan"}, sets...)...)
	s.Must(err)
	d.Thaw()
	d.WaitLog("msg=warning", turnCode(model.CodeLeftOut))
	return d
}

func TestTurnOutlivesItsSets(t *testing.T) {
	s := turnSite(t)
	turnDeleteSets(s, "a-coordinator", "a-worker")
	s.WantStill()
	s.WantSwitches("deactivate a")

	s.Create(fleet.Cluster("a", 2)...)
	s.WaitDone()
	s.WantOrder()
	s.WantSwitches(turnSwitches("a")...)
}

func TestTurnOutlivesItsGroupUntilItIsForgotten(t *testing.T) {
	s := turnSite(t)
	d := turnDeleteSets(s, "a-coordinator", "a-worker", "b-coordinator", "b-worker")
	d.Kill()
	warned := len(d.Lines(turnCode(model.CodeLeftOut)))
	d.Run()
	s.WaitFor("the next process to warn too", func() bool { return len(d.Lines(turnCode(model.CodeLeftOut))) > warned })

	binary, err := daemon.Binary()
	s.Must(err)
	forget := exec.CommandContext(s.Ctx, binary, "forget", s.Namespace+"/a")
	forget.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + d.Kubeconfig}
	if out, err := forget.CombinedOutput(); err != nil {
		t.Fatalf("forget: %v: %s", err, out)
	}
	s.WaitNoTurn()
	s.WantSwitches("deactivate a")
}
