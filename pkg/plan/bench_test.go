package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// BenchmarkSnapshotAndPlan is a pass in mid-rollout: every pod outdated, one down, and a budget on each set.
func BenchmarkSnapshotAndPlan(b *testing.B) {
	for _, pods := range []int{1000, 10_000} {
		b.Run(fmt.Sprintf("pods=%d", pods), func(b *testing.B) {
			var clusters []string
			for i := range pods / 100 {
				clusters = append(clusters, fmt.Sprintf("c%03d:o/%s", i, strings.Repeat("o", 99)))
			}
			r := &run{Fleet: picture.Draw(strings.Join(clusters, " "))}
			for _, set := range r.Sets() {
				r.Budget(set.Name, model.LabelInstance+"="+set.Labels[model.LabelInstance]+","+model.LabelComponent+"="+set.Labels[model.LabelComponent], "max=1")
			}
			r.Store(plan.Next(r.Snapshot(), nil).Ledger)
			r.Put("c000-worker-98", 'U')
			// make bench runs each benchmark once, which is too few for this one.
			const passes = 200
			observer := r.Observer(r)
			for b.Loop() {
				for range passes {
					snap := observer.Cached(r.Config, picture.Group)
					p := plan.Next(snap, r.seen)
					if r.seen = p.Seen; ledger.Pending(snap, p.Change) || p.Reason.Code != model.CodeMaxUnavailable {
						b.Fatalf("the plan is not waiting for the pod: %s", p.Reason)
					}
				}
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*passes), "ms/pass")
		})
	}
}
