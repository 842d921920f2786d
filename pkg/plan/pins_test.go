package plan_test

import (
	"slices"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// keeping draws a fleet whose workers get copies of a ConfigMap.
func keeping(t *testing.T, fleet, settings string) *run {
	r := watching(t, fleet, "configMaps: keep, "+settings)
	r.Pinning()
	r.next()
	return r
}

func (r *run) keeps(set string, want ...string) {
	r.t.Helper()
	if got := r.Copies(set); !slices.Equal(got, want) {
		r.t.Fatalf("%s has copies of %q, want %q", set, got, want)
	}
}

func TestCopiesAreKeptOfTheLastTwoGoodReleases(t *testing.T) {
	r := keeping(t, "a:/N", "")
	r.keeps("a-worker", "new", "first")
	for _, release := range []string{"second", "third"} {
		r.Retemplate("a-worker", release)
		r.editCatalogs(release)
		r.finish("a0")
		r.pass(time.Minute)
	}
	r.keeps("a-worker", "second", "third", "second", "third")
}

func TestAPinMovesOnlyOnceItsCopiesExist(t *testing.T) {
	r := keeping(t, "a:/N", "")
	r.ConfigMaps["catalogs"] = "second"
	r.next()
	r.pass(time.Second)
	if p := plan.Next(r.Snapshot(), r.seen); len(p.Restarts) > 0 || len(p.Writes) != 1 {
		t.Fatalf("it restarts %v, and writes %v", p.Restarts, p.Writes)
	}
	r.finish("a0")
}

func TestACopyThatIsRefusedStopsNoRollout(t *testing.T) {
	r := keeping(t, "a:/N", "")
	r.CopiesRefused = model.Because(model.CodeNotKept, "exceeded quota")
	r.editCatalogs("second")
	r.finish("a0")
	r.warns(model.CodeNotKept, "exceeded quota")
	r.keeps("a-worker", "new", "first")
}

func TestARequestInAPinnedTemplateDeletesNoPod(t *testing.T) {
	r := draw(t, "a:/l")
	r.annotate("a-worker", model.AnnotationPaused, "true")
	r.Earlier("a-worker")["old"] = model.Template{Labels: r.Pod("a-worker-0").Labels}
	if requested := r.Snapshot().Sets[0].Requested; len(requested) > 0 {
		t.Errorf("the pods %v are to be deleted, and would come back asking again", requested)
	}
}

func TestAPinOfWhichNoPodCanBeMadeMovesAsForARepair(t *testing.T) {
	alone, routed := draw(t, "a:/o_"), drawCourt(t, "a:o/o_ b:N/N")
	for _, r := range []*run{alone, routed.run} {
		pin := func() string { return r.Snapshot().Set(picture.Key("a-worker")).Pin.Revision }
		r.Pinning()
		r.annotate("a-worker", model.AnnotationPaused, "true")
		r.next()
		r.pass(r.Config.RepairAfter)
		if r.next(); pin() != "old" {
			t.Fatalf("while it is paused, its pin is %s", pin())
		}
		r.annotate("a-worker", model.AnnotationPaused, "false")
		for i := 0; i < 10 && pin() == "old"; i++ {
			r.pass(r.Config.RepairAfter)
			r.next()
		}
		if pin() != "new" || r == routed.run && r.plan.Ledger.Turn(picture.Key("a")) == nil {
			t.Errorf("its pin is %s, in the turns %v: %s", pin(), r.plan.Ledger.Turns, r.plan.Reason)
		}
	}
}
