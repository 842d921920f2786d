package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestTheOrder(t *testing.T) {
	type annotations = map[string][2]string
	const after, paused, limit = model.AnnotationAfter, model.AnnotationPaused, model.AnnotationMaxUnavailable
	for _, tc := range []struct {
		name, fleet string
		with        annotations
		want        string
		ends        model.Code
	}{
		{name: "cluster by cluster, workers first, from the top", fleet: "b:o/oo a:o/oo", want: "a1, a0, aC, b1, b0, bC"},
		{name: "a cluster with new pods first", fleet: "a:o/oo b:o/oN", want: "b0, bC, a1, a0, aC"},
		{name: "waves use all of maxUnavailable", fleet: "a:N/ooo", with: annotations{"a-worker": {limit, "2"}}, want: "a2 a1, a0"},
		{name: "broken pods first", fleet: "a:N/xoo", want: "a0, a2, a1"},
		{name: "a pod that is only unready is left alone", fleet: "a:N/uoo", ends: model.CodeMaxUnavailable},
		{name: "after", fleet: "a:o/o b:o/o", with: annotations{"a-worker": {after, "ns/b-coordinator"}}, want: "b0, bC, a0, aC"},
		{name: "after puts a coordinator first", fleet: "a:o/o", with: annotations{"a-worker": {after, "a-coordinator"}}, want: "aC, a0"},
		{name: "after waits for a paused set", fleet: "a:N/o b:N/o", with: annotations{"a-worker": {after, "b-worker"}, "b-worker": {paused, "true"}}, ends: model.CodeAfter},
		{name: "the default order makes no cycle", fleet: "a:o/o b:o/o", with: annotations{"a-worker": {after, "b-coordinator"}, "b-worker": {after, "a-coordinator"}}, want: "bC, a0, aC, b0"},
		{name: "a cycle holds only its sets", fleet: "a:N/o b:N/o c:o/o", with: annotations{"a-worker": {after, "b-worker"}, "b-worker": {after, "a-worker"}}, want: "c0, cC", ends: model.CodeAfterCycle},
		{name: "an unknown name holds its set", fleet: "a:N/o b:o/o", with: annotations{"a-worker": {after, "typo"}}, want: "b0, bC", ends: model.CodeAfterUnknown},
		{name: "paused workers keep their coordinator", fleet: "a:o/o b:o/o", with: annotations{"a-worker": {paused, "true"}}, want: "b0, bC", ends: model.CodePaused},
		{name: "labelled pods", fleet: "a:L/NL b:N/LN", want: "a1, aC, b0"},
		{name: "outdated pods before labelled ones", fleet: "a:N/oLo", want: "a2, a0, a1"},
		{name: "an outdated, labelled pod restarts once", fleet: "a:N/lo", want: "a1, a0"},
		{name: "labels and a rollout take turns", fleet: "a:N/ooo b:N/LL", want: "b1, a2, b0, a1, a0"},
		{name: "a pause stops labels and repairs", fleet: "a:N/xL", with: annotations{"a-worker": {paused, "true"}}, ends: model.CodePaused},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := draw(t, tc.fleet)
			for set, annotation := range tc.with {
				r.annotate(set, annotation[0], annotation[1])
			}
			r.finish(tc.want)
			r.waits(tc.ends, "")
		})
	}
}

func TestAClusterThatABudgetHoldsGivesWay(t *testing.T) {
	r := draw(t, "a:N/o b:N/o")
	r.Budget("none", model.LabelInstance+"=a", "max=0")
	r.finish("b0")
	r.waits(model.CodeBudget, "PodDisruptionBudget none")
}

func TestSettling(t *testing.T) {
	r := draw(t, "a:N/oo b:N/o")
	r.Config.Settle = 10 * time.Second
	r.waits(model.CodeSettling, "cluster a")
	if want := r.Now.Add(10 * time.Second); !r.plan.Wake.Equal(want) {
		t.Errorf("wakes at %v, want %v", r.plan.Wake, want)
	}
	r.pass(time.Second)
	r.Retemplate("a-worker", "newer")
	r.restarts("")
	r.pass(9 * time.Second)
	r.waits(model.CodeSettling, "cluster a") // b has settled, and still keeps its place.
	r.pass(time.Second)
	r.restarts("a-worker-1")

	r.seen = nil // A new leader does not wait again.
	r.Put("a-worker-1", 'N')
	r.restarts("a-worker-0")
}

func TestAClusterThatNeverSettlesLosesItsPlace(t *testing.T) {
	r := draw(t, "a:N/o b:N/o")
	r.Config.Settle = 10 * time.Second
	for _, revision := range []string{"1", "2", "3"} {
		r.Retemplate("a-worker", revision)
		r.restarts("")
		r.pass(8 * time.Second)
	}
	r.restarts("b-worker-0")
}

func TestASetIsNotJudgedBeforeKubernetesHasSeenIt(t *testing.T) {
	r := draw(t, "a:N/oL")
	r.Set("a-worker").StatusCurrent = false
	r.waits(model.CodeSettling, "has not caught up")
}

func TestSoak(t *testing.T) {
	r := draw(t, "a:N/oN b:N/o")
	r.Config.Defaults.Soak = time.Hour
	r.finish("a0")
	r.waits(model.CodeSoak, "until 2030-01-07T13:00:00Z")
	r.pass(59 * time.Minute)
	r.Put("a-worker-1", 'U')
	r.waits(model.CodeSoak, "turned unhealthy")
	r.Put("a-worker-1", 'N')
	r.waits(model.CodeSoak, "until 2030-01-07T13:59:00Z")
	r.pass(time.Hour)
	r.finish("b0")
}

func TestAFreezeGatesOnlyTheStart(t *testing.T) {
	r := draw(t, "a:N/oo b:N/oL")
	r.configureGroup(`freezes: [{from: 2030-01-01, until: 2030-01-07, reason: sale}, {from: "2030-01-08 01:00", until: 2030-01-31}]`)
	r.finish("b1")
	r.waits(model.CodeFrozen, "2030-01-08T00:00:00Z (sale)")
	r.pass(12 * time.Hour)
	r.restarts("b-worker-0")
	r.Put("b-worker-0", 'N')
	r.restarts("a-worker-1")
	r.pass(2 * time.Hour)
	r.Put("a-worker-1", 'N')
	r.finish("a0")
}

func TestAPauseEndsAtItsTime(t *testing.T) {
	r := draw(t, "a:/o")
	r.annotate("a-worker", model.AnnotationPaused, "2030-01-07T14:00:00Z")
	r.annotate("a-worker", model.AnnotationPauseReason, "month end")
	r.waits(model.CodePaused, "until 2030-01-07T14:00:00Z (month end)")
	r.pass(2 * time.Hour)
	r.restarts("a-worker-0")
}

func TestAWindowGatesOnlyTheStart(t *testing.T) {
	r := draw(t, "a:N/oo b:N/oL")
	r.Config.Defaults.Windows = config.Windows{{Days: [7]bool{time.Monday: true}, Start: 13 * 60, End: 14 * 60, Zone: time.UTC}}
	r.finish("b1")
	r.waits(model.CodeWindow, "2030-01-07T13:00:00Z")
	r.pass(time.Hour)
	r.restarts("b-worker-0")
	r.Put("b-worker-0", 'N')
	r.restarts("a-worker-1")
	r.pass(2 * time.Hour)
	r.Put("a-worker-1", 'N')
	r.finish("a0")
}
