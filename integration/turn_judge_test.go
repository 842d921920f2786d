package integration

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/gateway"
)

// The control: with no daemon, the judge finds each harm that the other tests rule out.
func TestTurnJudgeSeesEachHarm(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(1, "a", "b")
	admin := &config.Gateway{
		Kind: s.Gateway.Kind(), URL: s.Gateway.URL(),
		Credentials: config.Credentials{User: site.GatewayUser, PasswordFile: s.GatewayPasswordFile},
	}

	s.Must(gateway.SetActive(s.Ctx, admin, "a", false))
	s.Must(gateway.SetActive(s.Ctx, admin, "b", false))
	s.WantHarms("b left as the last routed backend")

	s.Change("a-worker", fleet.Image(fleet.NewImage))
	s.WaitObserved("a-worker")
	s.DeletePod("a-worker-0")
	s.WaitRolledOut()
	s.Must(gateway.SetActive(s.Ctx, admin, "a", true))
	s.WantHarms("a was put back with no active worker")

	s.DeletePod("a-worker-0")
	s.WantHarms("a lost its last worker while in the gateway")
	s.BeginQuery("a")
	s.DeletePod("a-coordinator-0")
	s.WantHarms("a lost its coordinator while in the gateway", "a lost its coordinator while busy")
}
