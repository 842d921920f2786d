//go:build realtrino

package realtrino

import (
	"flag"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/real/clients"
	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
	"github.com/trino-rollout/trino-rollout/pkg/doctor"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

var (
	faults       = flag.String("faults", "", "the errors of the bad releases to try, with commas between; all if empty")
	goodReleases = flag.Int("good-releases", 1, "how many good releases to roll")
)

func newShop(t *testing.T) *scene {
	t.Helper()
	s := newScene(t, realtrino.Options{Clusters: twoClusters, Shop: true, StopAtOnce: true})
	s.installDaemon(s.site.UncheckedConfig())
	return s
}

// seenByUsers has the faults that validating a query as the daemon's user does not show, with the error that users get.
var seenByUsers = map[realtrino.Fault]string{realtrino.StricterRule: "Access Denied", realtrino.LittleMemory: "memory limit", realtrino.Slow: "no error at all"}

// No check is configured. Each bad release is synced over the one before, so the clusters start once.
func TestABadReleaseReachesOneClusterAndIsUndone(t *testing.T) {
	s := newShop(t)
	var last status.Verdict
	chosen := append(slices.Clone(realtrino.Faults), realtrino.Slow)
	if *faults != "" {
		chosen = nil
		for name := range strings.SplitSeq(*faults, ",") {
			chosen = append(chosen, realtrino.Fault(name))
		}
	}
	for _, fault := range chosen {
		// Only the canary needs many queries, and fewer leave the processor to the restarts.
		rest, wantCheck, users := 3*time.Second, model.CheckRehearsal, seenByUsers[fault]
		if users != "" {
			rest, wantCheck = time.Second, model.CheckCanary
		}
		works := slices.Clone(realtrino.ShopWorks)
		for i := range works {
			works[i].Rest = rest
		}
		s.startLoad(works...)

		s.upgrade(s.site.Spoiled(fault)...)

		last = s.waitVerdict("a", func(v status.Verdict) bool {
			s.wantUntouched("b")
			return v.Refused != "" && v.Refused != last.Refused
		})
		s.WaitFor("a to be out of the gateway", func() bool { return !s.site.Gateway.Active("a") })
		out := time.Now()
		s.waitUndone("a")
		for _, work := range realtrino.ShopWorks {
			s.Must(realtrino.Do(s.Ctx, s.site.JDBC, s.site.ClusterURL("a"), work))
		}
		tally := s.load.Stop()
		t.Logf("%s: queries: %s; refused by the %s: %s", fault, tally, last.Check, last.Why)
		s.WantSetOrder(aWorker, aCoordinator, aWorker, aCoordinator)

		if users != "" && len(tally.Failed) > 0 {
			t.Logf("%s: out of the gateway %s after the first failed query", fault, out.Sub(tally.Failed[0].To).Round(100*time.Millisecond))
			tally.Failures = slices.DeleteFunc(tally.Failures, func(f string) bool { return strings.Contains(f, users) })
		}
		if last.Check != wantCheck || len(tally.Failures) > 0 {
			t.Errorf("%s: want it refused by the %s, and none of these:\n%s", fault, wantCheck, strings.Join(tally.Failures, "\n"))
		}
	}
}

func (s *scene) wantUntouched(cluster string) {
	s.T.Helper()
	if order := s.History().SetOrder(); slices.Contains(order, cluster+"-trino-worker") {
		s.T.Fatalf("the release has reached %s: %v", cluster, order)
	}
}

func TestAGoodReleasePassesBesideABrokenQueryAndADroppedTable(t *testing.T) {
	s := newShop(t)
	reading := func(user, table string) realtrino.Work {
		return realtrino.Work{Name: table, Rows: 1, Job: clients.Job{User: user, Statements: []string{"SELECT * FROM shop.public." + table}}}
	}
	for run := range *goodReleases {
		s.Must(s.site.ShopSQL(s.Ctx, "CREATE TABLE doomed AS SELECT 1 AS item"))
		s.startLoad(realtrino.ShopWorks...)
		unlucky := s.site.StartLoad(s.Ctx, reading("intern", "misspelt"), reading("report", "doomed"))
		s.WaitFor("the table to be read", func() bool { return unlucky.Tally().Passed >= 10 })

		s.upgrade(realtrino.Annotation("release", strconv.Itoa(run)))
		s.waitRestarting(aWorker)
		s.Must(s.site.ShopSQL(s.Ctx, "DROP TABLE doomed"))

		for _, cluster := range twoClusters {
			s.waitRestarting(cluster.Name + "-trino-coordinator")
			verdict := s.waitVerdict(cluster.Name, func(v status.Verdict) bool { return v.State == model.VerdictGood || v.Refused != "" })
			t.Logf("%s: %v", cluster.Name, verdict.Notes)
			if verdict.Refused != "" {
				t.Fatalf("run %d was refused on %s by the %s: %s", run, cluster.Name, verdict.Check, verdict.Why)
			}
		}
		s.wantNoFailedQuery()
		t.Logf("the two unlucky users' queries: %s", unlucky.Stop())
	}
}

func TestADrainDoesNotTakeTheLastCopyOfACatalog(t *testing.T) {
	s := newScene(t, realtrino.Options{Clusters: twoStatefulSets, Plain: true, StopAtOnce: true, Values: []realtrino.Values{
		`server: {coordinatorExtraConfig: "http-server.process-forwarded=true\ncatalog.management=dynamic\ncatalog.store=memory", workerExtraConfig: catalog.management=dynamic}`,
	}})
	create := func(cluster string) {
		_, err := s.site.Python.Run(s.Ctx, s.site.ClusterURL(cluster), clients.Job{Statements: []string{"CREATE CATALOG tpch USING tpch"}})
		s.Must(err)
	}
	s.installDaemon("settle: 3s\n" + s.site.PlainConfig() + "    idleFor: 3s\n")
	create("a")
	create("b")
	if !slices.ContainsFunc(s.doctor(), func(f doctor.Finding) bool { return f.Check == "volatile-catalogs" }) {
		t.Error("doctor does not warn")
	}
	s.startLoad(realtrino.Short)

	for _, cluster := range []string{"a", "b"} {
		s.WaitEvicted(cluster + "-trino-coordinator-0")
		s.WaitFor(cluster+" to miss its catalog", func() bool { return s.statusHas("cluster " + cluster + " has restarted without these catalogs: tpch") })
		if cluster == "a" {
			s.WaitRefused(bCoordinator+"-0", "cluster a")
			s.waitQueries(40)
			s.wantSwitches("deactivate a")
		}
		create(cluster)
	}
	s.wantNoFailedQuery()
	s.wantSwitches(oneTurnEach...)
}
