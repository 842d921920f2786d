package ledger_test

import (
	"context"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// staleView is a fleet whose cache has lost its sets, or cannot be read.
type staleView struct {
	*picture.Fleet
	unreadable model.Reason
}

func (staleView) Sets() []*model.SetObject   { return nil }
func (v staleView) Unreadable() model.Reason { return v.unreadable }

func TestOnlyALedgerWithoutSetsAndWorkIsSwept(t *testing.T) {
	a, pod := picture.Key("a"), picture.Key("a-worker-0")
	leftovers := model.Ledger{Last: model.CauseRollout, Stalls: []model.Stall{{Cluster: a}}, Scales: map[model.Key]model.Scale{a: {End: 1}}}
	leftovers.Clusters, leftovers.Refusals = []model.ClusterState{{Cluster: a}}, []model.Refusal{{By: a}}
	for name, tc := range map[string]struct {
		fleet string
		state model.Ledger
		view  func(*picture.Fleet) ledger.SweepView
		swept bool
	}{
		"nothing is owed":         {state: leftovers, swept: true},
		"a set is left":           {fleet: "a:/N"},
		"a backend is off":        {state: model.Ledger{Turns: []model.Turn{{Cluster: a, Step: model.StepDrain, Ours: []string{"a"}}}}},
		"a pod is held":           {state: model.Ledger{Holds: []model.Hold{{Pod: pod, UID: "u", Cause: model.CauseLabel}}}},
		"a set is being replaced": {state: model.Ledger{Resize: model.Resize{Set: a}}},
		"a volume is released":    {state: model.Ledger{DiskLoss: model.DiskLoss{Pod: pod}}},
		"the cache lags":          {fleet: "a:/N", view: func(f *picture.Fleet) ledger.SweepView { return staleView{Fleet: f} }},
		"a namespace is unreadable": {view: func(f *picture.Fleet) ledger.SweepView {
			return staleView{f, model.Because(model.CodeUnreadable, "no")}
		}},
		"it is damaged": {view: func(f *picture.Fleet) ledger.SweepView { f.Record.Data = "{"; return f }},
	} {
		t.Run(name, func(t *testing.T) {
			f := picture.Draw(tc.fleet)
			f.Store(tc.state)
			sweeper := ledger.Sweeper{View: f, Delete: func(_ context.Context, _, version string) (bool, error) {
				return version == f.Record.ResourceVersion, nil
			}}
			if tc.view != nil {
				sweeper.View = tc.view(f)
			}
			for _, after := range []time.Duration{0, 14 * time.Second, 15 * time.Second} {
				removed, err := sweeper.Sweep(t.Context(), f.Now.Add(after))
				if want := tc.swept && after == 15*time.Second; err != nil || (len(removed) == 1) != want {
					t.Errorf("after %s it removed %q, %v", after, removed, err)
				}
			}
		})
	}
}
