//go:build realtrino

package realtrino

import (
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/trino-rollout/trino-rollout/development/fleet"
	"github.com/trino-rollout/trino-rollout/development/realgateway"
	"github.com/trino-rollout/trino-rollout/development/realtrino"
)

var oneTurnEach = []string{"deactivate a", "activate a", "deactivate b", "activate b"}

func TestRollFailsNoQuery(t *testing.T) {
	t.Parallel()
	s := newScene(t, realtrino.Options{Clusters: twoClusters, Customize: stopAtOnce})
	s.StartDaemon(s.site.DaemonConfig())
	s.startLoad(realtrino.Short, realtrino.Long, realtrino.SlowReader)

	s.ChangeAll(fleet.Image(fleet.NewImage))

	s.wantNoFailedQuery()
	s.WantOrder("a-worker-0", "a-coordinator-0", "b-worker-0", "b-coordinator-0")
	s.wantSwitches(oneTurnEach...)
}

// The gateway's JDBC monitor runs a query on each cluster every 2 s, which is less than idleFor.
func TestUpgradeFromTheOldestReleaseBesideAMonitorThatRunsSQL(t *testing.T) {
	s := newScene(t, realtrino.Options{
		Clusters: twoClusters, From: realtrino.Oldest, Gateway: realgateway.Options{Monitor: realgateway.JDBC}, Customize: allowAll,
	})
	s.StartDaemon(s.site.DaemonConfig() + "    ignoreQueries: [{user: " + realgateway.MonitorUser + "}]\n")
	s.startLoad()
	s.wantRelease(realtrino.Oldest)

	s.ChangeAll(fleet.Image(fleet.NewImage))

	s.wantNoFailedQuery()
	s.wantRelease(realtrino.Current)
	s.WantEachRestartedOnce(4)
	s.wantSwitches(oneTurnEach...)
}

// The control: it shows that these clients notice a careless rollout.
func TestKubernetesAloneFailsQueries(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: twoClusters}, fleet.RollingUpdate)
	s.startLoad()

	s.ChangeAll(fleet.Image(fleet.NewImage))

	if tally := s.finish(); len(tally.Failures) == 0 {
		t.Fatal("no query failed, so the other tests prove nothing")
	}
}

func TestRollOverHTTPSSurvivesTheDaemonBeingKilled(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: twoClusters, Secure: true, Customize: stopAtOnce})
	s.Must(s.site.LetDaemonView(false))
	s.startLoad()
	daemon := s.StartDaemon(s.site.DaemonConfig())
	s.WaitEvent("Warning", "lacks the right to view the queries of all users")
	refused := func() bool { return strings.Contains(daemon.Fetch("/api/v1/status"), "lacks the right") }
	s.WaitFor("the status to show the refusal", refused)
	s.Must(s.site.LetDaemonView(true))
	// Trino reloads its rules late, and a cluster that still refuses would give way to the next.
	s.WaitFor("the daemon to have its right back", func() bool { return !refused() })
	kill := func() {
		daemon.Kill()
		daemon.Run()
	}

	var transactions errgroup.Group
	for _, client := range s.site.Clients() {
		transactions.Go(func() error { return realtrino.Do(s.Ctx, client, s.site.ClusterURL("a"), realtrino.Transaction) })
	}

	s.ChangeAll(fleet.Image(fleet.NewImage))
	s.WaitFor("a to leave the gateway", func() bool { return !s.site.Gateway.Active("a") })
	kill()
	s.WaitFor("a to wait for the transactions", func() bool { return strings.Contains(daemon.Fetch("/api/v1/status"), "open transactions: ") })
	s.Must(transactions.Wait())
	s.WaitDeleted("a-coordinator-0")
	kill()
	s.WaitDeleted("b-worker-0")
	kill()

	s.wantNoFailedQuery()
	s.WantEachRestartedOnce(4)
	s.wantSwitches(oneTurnEach...)
}

func TestAMissingCatalogKeepsItsClusterOutUntilItIsMended(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: twoClusters})
	daemon := s.StartDaemon(s.site.DaemonConfig())
	s.startLoad()

	s.ChangeAll(fleet.Only(fleet.Worker, realtrino.NoTPCH.Release()))

	daemon.WaitLog("stays out", "tpch", string(realtrino.NoCatalog))
	s.waitQueries(leastQueries / 2)
	s.WantOrder("a-worker-0")
	s.wantSwitches("deactivate a")

	s.ChangeAll(realtrino.Mended())

	s.wantNoFailedQuery()
	s.WantOrder("a-worker-0", "a-worker-0")
	s.wantSwitches("deactivate a", "activate a")
}

func TestEvictionsFailNoQuery(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: []realtrino.Cluster{{Name: "a", Workers: 2}, {Name: "b", Workers: 1}}})
	s.InstallWebhooks(s.site.DaemonConfig()).StartDaemon()
	s.startLoad()

	t.Log("a worker goes in service, where only the manual's preStop hook protects its queries")
	s.WaitEvicted("a-worker-1")
	s.WaitRestarted("a-worker-1")
	s.wantSwitches()

	t.Log("the coordinator gets a turn")
	s.WaitEvicted("a-coordinator-0")
	s.WaitRestarted("a-coordinator-0")

	s.wantNoFailedQuery()
	s.WantOrder("a-worker-1", "a-coordinator-0")
	s.wantSwitches("deactivate a", "activate a")
}
