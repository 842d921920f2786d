package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// court is a site whose checks find what the test has set. It holds a bad release, unless it undoes.
type court struct {
	*site
	// found is keyed as faults is, as in "a canary".
	found map[string]model.Finding
}

func drawCourt(t *testing.T, fleet string) *court {
	c := &court{site: drawSite(t, fleet), found: map[string]model.Finding{}}
	c.Config.Defaults.Trino.IdleFor, c.Config.Defaults.OnBadRelease = 0, config.HoldBadRelease
	c.readings = func() model.Readings {
		readings := c.read()
		for _, backend := range c.backends {
			if pod := c.Pod(backend.Name + "-coordinator-0"); pod != nil {
				report := readings.Coordinators[pod.UID]
				for _, topic := range []model.Topic{model.TopicSample, model.TopicRehearsal, model.TopicCanary, model.TopicPromQL, model.TopicCatalogs, model.TopicHook} {
					key := fmt.Sprint(backend.Name, " ", topic)
					report.Findings = model.With(report.Findings, topic, answer(c.site, key, c.found[key]))
				}
				readings.Coordinators[pod.UID] = report
			}
		}
		return readings
	}
	switched := c.switched
	c.switched = func(change model.Switch) {
		switched(change)
		c.backend(change.Backend).Routed = change.Active
	}
	return c
}

// undoes gives the court the defaults: new pods get their pins, and a bad release is undone.
func (c *court) undoes() *court {
	c.Config.Defaults.OnBadRelease = config.Default().Defaults.OnBadRelease
	c.Pinning()
	return c
}

func (c *court) apart() *court {
	c.site.apart()
	return c
}

func (c *court) rehearses() *court {
	c.Config.Defaults.Trino.Rehearse = &config.Rehearse{Queries: 50}
	return c
}

func (c *court) canaries() *court {
	c.Config.Defaults.Trino.Canary = &config.Canary{For: 10 * time.Minute}
	return c
}

func (r *run) verdict(cluster string) *model.ClusterState {
	return r.plan.Ledger.Cluster(picture.Key(cluster))
}

func (r *run) finds(cluster string, want model.Verdict) {
	r.t.Helper()
	if got := r.verdict(cluster).Verdict(); got != want {
		r.t.Fatalf("the release of %s is %s, want %s; the reason is %q", cluster, got, want, r.plan.Reason)
	}
}

func (r *run) clusterWaits(cluster string, code model.Code, naming string) {
	r.t.Helper()
	for _, c := range r.plan.Clusters {
		if c.Name == cluster && (c.Reason.Code != code || !strings.Contains(c.Reason.String(), naming)) {
			r.t.Fatalf("cluster %s waits for %q: %s\nwant %q naming %q", cluster, c.Reason.Code, c.Reason, code, naming)
		}
	}
}

func (r *run) rule(cluster string, order model.Order) {
	r.pass(time.Second)
	r.annotate(cluster+"-worker", model.AnnotationVerdict, model.Ruling{Order: order, Release: r.verdict(cluster).Latest().ID, At: r.Now}.String())
}

func (r *run) sync(revision string, clusters ...string) {
	for _, cluster := range clusters {
		r.Retemplate(cluster+"-worker", revision)
		r.Retemplate(cluster+"-coordinator", revision)
	}
}

// restartAll does what the subcommand does to a cluster's workers.
func (r *run) restartAll(clusters ...string) {
	for _, cluster := range clusters {
		r.annotate(cluster+"-worker", model.AnnotationRestart, r.Now.Format(time.RFC3339))
		for _, pod := range r.Pods(picture.Key(cluster + "-worker")) {
			r.Put(pod.Name, 'L')
		}
	}
}

// failsProbe has cluster a take its turn, and fail the probe for long enough.
func (c *court) failsProbe(waves string) {
	c.t.Helper()
	c.faults["a probe"] = "no catalog"
	c.finish(waves)
	c.waits(model.CodeProbeFailed, "no catalog")
	c.pass(time.Minute)
	c.restarts("")
}

func TestAFailedProbeStandsWhenItsClusterIsScaledToNoWorkers(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o")
	c.failsProbe("a0, aC")
	c.Set("a-worker").Replicas = 0
	c.Put("a-worker-0", '_')
	for range 3 {
		c.pass(time.Minute)
		c.restarts("")
	}
	c.clusterWaits("b", model.CodeHeld, "cluster a")
	c.told("a false")
}

func TestAFailedProbeHoldsEveryChangeThatWasWaiting(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o c:o/o")
	c.sync("another", "c")
	c.failsProbe("a0, aC")
	c.pass(24 * time.Hour)
	c.seen = nil // Another leader.
	c.waits(model.CodeBadRelease, "no catalog")
	c.clusterWaits("b", model.CodeHeld, "image trino:new")
	c.clusterWaits("c", model.CodeHeld, "had a change waiting")
	c.warns(model.CodeBadTemplate, "cluster b")
	c.told("a false")

	c.annotate("b-worker", model.AnnotationExpedite, c.Now.Add(time.Hour).Format(time.RFC3339))
	c.restarts("")
	c.pass(time.Hour)

	c.sync("fixed", "a", "b")
	clear(c.faults)
	c.finish("a0, aC, b0, bC, c0, cC")
	c.waits("", "")
	if bad := c.plan.Ledger.Refusals; len(bad) > 0 {
		t.Errorf("a mended release is still on record: %+v", bad)
	}
}

func TestIsolateHoldsOnlyTheImage(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o c:o/o")
	c.Config.Defaults.OnBadRelease = config.IsolateBadRelease
	c.sync("another", "c")
	c.failsProbe("a0, aC")
	c.finds("a", model.VerdictPending)
	c.pass(c.Config.Defaults.ProgressDeadline)
	c.finish("c0, cC")
	c.clusterWaits("b", model.CodeHeld, "image trino:new")
}

func TestAProbeThatFailsEverywhereOrPassesAgainIsNoBadRelease(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o")
	c.restarts("a-worker-0")
	c.Put("a-worker-0", 'N')
	c.faults["b probe"] = "no metastore"
	c.failsProbe("aC")
	c.finds("a", model.VerdictPending)

	c.pass(time.Hour)
	c.waits(model.CodeProbeFailed, "")
	c.warns(model.CodeStalled, "verify")
	c.finds("a", model.VerdictPending)

	delete(c.faults, "b probe")
	c.restarts("")
	c.pass(time.Minute)
	c.waits(model.CodeBadRelease, "")
	clear(c.faults)
	c.finish("b0, bC")
	c.finds("a", model.VerdictGood)
}

func TestOnlyALiveReadShowsThatAFirstWaveWasScaledAway(t *testing.T) {
	c := drawCourt(t, "a:N/ooo b:N/ooo").apart()
	c.restarts("a-worker-2")
	c.Put("a-worker-2", 'N')
	c.faults["a probe"] = "no catalog"
	c.waits(model.CodeProbeFailed, "no catalog")
	c.Put("a-worker-2", 'o')
	snap := c.Snapshot()
	snap.Readings, snap.Fresh = c.read(), map[model.Key]bool{picture.Key("a-worker-2"): true}
	if p := plan.Next(snap, c.seen); len(p.Restarts) > 0 {
		t.Errorf("the first wave is forgotten on the cache's word: %s", p.Reason)
	}
	clear(c.faults)
	c.restarts("a-worker-2")
}

func TestAChangeToWorkersAloneTakesATurnWhereItCan(t *testing.T) {
	c := drawCourt(t, "a:N/oo b:N/oo")
	c.failsProbe("a1, a0")
	c.waits(model.CodeBadRelease, "no catalog")
	c.told("a false")
}

func TestABadChangeToWorkersAloneStopsAtItsFirstWave(t *testing.T) {
	c := drawCourt(t, "a:N/ooo b:N/ooo").apart()
	c.Set("a-coordinator").Template.Images = nil
	c.annotate("a-worker", model.AnnotationMaxUnavailable, "2")
	c.restarts("a-worker-2 a-worker-1")
	c.faults["a probe"] = "no catalog"
	c.Put("a-worker-2", 'N')
	c.restarts("")
	c.Put("a-worker-1", 'N')
	c.waits(model.CodeProbeFailed, "no catalog")
	c.clusterWaits("b", model.CodeAwaitsVerdict, "cluster a")
	c.pass(10 * time.Second)
	c.waits(model.CodeBadRelease, "no catalog")

	c.Retemplate("a-worker", "old")
	clear(c.faults)
	c.finish("a2 a1")
	c.finds("a", model.VerdictGood)
	// The revert reached one cluster only.
	c.waits(model.CodeHeld, "image trino:new")
	c.Retemplate("b-worker", "old")
	c.waits("", "")
}

func TestWorkersAreProbedAfterTheirLastWaveToo(t *testing.T) {
	c := drawCourt(t, "a:N/oo b:N/oo").apart()
	c.restarts("a-worker-1")
	c.Put("a-worker-1", 'N')
	c.restarts("a-worker-0")
	c.Put("a-worker-0", 'N')
	c.faults["a probe"] = "no catalog"
	c.waits(model.CodeProbeFailed, "no catalog")
}

func TestAFirstWaveIsNotPassedWhileItsWorkerIsAway(t *testing.T) {
	c := drawCourt(t, "a:N/ooo b:N/NN").apart()
	c.restarts("a-worker-2")
	c.faults["a probe"] = "no catalog"
	c.Put("a-worker-2", 'N')
	c.restarts("")
	c.Put("a-worker-2", 'X')
	clear(c.faults)
	c.waits(model.CodePodDown, "the release is checked with every pod up")
	c.faults["a probe"] = "no catalog"
	c.Put("a-worker-2", 'N')
	c.waits(model.CodeProbeFailed, "no catalog")
}

func TestATurnForALabelTakesNoReleaseThatAnotherClusterHasBegun(t *testing.T) {
	c := drawCourt(t, "a:N/oo b:N/oo").apart()
	c.restarts("a-worker-1")
	c.Put("b-coordinator-0", 'L')
	c.Put("a-worker-1", 'N')
	c.restarts("b-coordinator-0")
	c.faults["b probe"] = "still warming up"
	c.Put("b-coordinator-0", 'N')
	c.waits(model.CodeProbeFailed, "still warming up")
	clear(c.faults)
	c.finish("a0, b1, b0")
}

func TestARestartIsARelease(t *testing.T) {
	r := draw(t, "a:N/NN b:N/NN c:N/NN")
	r.Config.Defaults.Soak = time.Hour
	r.waits("", "")
	r.restartAll("a", "b", "c")
	r.finish("a1, a0")
	r.waits(model.CodeSoak, "cluster a")
	r.pass(time.Hour)
	r.restarts("b-worker-1")
	r.stall("b-worker-1")
	r.restarts("")
	r.clusterWaits("c", model.CodeStalledChange, "restart")

	r.Config.Defaults.MaxStalledClusters = 0
	r.waits(model.CodeHalted, "")
	r.annotate("c-worker", model.AnnotationExpedite, r.Now.Add(time.Hour).Format(time.RFC3339))
	r.finish("c1, c0")
}

func TestPodsThatNeverComeUpHoldOnlyTheSameFields(t *testing.T) {
	r := draw(t, "a:N/oo b:N/oo c:N/oo")
	for set, field := range map[string]string{"a-worker": "env HEAP=1", "b-worker": "env HEAP=2", "c-worker": "env ZONE=1"} {
		r.Set(set).Template.Images, r.Set(set).Template.Fields = []string{"trino:old"}, []string{field}
	}
	r.restarts("a-worker-1")
	r.stall("a-worker-1")
	r.finish("c1, c0")
	r.clusterWaits("b", model.CodeStalledChange, "env HEAP")
}

func TestAFixIsTriedOnTheBadClusterFirst(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o c:N/N")
	c.failsProbe("a0, aC")
	c.Config.Settle = 10 * time.Second
	c.sync("fixed", "b")
	c.restarts("")
	c.pass(5 * time.Second)
	c.sync("fixed", "a")
	c.restarts("")
	c.pass(5 * time.Second)
	c.restarts("")
	c.pass(5 * time.Second)
	c.failsProbe("a0, aC")
	c.clusterWaits("b", model.CodeHeld, "image trino:fixed")
	c.told("a false")
}

func TestARehearsalKeepsABadReleaseFromItsFirstUser(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o").rehearses()
	c.lag = time.Second
	c.waits(model.CodeTurn, "taking a sample")
	c.lag, c.faults["a rehearsal"] = 0, "refused"
	c.finish("a0, aC")
	c.waits(model.CodeTrinoUnknown, "cannot rehearse")
	clear(c.faults)
	c.found["a rehearsal"] = model.Finding{Outcome: model.Failed, Note: "query 1 fails with CATALOG_NOT_FOUND"}
	c.waits(model.CodeBadRelease, "CATALOG_NOT_FOUND")
	clear(c.found)
	c.pass(time.Hour)
	c.waits(model.CodeBadRelease, "CATALOG_NOT_FOUND")
	c.told("a false")

	c.rule("a", model.OrderAccept)
	c.found["b rehearsal"] = model.Finding{Outcome: model.Unable, Moot: true, Note: "no query"}
	c.finish("b0, bC")
	c.told("a false, a true, b false, b true")
	if note := c.verdict("b").Notes[model.CheckRehearsal]; note != "no query" {
		t.Errorf("the rehearsal of b left the note %q", note)
	}
}

func TestACanary(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o").canaries()
	c.Config.Defaults.Trino.Canary.PromQL = &config.PromQL{}
	c.Config.Defaults.Soak = time.Minute
	c.found["a sample"] = model.Finding{Before: model.Baseline{Queries: model.Tally{Queries: 100, Failed: 3}}}
	c.finish("a0, aC")
	c.waits(model.CodeCanary, "until 2030-01-07T12:10:00Z")
	if before := c.verdict("a").Attempt.Baseline.Queries; before.Failed != 3 {
		t.Errorf("it is compared with %+v", before)
	}
	c.faults["a promql"] = "connection refused"
	c.pass(time.Hour)
	c.waits(model.CodeCanaryUnknown, "connection refused")
	clear(c.faults)
	c.waits(model.CodeSoak, "cluster a")
	c.pass(time.Minute)
	c.finish("b0, bC")
	c.rule("b", model.OrderPass)
	c.waits("", "")
}

func TestAFailedCanaryLeavesUnlessItIsTheLast(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o").canaries()
	c.finish("a0, aC")
	c.backend("b").Routed = false
	c.found["a canary"] = model.Finding{Outcome: model.Failed, Note: "9 of 20 queries failed"}
	c.waits(model.CodeBadRelease, "must stay in the gateway")
	c.told("a false, a true")
	c.backend("b").Routed = true
	c.waits(model.CodeBadRelease, "9 of 20")
	c.told("a false, a true, a false")
	c.backend("b").Routed = false
	c.waits(model.CodeBadRelease, "9 of 20")
	c.told("a false, a true, a false, a true")
}

func TestTwoClustersDoNotLeaveAtOnce(t *testing.T) {
	for fleet, want := range map[string]string{"a:o/o b:o/o": "a false", "a:o/o b:o/o c:N/N": "a false, b false"} {
		c := drawCourt(t, fleet)
		c.finish("a0, aC, b0, bC")
		c.switches = nil
		c.rule("a", model.OrderUndo)
		c.rule("b", model.OrderUndo)
		snap := c.Snapshot()
		snap.Readings = c.readings()
		if turns := plan.Next(snap, c.seen).Ledger.Turns; len(turns) != 1 {
			t.Errorf("the turns %+v begin, want one", turns)
		}
		c.restarts("")
		c.told(want)
	}
}

func TestWorkersGetACanaryAfterTheirFirstWaveAndTheirLast(t *testing.T) {
	c := drawCourt(t, "a:N/ooo b:N/N").canaries().apart()
	c.finish("a2")
	c.waits(model.CodeCanary, "until")
	c.pass(10 * time.Minute)
	c.finish("a1, a0")
	c.waits(model.CodeCanary, "until")
	c.pass(10 * time.Minute)
	c.waits("", "")
}

func TestAReleaseThatCameWithADeadPodIsJudgedToo(t *testing.T) {
	c := drawCourt(t, "a:N/N b:N/N").rehearses()
	c.waits("", "")
	c.Retemplate("a-coordinator", "next")
	c.Put("a-coordinator-0", 'N')
	c.found["a rehearsal"] = model.Finding{Outcome: model.Failed, Note: "query 1 fails"}
	c.waits(model.CodeBadRelease, "query 1")
	c.told("a false")
}

func TestAnAbortBeforeTheFirstRestartLeavesTheClusterInService(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o")
	c.queries["a"] = model.Queries{Unfinished: 1}
	c.waits(model.CodeBusy, "")
	c.rule("a", model.OrderAbort)
	c.waits(model.CodeBadRelease, "trino-rollout abort")
	c.told("a false, a true")
}

func TestAFixIsNotBlamedForTheWorkersThatItHasYetToReplace(t *testing.T) {
	c := drawCourt(t, "a:N/ooo")
	c.finish("a2, a1, a0")
	c.rule("a", model.OrderUndo)
	c.restarts("")
	c.Retemplate("a-worker", "fixed")
	c.faults["a probe"] = "a worker lacks a catalog"
	c.finish("a2, a1, a0")
	clear(c.faults)
	c.waits("", "")
}

func TestNewWorkersAreNotBlamedBesideTheirOldCoordinator(t *testing.T) {
	c := drawCourt(t, "a:o/oN b:N/N")
	c.Record = model.Record{ResourceVersion: "1", Data: `{"version":1,"rolling":["ns/a"]}`}
	c.annotate("a-coordinator", model.AnnotationPaused, "true")
	c.faults["a probe"] = "no active worker"
	for range 3 {
		c.restarts("")
		c.pass(time.Minute)
	}
	c.finds("a", model.VerdictPending)
}

func TestAReleaseIsNotGoodWhileItsOnlyPodIsBeingEvicted(t *testing.T) {
	r := draw(t, "a:N/o")
	r.Store(model.Ledger{Holds: []model.Hold{{Pod: picture.Key("a-worker-0"), UID: r.Pod("a-worker-0").UID, Cause: model.CauseEviction, At: r.Now}}})
	r.restarts("")
	r.finds("a", model.VerdictPending)
}

func TestAnOutageRefusesNothing(t *testing.T) {
	for name, faults := range map[string][]string{
		"of the gateway":                {"gateway"},
		"of the way to the coordinator": {"a started", "a workers", "a probe", "a queries", "a rehearsal"},
	} {
		t.Run(name, func(t *testing.T) {
			c := drawCourt(t, "a:o/o b:o/o").rehearses().undoes()
			c.faults["a rehearsal"] = "not yet"
			c.finish("a0, aC")
			clear(c.faults)
			for _, fault := range faults {
				c.faults[fault] = "connection refused"
			}
			for range 4 {
				c.restarts("")
				c.pass(time.Hour)
			}
			c.finds("a", model.VerdictPending)
			c.clusterWaits("b", model.CodeStalledChange, "image trino:new")
			clear(c.faults)
			c.finish("b0, bC")
			c.waits("", "")
		})
	}
}

func TestOnlyALiveListMakesAReleaseGood(t *testing.T) {
	r := draw(t, "a:N/o")
	r.restarts("a-worker-0")
	r.Put("a-worker-0", 'N')
	snap := r.Snapshot()
	snap.Fresh = map[model.Key]bool{picture.Key("a-worker-0"): true}
	if p := plan.Next(snap, r.seen); p.Ledger.Clusters[0].Verdict() != model.VerdictPending {
		t.Errorf("on the cache's word it is %s", p.Ledger.Clusters[0].Verdict())
	}
	r.waits("", "")
}

func TestARemovalIsAChange(t *testing.T) {
	r := draw(t, "a:N/N b:N/N c:N/N")
	for _, cluster := range []string{"a", "b", "c"} {
		r.Set(cluster + "-coordinator").Template.Fields = []string{"env HEAP=1", "env SECRET=" + cluster}
	}
	r.waits("", "")
	for cluster, fields := range map[string][]string{"a": {"env HEAP=1"}, "b": {"env HEAP=1"}, "c": {"env HEAP=2", "env SECRET=c"}} {
		r.Retemplate(cluster+"-coordinator", "next")
		template := &r.Set(cluster + "-coordinator").Template
		template.Images, template.Fields = []string{"trino:new"}, fields
	}
	r.restarts("a-coordinator-0")
	r.stall("a-coordinator-0")
	r.finish("cC")
	r.clusterWaits("b", model.CodeStalledChange, "env SECRET")
}

func TestAbortNeedsAReleaseThatIsOnItsWay(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o").undoes()
	c.finish("a0, aC, b0, bC")
	c.pass(time.Hour)
	c.annotate("b-worker", model.AnnotationPaused, "true")
	c.sync("next", "b")
	c.restarts("")
	c.rule("a", model.OrderAbort)
	c.restarts("")
	c.finds("a", model.VerdictGood)

	c.sync("next", "a")
	c.finish("a0, aC")
	c.rule("a", model.OrderAbort)
	c.finish("a0, aC")
	c.finds("a", model.VerdictUndone)
	c.annotate("b-worker", model.AnnotationPaused, "false")
	c.restarts("")
	c.clusterWaits("b", model.CodeHeld, "image trino:next")
}

func TestAParkedClusterProvesNothingUntilItHasWorkers(t *testing.T) {
	c := drawCourt(t, "a:o/o b:N/N").undoes()
	c.restarts("a-worker-0")
	c.Set("a-worker").Replicas = 0
	c.Put("a-worker-0", '_')
	c.finish("aC")
	c.waits("", "")
	c.finds("a", model.VerdictUnchecked)

	c.Set("a-worker").Replicas = 1
	c.Put("a-worker-0", 'N')
	c.faults["a probe"] = "no catalog"
	c.restarts("")
	c.pass(time.Minute)
	c.restarts("a-worker-0")
	c.runs("a-worker-0", "new")
}

func TestOnlyALiveListShowsThatAClusterIsUnusable(t *testing.T) {
	r := draw(t, "a:N/x")
	r.configureGroup(`windows: [{days: [Sun], start: "01:00", end: "02:00"}]`)
	snap := r.Snapshot()
	snap.Fresh = map[model.Key]bool{picture.Key("a-worker-0"): true}
	if p := plan.Next(snap, nil); len(p.Restarts) > 0 {
		t.Errorf("it passes its window on the cache's word: %s", p.Reason)
	}
	r.restarts("a-worker-0")
}
