//go:build realtrino

package realtrino

import (
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/trino-rollout/trino-rollout/development/real/realgateway"
	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

var oneTurnEach = []string{"deactivate a", "activate a", "deactivate b", "activate b"}

// This is the README's path: the daemon has its default values, an adopt entry and the gateway's URL. Two waits are shorter.
func TestRollFailsNoQuery(t *testing.T) {
	t.Parallel()
	s := newScene(t, realtrino.Options{Clusters: twoClusters, Plain: true, StopAtOnce: true})
	s.installDaemon("settle: 3s\n" + s.site.PlainConfig() + "    idleFor: 3s\n")
	s.WantOrder()
	s.startLoad(realtrino.Short, realtrino.Long, realtrino.SlowReader)

	s.upgrade(realtrino.Current.Rebuilt())

	s.wantNoFailedQuery()
	s.WantSetOrder(aWorker, aCoordinator, bWorker, bCoordinator)
	s.wantSwitches(oneTurnEach...)
	verdict := s.waitVerdict("a", func(v status.Verdict) bool { return v.State == model.VerdictGood })
	if t.Log(verdict.Findings()); verdict.Summary() != "passed start, probe, catalogs, rehearsal, canary" {
		t.Error("the release has not passed every check that is on by default")
	}
}

// The gateway's JDBC monitor runs a query on each cluster every 2 s, which is less than idleFor.
func TestUpgradeFromTheOldestReleaseBesideAMonitorThatRunsSQL(t *testing.T) {
	s := newScene(t, realtrino.Options{
		Clusters: twoStatefulSets, From: realtrino.Oldest, To: realtrino.Current,
		Gateway: realgateway.Options{Monitor: realgateway.JDBC}, Values: []realtrino.Values{realtrino.AllowAll},
	})
	s.installDaemon(s.site.DaemonConfig() + "    ignoreQueries: [{user: " + realgateway.MonitorUser + "}]\n")
	s.startLoad()
	s.wantRelease(realtrino.Oldest)

	s.upgrade(realtrino.Current.Image())

	s.wantNoFailedQuery()
	s.wantRelease(realtrino.Current)
	s.WantEachRestartedOnce(4)
	s.wantSwitches(oneTurnEach...)
}

// The control: it shows that these clients notice a careless rollout.
func TestKubernetesAloneFailsQueries(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: twoClusters, Plain: true})
	s.startLoad()

	s.upgrade(realtrino.Current.Rebuilt())

	tally := s.finish()
	if t.Logf("queries: %s", tally); len(tally.Failures) == 0 {
		t.Fatal("no query failed, so the other tests prove nothing")
	}
}

func TestRollOverHTTPSSurvivesTheDaemonBeingKilled(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: twoStatefulSets, Secure: true, StopAtOnce: true})
	s.Must(s.site.LetDaemonView(s.Ctx, false))
	s.startLoad()
	s.installDaemon(s.site.DaemonConfig())
	s.WaitEvent("Warning", "lacks the right to view the queries of all users")
	refused := func() bool { return s.statusHas("lacks the right") }
	s.WaitFor("the status to show the refusal", refused)
	s.Must(s.site.LetDaemonView(s.Ctx, true))
	// Trino reloads its rules late, and a cluster that still refuses would give way to the next.
	s.WaitFor("the daemon to have its right back", func() bool { return !refused() })
	kill := func() { s.Must(s.daemon.KillLeader(s.Ctx)) }

	var transactions errgroup.Group
	for _, client := range s.site.Clients() {
		transactions.Go(func() error { return realtrino.Do(s.Ctx, client, s.site.ClusterURL("a"), realtrino.Transaction) })
	}

	s.upgrade(realtrino.WithPasswords.Rebuilt())
	s.WaitFor("a to leave the gateway", func() bool { return !s.site.Gateway.Active("a") })
	kill()
	s.WaitFor("a to wait for the transactions", func() bool { return s.statusHas("open transactions: ") })
	s.Must(transactions.Wait())
	s.waitRestarting(aCoordinator)
	kill()
	s.waitRestarting(bWorker)
	kill()

	s.wantNoFailedQuery()
	s.WantEachRestartedOnce(4)
	s.wantSwitches(oneTurnEach...)
}

func TestWorkersThatLackACatalogAreUndoneAndTheirRevertRestartsNothing(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: twoStatefulSets})
	s.installDaemon(s.site.DaemonConfig())
	s.startLoad()

	s.upgrade(realtrino.WorkersWithoutTPCH)

	if verdict := s.waitUndone("a"); verdict.Check != model.CheckProbe || !strings.Contains(verdict.Why, string(realtrino.NoCatalog)) {
		t.Errorf("want the probe to have missed a catalog, and the verdict is %+v", verdict)
	}
	s.waitQueries(leastQueries / 2)

	s.upgrade()

	s.wantNoFailedQuery()
	s.WantSetOrder(aWorker, aWorker)
	s.wantSwitches("deactivate a", "activate a")
}

func TestEvictionsFailNoQuery(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: []realtrino.Cluster{{Name: "a", Workers: 2, StatefulSets: true}, {Name: "b", Workers: 1}}})
	s.installDaemon(s.site.DaemonConfig())
	s.startLoad()

	t.Log("a worker goes in service, where only the manual's preStop hook protects its queries")
	s.WaitEvicted(aWorker + "-1")
	s.WaitRestarted(aWorker + "-1")
	s.wantSwitches()

	t.Log("the coordinator gets a turn")
	s.WaitEvicted(aCoordinator + "-0")
	s.WaitRestarted(aCoordinator + "-0")

	s.wantNoFailedQuery()
	s.WantOrder(aWorker+"-1", aCoordinator+"-0")
	s.wantSwitches("deactivate a", "activate a")
}
