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

// court is a site whose checks find what the test has set, and whose StatefulSets can be written.
type court struct {
	*site
	// found is keyed as faults is, as in "a canary".
	found    map[string]model.Finding
	restores []string
	// locked makes every write of a template fail.
	locked bool
}

func drawCourt(t *testing.T, fleet string) *court {
	c := &court{site: drawSite(t, fleet), found: map[string]model.Finding{}}
	c.Config.Defaults.Trino.IdleFor = 0
	c.readings = func() model.Readings {
		c.restore()
		readings := c.read()
		for _, backend := range c.backends {
			if pod := c.Pod(backend.Name + "-coordinator-0"); pod != nil {
				report := readings.Coordinators[pod.UID]
				for _, topic := range []model.Topic{model.TopicSample, model.TopicRehearsal, model.TopicCanary, model.TopicPromQL} {
					key := fmt.Sprint(backend.Name, " ", topic)
					*report.Findings.Of(topic) = answer(c.site, key, c.found[key])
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

// restore carries out the last plan's writes.
func (c *court) restore() {
	if c.plan == nil {
		return
	}
	for _, write := range c.plan.Writes {
		if c.restores = append(c.restores, write.Set.Name+" "+write.Revision); !c.locked {
			c.Retemplate(write.Set.Name, write.Revision)
			c.annotate(write.Set.Name, model.AnnotationUndone, write.Mark)
		}
	}
	c.plan.Writes = nil
}

func (c *court) rehearses() *court {
	c.Config.Defaults.Trino.Rehearse = &config.Rehearse{Queries: 50}
	return c
}

func (c *court) canaries() *court {
	c.Config.Defaults.Trino.Canary = &config.Canary{For: 10 * time.Minute}
	return c
}

func (r *run) verdict(cluster string) *model.Verdict {
	return r.plan.Ledger.Verdict(picture.Key(cluster))
}

func (r *run) finds(cluster string, want model.VerdictState) {
	r.t.Helper()
	if got := r.verdict(cluster); got.State != want {
		r.t.Fatalf("the release of %s is %s, want %s; the reason is %q", cluster, got.State, want, r.plan.Reason)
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
	r.annotate(cluster+"-worker", model.AnnotationVerdict, model.Ruling{Order: order, Release: r.verdict(cluster).Release, At: r.Now}.String())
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
	if bad := c.verdict("a").Bad; !bad.None() {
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

func TestLabelsEvictionsAndRepairsGoOnUnderAHold(t *testing.T) {
	c := drawCourt(t, "a:o/o b:N/oo c:N/NN")
	c.Set("b-worker").Template.Images = []string{"trino:old"}
	c.failsProbe("a0, aC")
	c.Put("b-worker-0", 'l')
	c.finish("b0")
	c.evicts("c-worker-0", "")
	c.Put("c-worker-0", 'N')
	c.Put("b-worker-1", 'x')
	c.finish("b1")
}

func TestAProbeThatFailsEverywhereOrPassesAgainIsNoBadRelease(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o")
	c.restarts("a-worker-0")
	c.Put("a-worker-0", 'N')
	c.faults["b probe"] = "no metastore"
	c.failsProbe("aC")
	c.finds("a", model.VerdictPending)

	delete(c.faults, "b probe")
	c.waits(model.CodeBadRelease, "")
	clear(c.faults)
	c.finish("b0, bC")
	c.finds("a", model.VerdictGood)
}

func TestOnlyALiveReadShowsThatAFirstWaveWasScaledAway(t *testing.T) {
	c := drawCourt(t, "a:N/ooo b:N/ooo")
	c.restarts("a-worker-2")
	c.Put("a-worker-2", 'N')
	c.faults["a probe"] = "no catalog"
	c.waits(model.CodeProbeFailed, "no catalog")
	c.Put("a-worker-2", 'o')
	snap := c.Snapshot()
	snap.Readings, snap.Fresh = c.read(), map[model.Key]bool{}
	if p := plan.Next(snap, c.seen); !p.Ledger.Verdict(snap.Clusters[0].Key).Restarted {
		t.Errorf("the first wave is forgotten on the cache's word: %s", p.Reason)
	}
	clear(c.faults)
	c.restarts("a-worker-2")
}

func TestABadChangeToWorkersAloneStopsAtItsFirstWave(t *testing.T) {
	c := drawCourt(t, "a:N/ooo b:N/ooo")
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
	c.told("a false")

	c.Retemplate("a-worker", "old")
	clear(c.faults)
	c.finish("a2 a1")
	c.told("a false, a true")
	c.finds("a", model.VerdictGood)
	// The revert reached one cluster only.
	c.waits(model.CodeHeld, "image trino:new")
	c.Retemplate("b-worker", "old")
	c.waits("", "")
}

func TestWorkersAreProbedAfterTheirLastWaveToo(t *testing.T) {
	c := drawCourt(t, "a:N/oo b:N/oo")
	c.restarts("a-worker-1")
	c.Put("a-worker-1", 'N')
	c.restarts("a-worker-0")
	c.Put("a-worker-0", 'N')
	c.faults["a probe"] = "no catalog"
	c.waits(model.CodeProbeFailed, "no catalog")
}

func TestAFirstWaveIsNotPassedWhileItsWorkerIsAway(t *testing.T) {
	c := drawCourt(t, "a:N/ooo b:N/NN")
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
	c := drawCourt(t, "a:N/oo b:N/oo")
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
	c.found["a rehearsal"] = model.Finding{Bad: "query 1 fails with CATALOG_NOT_FOUND"}
	c.waits(model.CodeBadRelease, "CATALOG_NOT_FOUND")
	clear(c.found)
	c.pass(time.Hour)
	c.waits(model.CodeBadRelease, "CATALOG_NOT_FOUND")
	c.told("a false")

	c.rule("a", model.OrderAccept)
	c.found["b rehearsal"] = model.Finding{Blind: true, Note: "no query"}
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
	c.found["a sample"] = model.Finding{Tally: model.Tally{Queries: 100, Failed: 3}}
	c.finish("a0, aC")
	c.waits(model.CodeCanary, "until 2030-01-07T12:10:00Z")
	if before := c.verdict("a").Before; before.Failed != 3 {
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
	c.found["a canary"] = model.Finding{Bad: "9 of 20 queries failed"}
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
	for fleet, want := range map[string]string{"a:N/N b:N/N": "a false", "a:N/N b:N/N c:N/N": "a false, b false"} {
		c := drawCourt(t, fleet)
		c.waits("", "")
		c.rule("a", model.OrderAbort)
		c.rule("b", model.OrderAbort)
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
	c := drawCourt(t, "a:N/ooo b:N/N").canaries()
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
	c.found["a rehearsal"] = model.Finding{Bad: "query 1 fails"}
	c.waits(model.CodeBadRelease, "query 1")
	c.told("a false")
}

func undone(t *testing.T) *court {
	c := drawCourt(t, "a:o/o b:o/o").rehearses()
	c.Config.Defaults.OnBadRelease = config.UndoBadRelease
	c.faults["a rehearsal"] = "not yet"
	c.finish("a0, aC")
	clear(c.faults)
	c.found["a rehearsal"] = model.Finding{Bad: "query 1 fails"}
	return c
}

func (c *court) wrote(want string) {
	c.t.Helper()
	if got := strings.Join(c.restores, ", "); got != want {
		c.t.Fatalf("put back %q, want %q", got, want)
	}
}

// goesBack lets the undo restart the cluster, on templates that pass.
func (c *court) goesBack() {
	c.t.Helper()
	if c.next() == "" {
		c.restarts("a-worker-0")
	}
	c.Put("a-worker-0", 'N')
	clear(c.found)
	c.finish("aC")
	c.waits(model.CodeUndone, "query 1 fails")
}

func TestAnUndoWritesOnceAndHoldsTheGroup(t *testing.T) {
	c := undone(t)
	c.goesBack()
	c.wrote("a-worker old, a-coordinator old")
	c.told("a false, a true")
	c.clusterWaits("b", model.CodeHeld, "")

	c.sync("new", "a")
	c.pass(time.Hour)
	c.waits(model.CodeUndoFailed, "has written the bad template again")
	c.wrote("a-worker old, a-coordinator old")
	c.told("a false, a true")

	c.sync("old", "a", "b")
	c.waits("", "")
}

func TestAnUndoThatDoesNotHelpIsNotRepeated(t *testing.T) {
	c := undone(t)
	c.finish("a0, aC")
	c.pass(time.Hour)
	c.waits(model.CodeUndoFailed, "its last good templates fail too")
	c.wrote("a-worker old, a-coordinator old")
	c.clusterWaits("b", model.CodeHeld, "image trino:new")
}

func TestAnUndoThatCannotBeWrittenSaysSo(t *testing.T) {
	c := undone(t)
	c.locked = true
	c.restarts("")
	c.pass(10 * time.Second)
	c.waits(model.CodeUndoFailed, "cannot be written")
	c.locked = false
	c.pass(10 * time.Second)
	c.goesBack()
}

func TestPromoteAfterAnUndoLetsTheReleaseThrough(t *testing.T) {
	c := undone(t)
	c.goesBack()
	c.rule("a", model.OrderAccept)
	c.finish("b0, bC")
	c.sync("new", "a")
	c.found["a rehearsal"] = model.Finding{Bad: "query 1 fails"}
	c.finish("a0, aC")
	c.waits("", "")
}

func TestUndoByHand(t *testing.T) {
	c := drawCourt(t, "a:o/o b:N/N")
	c.finish("a0, aC")
	c.rule("a", model.OrderUndo)
	c.finish("a0, aC")
	c.waits(model.CodeUndone, "trino-rollout undo")

	// The ruling stays on the set, and is not obeyed again.
	c.sync("fixed", "a")
	c.finish("a0, aC")
	c.sync("new", "a")
	c.finish("a0, aC")
	c.waits("", "")

	c.rule("b", model.OrderUndo)
	c.waits(model.CodeUndoFailed, "no earlier template")
	c.sync("fixed", "b")
	c.finish("b0, bC")
	c.waits("", "")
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
	c.rule("a", model.OrderAbort)
	c.restarts("")
	c.Retemplate("a-worker", "fixed")
	c.faults["a probe"] = "a worker lacks a catalog"
	c.finish("a2, a1, a0")
	clear(c.faults)
	c.waits("", "")
}
