package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestABrokenRevisionNeverBlocksItsFix(t *testing.T) {
	r := draw(t, "a:N/ooo")
	r.restarts("a-worker-2")
	r.Put("a-worker-2", 'U')
	r.waits(model.CodeMaxUnavailable, "a-worker-2")
	r.Retemplate("a-worker", "fixed")
	r.restarts("")
	r.pass(r.Config.RepairAfter)
	r.finish("a2, a1, a0")
}

func TestRepairsKeepWithinMaxUnavailable(t *testing.T) {
	draw(t, "a:N/xxx").finish("a2, a1, a0")

	r := draw(t, "a:N/xxx")
	r.Set("a-worker").OrderedReady = true
	r.finish("a0, a1, a2")
}

func TestTheRepairOfAToleratedWorkerHoldsUpNobody(t *testing.T) {
	r := draw(t, "a:o/xN b:N/N")
	r.annotate("a-worker", model.AnnotationTolerate, "1")
	r.restarts("a-worker-0 a-coordinator-0")
}

func TestAStalledClusterIsSetAside(t *testing.T) {
	r := draw(t, "a:o/oo b:o/oo c:o/oo")
	r.annotate("a-worker", model.AnnotationMaxUnavailable, "1")
	r.Retemplate("c-worker", "other")
	r.Retemplate("c-coordinator", "other")
	r.restarts("a-worker-1")
	r.stall("a-worker-1")
	r.annotate("a-worker", model.AnnotationMaxUnavailable, "2")
	r.finish("c1, c0, cC")
	r.warns(model.CodeStalled, "a-worker-1")
	if got := r.plan.Clusters[1]; got.Name != "b" || got.Reason.Code != model.CodeStalledImage {
		t.Errorf("cluster %s waits for %q", got.Name, got.Reason)
	}

	r.annotate("b-worker", model.AnnotationExpedite, r.Now.Add(time.Hour).Format(time.RFC3339))
	r.finish("b1, b0, bC")

	r.Retemplate("a-worker", "fixed")
	r.finish("a1 a0, aC")
	r.waits("", "")
}

func TestTheGracePeriodDoesNotCountTowardsAStall(t *testing.T) {
	r := draw(t, "a:N/oo b:N/N")
	r.restarts("a-worker-1")
	r.Pod("a-worker-1").GraceEnds = r.Now.Add(time.Hour)
	r.pass(time.Hour)
	r.waits(model.CodeMaxUnavailable, "a-worker-1")
	r.pass(r.Config.Defaults.ProgressDeadline)
	r.waits(model.CodeStalled, "still terminating")
}

func TestASecondStallHaltsRolloutsButNotFixes(t *testing.T) {
	r := draw(t, "a:N/oo b:N/oo c:N/oo")
	r.Retemplate("b-worker", "second")
	r.Retemplate("c-worker", "third")
	r.restarts("a-worker-1")
	r.stall("a-worker-1")
	r.restarts("b-worker-1")
	r.stall("b-worker-1")
	r.waits(model.CodeHalted, "a, b")
	r.evicts("c-worker-0", "")

	r.Put("c-worker-0", 'N')
	r.Retemplate("a-worker", "fixed")
	r.finish("a1, a0, c1")
}
