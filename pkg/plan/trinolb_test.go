package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func drawTrinoLB(t *testing.T, fleet string) *site {
	s := drawSite(t, fleet)
	s.Config.Defaults.Trino.Gateway.Kind, s.Config.Defaults.Trino.IdleFor = config.TrinoLB, time.Second
	return s
}

func TestAClusterThatTrinoLBKeepsPuttingBackIsLeftAlone(t *testing.T) {
	s := drawTrinoLB(t, "a:o/N b:N/N")
	s.restarts("")
	for range 3 {
		s.pass(4 * time.Second)
		s.restarts("")
		s.pass(time.Second)
		s.backend("a").Active, s.backend("a").Routed = true, true
		s.restarts("")
	}
	s.backend("a").Routed = true
	s.waits(model.CodeReactivated, "has no autoscaling")
	s.switches = nil
	s.pass(29 * time.Minute)
	s.waits(model.CodeReactivated, "has no autoscaling")
	s.told("")
	s.pass(time.Minute)
	s.restarts("")
	s.restarts("")
	s.pass(6 * time.Second)
	s.restarts("a-coordinator-0")
}

func TestAClusterThatTrinoLBDrainsLosesNoPodInService(t *testing.T) {
	s := drawTrinoLB(t, "a:N/LL b:N/N")
	s.backend("a").Routed, s.backend("a").Retiring = false, true
	s.waits(model.CodeBusy, "autoscaler is draining cluster a")
	s.backend("a").Routed, s.backend("a").Retiring = true, false
	s.finish("a1, a0")
}

func TestATurnEndsWhenTrinoLBDrainsItsClusterAtOnce(t *testing.T) {
	s := drawTrinoLB(t, "a:o/N b:N/N")
	s.restarts("")
	s.pass(6 * time.Second)
	s.finish("aC")
	s.waits(model.CodeNotRouted, "")
	s.backend("a").Retiring = true
	s.waits("", "")
}
