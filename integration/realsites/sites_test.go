//go:build realtrino

// Package realsites runs two control planes, with a daemon on each, behind the real Trino Gateway.
package realsites

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/twosites"
	"github.com/trino-rollout/trino-rollout/development/real/realgateway"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestMain(m *testing.M) { harness.Main(m) }

// lockLapse outlasts a hold on the gateway's lock.
const lockLapse = 27 * time.Second

func newWorld(t *testing.T) twosites.World {
	g, err := realgateway.Start(t.Context(), realgateway.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Close)
	t.Log(g)
	return twosites.World{East: harness.New(t), West: harness.NewIsolated(t, controlplane.Options{}), QueryEvery: time.Second, Gateway: twosites.Gateway{
		URL: g.URL(), User: realgateway.User, PasswordFile: g.PasswordFile(), Active: g.Active, Routed: g.Routed,
		Add: func(name, proxyTo, routingGroup string) error {
			return g.Add(t.Context(), realgateway.Backend{Name: name, ProxyTo: proxyTo, RoutingGroup: routingGroup})
		},
	}}
}

func TestBothSitesFinish(t *testing.T) {
	world := newWorld(t)
	t.Run("undisturbed", func(t *testing.T) {
		t.Parallel()
		p := world.New(t)
		p.ChangeAndStart()
		p.WaitDone()
		if switches := p.Switches(); len(switches) != 4 {
			t.Errorf("a site had to go back: %q", switches)
		}
	})
	for name, fault := range map[string]twosites.Fault{"kill": twosites.Kill, "freeze": twosites.Freeze, "partition": twosites.Partition} {
		for i, site := range []string{"east", "west"} {
			t.Run(name+"-"+site, func(t *testing.T) {
				t.Parallel()
				p := world.New(t)
				disturb(p, p.Sites()[i], fault)
			})
		}
	}
}

// disturb brings a fault at each point of the victim's turn, and keeps it until the other site has given the victim up.
func disturb(p *twosites.Pair, victim *twosites.Site, fault twosites.Fault) {
	victim.Walk(func() {
		// It leads by a moment, so that the faults find the other site waiting with its whole turn to come.
		victim.Upgrade()
		p.Start()
		victim.WaitFor("its turn to begin", func() bool { return len(victim.Steps()) > 0 })
		victim.Other.Upgrade()
	}, func(point model.Step, release func()) {
		victim.Other.WaitKnows(true)
		mend := fault(victim)
		release()
		if point == twosites.Locked {
			time.Sleep(lockLapse)
		}
		victim.Other.WaitKnows(false)
		mend()
		victim.T.Logf("came through at %s", point)
	})
	p.WaitDone()
}
