//go:build slow

package integration

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestSlowClustersHaveTheirTurnsTogether(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(1, "a", "b", "c", "d")
	endB, endC := s.BeginQuery("b"), s.BeginQuery("c")
	turnUpgrade(s, "a", "b", "c", "d")
	s.StartDaemon(s.Config(site.Settings{Group: "maxClustersOut: 2", NoCanary: true}))
	s.WaitStep("b", model.StepDrain)
	s.WaitStep("c", model.StepDrain)
	s.WantStill("a-worker-0", "a-coordinator-0")
	s.WantSwitches("deactivate a", "activate a", "deactivate b", "deactivate c")

	endC()
	s.WaitRolledOut("c-worker", "c-coordinator", "d-worker", "d-coordinator")
	endB()
	s.WaitDone()
	s.WantEachRestartedOnce(8)
	s.WantHarms()
}
