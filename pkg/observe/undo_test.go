package observe

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// aimable is a workload that still has every template.
type aimable struct{ model.Workload }

func (aimable) Aim(revision string) *model.StatefulSet { return &model.StatefulSet{Revision: revision} }

func TestAnUndoGivesWayToTheOwnersFix(t *testing.T) {
	for owners, want := range map[string]string{"bad": "good", "fixed": "fixed"} {
		key := model.Key{Name: "a"}
		set := &model.Set{StatefulSet: &model.StatefulSet{Key: key, Revision: owners, Workload: aimable{}}}
		snap := &model.Snapshot{Ledger: model.Ledger{Verdicts: []model.Verdict{{
			Cluster: key, Good: map[string]model.SetRelease{"a": {Revision: "good"}},
			Bad: model.Refusal{Release: "1", Undo: time.Now(), Sets: map[string]model.SetRelease{"a": {Revision: "bad"}}},
		}}}}
		if aimUndone(snap, &model.Cluster{Key: key, Sets: []*model.Set{set}}); set.Revision != want {
			t.Errorf("with the owner's template %s, the set is aimed at %s, want %s", owners, set.Revision, want)
		}
	}
}
