package integration

import (
	"net/http/httptest"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestTurnHoldsEachClusterWhoseLabelsTrinoContradicts(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(1, "master", "one", "two", "stray", "twin", "sound")
	s.Change("master-coordinator", fleet.Label(fleet.RoleLabel, "master"))
	for _, cluster := range []string{"one", "two"} {
		s.Change(cluster+"-coordinator", fleet.Label(model.LabelCluster, "one"))
		s.Change(cluster+"-worker", fleet.Label(model.LabelCluster, "one"))
	}
	s.Change("stray-worker", fleet.Label(fleet.GroupLabel, ""))

	// The backend of this name leads to a cluster of the same name in another namespace.
	elsewhere := site.New(s.Sibling(), site.Options{NoGateway: true})
	elsewhere.CreateServing(fleet.Cluster("twin", 1, fleet.Image("trino:other"))...)
	service := httptest.NewServer(elsewhere.Service("twin"))
	t.Cleanup(service.Close)
	s.Gateway.Remove("twin")
	s.Gateway.Add(gateway.Backend{Name: "twin", ProxyTo: service.URL})

	turnUpgrade(s, "master", "one", "two", "stray", "twin", "sound")
	d := s.StartDaemon(s.Config(site.Settings{}))
	d.WaitLog(turnCode(model.CodeLabelsDisagree), "pod master-coordinator-0 says that it is a coordinator")
	d.WaitLog(turnCode(model.CodeLabelsDisagree), "one-coordinator-0 and two-coordinator-0", "no worker in common")
	d.WaitLog(turnCode(model.CodeLabelsDisagree), "cluster stray has workers that are not among")
	d.WaitLog(turnCode(model.CodeWrongBackend), "twin")
	s.WaitRolledOut("sound-coordinator", "sound-worker")
	s.WaitNoTurn()
	s.WantStill("sound-worker-0", "sound-coordinator-0")
	s.WantSwitches(turnSwitches("sound")...)

	s.Change("master-coordinator", fleet.Label(model.LabelRole, fleet.Coordinator))
	s.WaitRolledOut("master-coordinator", "master-worker")
	s.WaitNoTurn()
	s.WantSwitches(turnSwitches("sound", "master")...)
}
