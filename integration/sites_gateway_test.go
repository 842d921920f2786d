package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/config"
)

func TestTwoGroupsTakeTurnsAtOneGateway(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateServing(append(fleet.Cluster("a", 1), fleet.Cluster("b", 1, fleet.Label(fleet.GroupLabel, "other"))...)...)
	turnUpgrade(s, "a", "b")
	// Without the lock, each group would have read the backends before the other's switch arrives.
	s.Gateway.SetFault(gateway.Slow(300 * time.Millisecond))
	s.StartDaemon(s.Config(site.Settings{}))
	s.WaitDone()
	s.WantEachRestartedOnce(4)
	if switches := s.Gateway.Switches(); len(switches) != 4 {
		t.Errorf("a group had to go back: %q", switches)
	}
}

func TestNoClusterLeavesUntilTheInstallGrantsTheGatewaysLock(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.Params.Config = harness.Quick
	s.CreateClusters(1, "a", "b")
	turnUpgrade(s, "a")
	d := s.StartDaemon(s.Config(site.Settings{}))
	s.WaitFor("the missing right to be named", func() bool {
		status := d.Fetch("/api/v1/status")
		return strings.Contains(status, "lock-unknown") && len(d.Lines("no permission to get lease trino-rollout-gateway-", "its parameter `gateways`")) > 0
	})
	s.WantSwitches()
	s.WantEachRestartedOnce(0)
	s.Params.Config = s.Config(site.Settings{})
	s.Install()
	s.WaitDone()
	s.WantSwitches(turnSwitches("a")...)
}

func TestALoneClusterLeavesTrinoLBWithLeaveLast(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{Kind: config.TrinoLB})
	s.CreateClusters(2, "a")
	endQuery := s.BeginQuery("a")
	turnUpgrade(s, "a")
	s.StartDaemon(strings.Replace(s.Config(site.Settings{}), "gateway: {", "gateway: {leaveLast: true, ", 1))
	s.WantHarms("a left as the last routed backend")
	s.WantStill()
	endQuery()
	s.WaitDone()
	s.WantOrder(turnOrder("a")...)
	s.WantSwitches(turnSwitches("a")...)
}
