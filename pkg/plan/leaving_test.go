package plan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// letsGo plans once, and checks which sets are let go.
func (r *run) letsGo(want string) {
	r.t.Helper()
	var got []string
	for _, write := range r.once().Writes {
		got = append(got, write.Action+" "+write.Set.Name)
	}
	if strings.Join(got, ", ") != want {
		r.t.Fatalf("the writes are %q, want %q", got, want)
	}
}

func (r *run) once() *plan.Plan {
	p := plan.Next(r.Snapshot(), r.seen)
	r.seen = p.Seen
	r.Store(p.Ledger)
	return p
}

func TestLeavingSetsGoTogetherOnceTheLastHasRolled(t *testing.T) {
	r := draw(t, "a:/N b:/oo c:/o")
	r.annotate("c-worker", model.AnnotationPaused, "true")
	r.Set("a-worker").Labels[model.LabelLeaving], r.Set("b-worker").Labels[model.LabelLeaving] = "", "other"
	r.restarts("b-worker-1")
	r.clusterWaits("a", model.CodeQueued, "a-worker is let go once cluster b is done")
	r.Put("b-worker-1", 'N')
	r.restarts("b-worker-0")
	r.letsGo("")
	r.Put("b-worker-0", 'N')
	r.once()
	r.letsGo("let-go a-worker, let-go b-worker")
}

func TestASetIsNotLetGoAheadOfTheRestOfItsSync(t *testing.T) {
	r := draw(t, "a:N/N")
	r.Config.Settle = 10 * time.Second
	r.once()
	r.pass(time.Minute)
	for _, set := range []string{"a-coordinator", "a-worker"} {
		r.Set(set).Labels[model.LabelLeaving] = ""
		r.letsGo("")
		r.pass(9 * time.Second)
		r.letsGo("")
	}
	r.pass(time.Second)
	r.letsGo("let-go a-worker, let-go a-coordinator")
}
