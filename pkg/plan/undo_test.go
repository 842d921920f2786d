package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func (r *run) runs(pod, revision string) {
	r.t.Helper()
	if got := r.Pod(pod).Revision; got != revision {
		r.t.Fatalf("%s runs %s, want %s", pod, got, revision)
	}
}

// stray puts a pod that the webhook did not see, and that so has its owner's template.
func (r *run) stray(set, pod string) {
	r.pass(time.Second)
	r.Pins(set, false)
	r.Put(pod, 'N')
	r.Pins(set, true)
}

// refuses has cluster a take its turn, and leaves the rehearsal's refusal for the next plan.
func (c *court) refuses() *court {
	c.t.Helper()
	c.faults["a rehearsal"] = "not yet"
	c.finish("a0, aC")
	clear(c.faults)
	c.found["a rehearsal"] = model.Finding{Outcome: model.Failed, Note: "query 1 fails"}
	return c
}

// goesBack lets the undo restart cluster a, on templates that pass.
func (c *court) goesBack() *court {
	c.t.Helper()
	c.restarts("a-worker-0")
	c.Put("a-worker-0", 'N')
	clear(c.found)
	c.finish("aC")
	c.waits(model.CodeUndone, "query 1 fails")
	c.runs("a-coordinator-0", "old")
	return c
}

func undone(t *testing.T) *court {
	return drawCourt(t, "a:o/o b:o/oo").rehearses().undoes().refuses().goesBack()
}

func TestAnUndoHoldsTheGroupUntilTheRevert(t *testing.T) {
	c := undone(t)
	c.told("a false, a true")
	c.clusterWaits("b", model.CodeHeld, "")
	c.sync("old", "a")
	c.waits(model.CodeHeld, "image trino:new")
	c.sync("old", "b")
	c.waits("", "")
	c.told("a false, a true")
}

func TestARevertOfOneClusterKeepsAnothersOwnValueHeld(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o c:o/o").rehearses().undoes()
	for cluster, field := range map[string]string{"a": "checksum=a", "b": "checksum=b", "c": "zone=c"} {
		for _, role := range []string{"-worker", "-coordinator"} {
			template := &c.Set(cluster + role).Template
			template.Images, template.Fields = []string{"trino:old"}, []string{field}
		}
	}
	c.refuses().goesBack()
	c.sync("old", "a")
	c.finish("c0, cC")
	c.clusterWaits("b", model.CodeHeld, "had a change waiting")

	// Something unrelated does not take that value away.
	c.sync("rotated", "b")
	for _, role := range []string{"-worker", "-coordinator"} {
		template := &c.Set("b" + role).Template
		template.Images, template.Fields = []string{"trino:old"}, []string{"checksum=b", "secret=2"}
	}
	c.waits(model.CodeHeld, "had a change waiting")
}

func TestAHeldClusterStaysOnItsGoodRelease(t *testing.T) {
	c := undone(t)
	c.Put("b-worker-0", 'l')
	c.finish("b0")
	c.runs("b-worker-0", "old")
	c.evicts("b-worker-1", "")
	c.Put("b-worker-1", 'N')
	c.runs("b-worker-1", "old")
	c.Put("b-worker-1", 'x')
	c.pass(time.Hour)
	c.restarts("")
}

func TestAStrayPodGoesBack(t *testing.T) {
	held := undone(t)
	waiting := drawCourt(t, "a:N/N b:o/oo").undoes()
	waiting.Config.Defaults.Stages = []config.Stage{{Clusters: []string{"b"}, Manual: true}}
	for code, c := range map[model.Code]*court{model.CodeHeld: held, model.CodeApproval: waiting} {
		c.restarts("")
		c.stray("b-worker", "b-worker-1")
		c.finish("b1")
		c.runs("b-worker-1", "old")
		c.clusterWaits("b", code, "")
	}
}

func TestAnUndoThatTheWebhookMissesIsNotRepeatedAtOnce(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o").rehearses().undoes().refuses()
	c.restarts("a-worker-0")
	c.stray("a-worker", "a-worker-0")
	c.waits(model.CodeUndoFailed, "did not see a new pod")
	c.pass(c.Config.RepairAfter)
	c.goesBack()
}

func TestWithoutTheWebhookThereIsNoUndo(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o").rehearses().undoes()
	c.Pins("a-coordinator", false)
	c.refuses().waits(model.CodeUndoFailed, "needs the webhook")
	c.told("a false")
}

func TestAnUndoThatDoesNotHelpIsNotRepeated(t *testing.T) {
	c := drawCourt(t, "a:o/o b:o/o").rehearses().undoes().refuses()
	c.finish("a0, aC")
	c.pass(time.Hour)
	c.waits(model.CodeUndoFailed, "fails too")
	c.clusterWaits("b", model.CodeHeld, "image trino:new")
	c.told("a false")
}

func TestABadFixGoesBackToTheGoodReleaseToo(t *testing.T) {
	c := undone(t)
	c.sync("fixed", "a")
	c.refuses().goesBack()
	// The first refusal has outlived its cluster's next release.
	c.clusterWaits("b", model.CodeHeld, "image trino:new")
	c.sync("new", "a")
	c.waits(model.CodeUndone, "query 1 fails")
}

func TestPromoteAfterAnUndoLetsTheReleaseThrough(t *testing.T) {
	c := undone(t)
	c.found["a rehearsal"] = model.Finding{Outcome: model.Failed, Note: "query 1 fails"}
	c.rule("a", model.OrderAccept)
	c.finish("a0, aC, b1, b0, bC")
	c.waits("", "")
	if got := c.verdict("a").Basis; got != model.BasisPromoted {
		t.Errorf("its release is good as %s", got)
	}
}

func TestUndoByHand(t *testing.T) {
	c := drawCourt(t, "a:o/o b:N/N")
	c.Pinning()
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
	c.waits("", "")
}

// neverStarts has the first worker of cluster a come back as drawn, and stay so for a while.
func neverStarts(t *testing.T, letter rune, lasting time.Duration) *court {
	c := drawCourt(t, "a:o/o b:o/o c:o/o").undoes()
	c.sync("another", "c")
	c.restarts("a-worker-0")
	c.Put("a-worker-0", letter)
	c.restarts("")
	c.pass(lasting)
	return c
}

func TestAReleaseThatNeverStartsIsUndoneAndHoldsOnlyTheSameChange(t *testing.T) {
	defaults := config.Default()
	for letter, lasting := range map[rune]time.Duration{'C': defaults.RepairAfter, 'U': defaults.Defaults.ProgressDeadline} {
		c := neverStarts(t, letter, lasting)
		c.annotate("c-worker", model.AnnotationPaused, "true")
		c.finish("a0")
		c.annotate("c-worker", model.AnnotationPaused, "false")
		c.finish("c0, cC")
		c.runs("a-worker-0", "old")
		c.finds("a", model.VerdictUndone)
		c.clusterWaits("b", model.CodeHeld, "image trino:new")
	}
}

func TestAPodThatCannotBeScheduledIsAStall(t *testing.T) {
	c := neverStarts(t, 'P', time.Hour)
	c.finish("c0, cC")
	c.finds("a", model.VerdictPending)
	c.Put("a-worker-0", 'N')
	c.finish("aC, b0, bC")
}

func TestAReleaseIsTriedAgainIfTheGoodOneDidNotStartEither(t *testing.T) {
	c := neverStarts(t, 'C', time.Hour)
	c.annotate("c-worker", model.AnnotationPaused, "true")
	c.restarts("a-worker-0")
	c.Put("a-worker-0", 'C')
	c.restarts("")
	c.pass(time.Hour)
	c.waits(model.CodeUndoFailed, "fails too")
	c.Put("a-worker-0", 'N')
	c.finish("a0, aC, b0, bC")
	c.finds("a", model.VerdictGood)
}

func TestARepairOntoAReleaseTakesATurn(t *testing.T) {
	c := drawCourt(t, "a:N/ox b:N/N").undoes()
	c.queries["a"] = model.Queries{Unfinished: 1}
	c.waits(model.CodeBusy, "")
	clear(c.queries)
	c.finish("a1, a0")
	c.told("a false, a true")
	c.runs("a-worker-1", "new")
}

func TestATemplateThatAnEarlierDaemonOverwroteStaysRefused(t *testing.T) {
	c := drawCourt(t, "a:o/o b:N/N").rehearses().undoes().refuses().goesBack()
	state := c.Snapshot().Ledger.Clone()
	state.Refusals[0].Overwritten = true
	c.Store(state)
	c.sync("old", "a")
	c.waits("", "")
	c.sync("new", "a")
	c.waits(model.CodeUndone, "query 1 fails")
}

func TestAPodOfTheGoodReleaseLiftsNoRefusal(t *testing.T) {
	c := drawCourt(t, "a:N/oo b:N/N").apart()
	c.Pinning()
	c.restarts("a-worker-1")
	c.Put("a-worker-1", 'C')
	c.restarts("")
	c.pass(c.Config.RepairAfter)
	c.waits(model.CodeBadRelease, "does not start")
	c.Put("a-worker-1", 'o')
	c.waits(model.CodeBadRelease, "does not start")
}
