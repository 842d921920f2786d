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
	for name, installed := range map[string]string{"with the Lease": "", "with the first release's Role": harness.Quick} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := site.New(harness.New(t), site.Options{})
			s.Params.Config = installed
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
		})
	}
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
