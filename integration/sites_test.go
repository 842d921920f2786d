package integration

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/twosites"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// The cases share a second control plane. `make test SUITE=sites` has every fault at every step, with the real gateway.
func TestTwoSites(t *testing.T) {
	t.Parallel()
	world := twosites.World{East: harness.New(t), West: harness.NewIsolated(t, controlplane.Options{})}
	world.Gateway = twosites.StandIn(world.East)
	for name, test := range map[string]func(*testing.T, *twosites.Pair){
		"a daemon is killed at each step": sitesKilledAtEachStep,
		"the lock's holder freezes":       sitesHolderFreezes,
		"a partition, as people see it":   sitesPartition,
		"the lock's site is lost":         sitesLockSiteLost,
		"after a group of the other site": sitesAfter,
		"credentials":                     sitesCredentials,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, world.New(t))
		})
	}
}

func sitesWantSwitches(t *testing.T, p *twosites.Pair, want ...string) {
	t.Helper()
	if got := p.Switches(); !slices.Equal(got, want) {
		t.Fatalf("the gateway was told %q, want %q", got, want)
	}
}

func sitesKilledAtEachStep(_ *testing.T, p *twosites.Pair) {
	p.West.Walk(p.ChangeAndStart, func(_ model.Step, release func()) {
		restart := twosites.Kill(p.West)
		release()
		restart()
	})
	p.WaitDone()
}

func sitesHolderFreezes(t *testing.T, p *twosites.Pair) {
	reached, release := p.West.Hold(twosites.Locked)
	p.West.Upgrade()
	p.Start()
	reached()
	thaw := twosites.Freeze(p.West)
	p.East.Upgrade()
	p.East.Daemon.WaitLog(turnCode(model.CodeSiteUnknown))
	p.East.WantStill()
	sitesWantSwitches(t, p)
	release()
	thaw()
	p.WaitDone()
}

func sitesPartition(t *testing.T, p *twosites.Pair) {
	east, west := p.East, p.West
	reached, release := west.Hold(model.StepRestart)
	west.Upgrade()
	p.Start()
	reached()
	east.Upgrade()
	east.WaitKnows(true)
	wait := statusStart(east.Env, "wait", "--group=west/trino")
	sitesEventually(east, []string{"status", "--all-sites"}, "Group trino is", "Group west/trino is ROLLING", west.Cluster, "step restart")
	statusStart(east.Env, "plan", "--all-sites").exits(0, "Group west/trino has", west.Cluster+"-coordinator-0")
	east.Must(statusHas(east.Daemon.Fetch("/"), "west/trino", west.Cluster))
	if alone := statusStart(east.Env, "status").exits(0).output(); strings.Contains(alone, "west/trino") {
		t.Errorf("without --all-sites:\n%s", alone)
	}

	mend := twosites.Partition(west)
	east.WaitKnows(false)
	west.WaitKnows(false)
	// West's turn ends without the lock's site, and east's does not begin although west is routed.
	release()
	west.WaitDone()
	east.Daemon.WaitLog(turnCode(model.CodeSiteUnknown))
	east.WantStill()
	sitesEventually(east, []string{"status", "--all-sites"}, "Site west is UNKNOWN", "ago)", "TrinoRolloutSiteUnknown")
	statusStart(east.Env, "plan", "--all-sites").exits(0, "The restarts to come in west are unknown")
	east.Must(statusHas(east.Daemon.Fetch("/"), "site west is unknown"))
	statusStart(west.Env, "wait").exits(0)
	statusStart(west.Env, "wait", "--all-sites", "--timeout=1s").exits(4, "site east is unknown")
	wait.waitsFor("site west is unknown")

	mend()
	p.WaitDone()
	wait.exits(0, "2/2 pods")
	sitesWantSwitches(t, p, turnSwitches("west", "east")...)
}

func sitesEventually(s *twosites.Site, args []string, parts ...string) {
	s.T.Helper()
	s.Eventually(func() error { return statusHas(statusStart(s.Env, args...).exits(0).output(), parts...) })
}

// It follows the runbook.
func sitesLockSiteLost(t *testing.T, p *twosites.Pair) {
	east, west := p.East, p.West
	reached, _ := east.Hold(twosites.Locked)
	east.Upgrade()
	p.Start()
	reached()
	east.Daemon.Kill()
	twosites.Partition(east)
	west.Upgrade()
	west.Daemon.WaitLog(turnCode(model.CodeSiteUnknown))
	sitesWantSwitches(t, p)

	west.Must(west.Daemon.WriteConfig(west.ConfigAlone()))
	west.WaitDone()
	sitesWantSwitches(t, p, turnSwitches("west")...)
	statusStart(west.Env, "wait", "--all-sites").exits(0, "2/2 pods")
}

func sitesAfter(t *testing.T, p *twosites.Pair) {
	east, west := p.East, p.West
	west.Must(west.Daemon.WriteConfig(strings.Replace(west.Config("after: [east/trino]"), "{", "{syncSkew: 0s, ", 1)))
	west.Upgrade()
	p.Start()
	west.Daemon.WaitLog(turnCode(model.CodeAfterImage), "east/trino")
	west.WantStill()

	// With no new image to tell by, a change must still wait, although east's status says "done" a moment longer.
	reached, release := east.Hold(model.StepDrain)
	west.ChangeClusters(fleet.Image(fleet.OldImage), west.Cluster)
	east.Upgrade()
	west.ChangeClusters(fleet.PodAnnotation("catalog", "2"), west.Cluster)
	reached()
	west.Daemon.WaitLog(turnCode(model.CodeAfterGroup), "east/trino")
	west.WantStill()
	release()
	p.WaitDone()
	sitesWantSwitches(t, p, turnSwitches("east", "west")...)
}

func sitesCredentials(t *testing.T, p *twosites.Pair) {
	east, west := p.East, p.West
	p.Start()
	west.WaitKnows(true)

	peer, err := kubernetes.NewForConfig(west.Credentials(twosites.PeerAccount))
	west.Must(err)
	_, pods := peer.CoreV1().Pods(east.Namespace).List(west.Ctx, metav1.ListOptions{})
	_, ledger := peer.CoreV1().ConfigMaps(east.Namespace).Get(west.Ctx, "trino-rollout-ledger-"+fleet.Group, metav1.GetOptions{})
	_, leader := peer.CoordinationV1().Leases(east.Namespace).Update(west.Ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: model.Name}}, metav1.UpdateOptions{})
	for what, err := range map[string]error{"listing pods": pods, "reading the ledger": ledger, "taking the leader's lease": leader} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s at the other site gave %v, want it forbidden", what, err)
		}
	}

	expired := west.Credentials(twosites.PeerAccount)
	expired.BearerToken = "an-expired-token"
	west.WriteKubeconfig(expired)
	west.Daemon.WaitLog("site east is unknown", "Unauthorized")
	west.Must(os.WriteFile(west.Kubeconfig, []byte("users: [{name: a, user: {token: a-secret-token}}]\nclusters: 7\n"), 0o600))
	west.Daemon.WaitLog("site east is unknown", west.Kubeconfig)
	west.Upgrade()
	west.WantStillThrough(2 * time.Second)

	west.WriteKubeconfig(west.Credentials(twosites.PeerAccount))
	west.WaitDone()
	west.Must(west.Daemon.WriteConfig(strings.Replace(west.Config(""), ", lockSite: east", "", 1)))
	sitesEventually(east, []string{"status"}, "site west takes the lock", "[lock-split]")
	if log := west.Daemon.Log(); strings.Contains(log, "-token") {
		t.Errorf("a token is in the log:\n%s", log)
	}
}
