package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// crowd is a court of so many outdated clusters, named c00 and up.
func crowd(t *testing.T, clusters int, settings string) *court {
	var fleet []string
	for i := range clusters {
		fleet = append(fleet, fmt.Sprintf("c%02d:o/o", i))
	}
	c := drawCourt(t, strings.Join(fleet, " "))
	c.configureGroup(settings)
	return c
}

// wave brings the pods that were last deleted back, and checks those that go next.
func (c *court) wave(want string) {
	c.t.Helper()
	for _, pod := range c.Deleted {
		c.Put(pod, 'N')
	}
	c.restarts(strings.NewReplacer("W", "-worker-0", "C", "-coordinator-0").Replace(want))
}

func (c *court) firstProvesIt() {
	c.t.Helper()
	c.wave("c00W")
	c.wave("c00C")
}

func (c *court) out() (names []string) {
	for _, backend := range c.backends {
		if !backend.Active {
			names = append(names, backend.Name)
		}
	}
	return names
}

func TestClustersGoTogetherOnceOneHasProvedTheRelease(t *testing.T) {
	c := crowd(t, 6, "maxClustersOut: 3").canaries()
	c.firstProvesIt()
	c.wave("")
	c.leaderChanges()
	c.pass(10 * time.Minute)
	c.wave("c01W c02W c03W")
	c.wave("c01C c02C c03C")
	// Those on their canary count too.
	c.wave("")
	c.pass(10 * time.Minute)
	c.wave("c04W c05W")
}

func TestClustersThatGoTogetherLeaveEnoughInService(t *testing.T) {
	c := crowd(t, 5, "maxClustersOut: 4, minAvailableClusters: 3")
	c.firstProvesIt()
	c.wave("c01W c02W")

	c = crowd(t, 5, "maxClustersOut: 4")
	c.Budget("all", model.LabelComponent+"=worker", "max=2")
	c.firstProvesIt()
	c.wave("c01W c02W")
}

func TestEachRoutingGroupKeepsACluster(t *testing.T) {
	c := crowd(t, 5, "maxClustersOut: 4")
	switched, groups := c.switched, map[string]string{"c01": "etl", "c02": "etl", "c03": "alone"}
	regroup := func() {
		for name, group := range groups {
			c.backend(name).RoutingGroup = group
		}
	}
	regroup()
	c.switched = func(change model.Switch) { switched(change); regroup() }
	c.Config.Defaults.Trino.IdleFor = time.Second
	c.restarts("")
	c.quiet()
	c.firstProvesIt()
	c.wave("")
	if turns := c.plan.Ledger.Turns; len(turns) != 2 || !slices.Equal(c.out(), []string{"c01", "c04"}) {
		t.Errorf("the turns are %+v", turns)
	}
}

func TestAnotherChangeIsProvedAloneToo(t *testing.T) {
	c := crowd(t, 5, "maxClustersOut: 4")
	c.sync("another", "c01", "c02", "c03")
	c.firstProvesIt()
	c.wave("c04W")
	c.wave("c04C")
	c.wave("c01W")
	c.wave("c01C")
	c.wave("c02W c03W")
}

func TestAChangeThatCameAfterTheProofIsNotProved(t *testing.T) {
	c := crowd(t, 4, "maxClustersOut: 3")
	c.firstProvesIt()
	c.sync("later", "c01", "c02", "c03")
	c.wave("c01W")
}

func TestAFailureAmongSeveralStopsTheRest(t *testing.T) {
	c := crowd(t, 6, "maxClustersOut: 2")
	c.faults["c01 probe"] = "no catalog"
	c.firstProvesIt()
	c.wave("c01W c02W")
	c.wave("c01C c02C")
	c.wave("")
	c.pass(time.Minute)
	c.wave("")
	c.finds("c01", model.VerdictBad)
	c.clusterWaits("c03", model.CodeHeld, "c01")
}

func TestTurnsThatOverlapStarveNoEviction(t *testing.T) {
	for _, pod := range []string{"c00-worker-1", "c00-coordinator-0"} {
		c := drawCourt(t, "c00:o/NN c01:o/o c02:o/N c03:o/o c04:o/o")
		c.configureGroup("maxClustersOut: 2")
		c.wave("c00C")
		c.wave("c01W c02C")
		if c.evict(pod).Reason.None() {
			t.Fatalf("%s is evicted while others are down", pod)
		}
		c.wave("c01C")
		c.wave("")
		c.evicts(pod, "")
	}
}

func TestAClusterThatTheGatewayIsSlowToRouteTakesOnePlace(t *testing.T) {
	c := crowd(t, 5, "maxClustersOut: 2")
	switched := c.switched
	c.switched = func(change model.Switch) { switched(change); c.backend("c01").Routed = false }
	c.firstProvesIt()
	c.wave("c01W c02W")
	c.wave("c01C c02C")
	c.wave("c03W")
}

func TestAClusterThatOnlyWaitsForAQueryProvesNothing(t *testing.T) {
	c := crowd(t, 5, "maxClustersOut: 3")
	c.busy("c00")
	c.wave("")
	c.outwait()
	c.wave("c01W")
}

func TestAReleaseThatArrivesAfterItsTrialIsNotProved(t *testing.T) {
	c := crowd(t, 3, "maxClustersOut: 3")
	c.sync("old", "c01", "c02")
	c.firstProvesIt()
	c.wave("")
	c.pass(time.Minute)
	c.sync("new", "c01", "c02")
	c.wave("c01W")
}
