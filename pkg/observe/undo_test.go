package observe

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/configmaps"
)

// aimable is a workload that still has every template, or none.
type aimable struct {
	model.Workload
	name string
	lost bool
}

func (a aimable) Aim(revision string) *model.SetObject {
	if a.lost {
		return nil
	}
	return &model.SetObject{Key: model.Key{Name: a.name}, Revision: revision, Workload: a}
}

func TestAnUndoGivesWayToTheOwnersFix(t *testing.T) {
	for owners, want := range map[string]string{"bad": "good", "fixed": "fixed"} {
		key := model.Key{Name: "a"}
		set := &model.Set{SetObject: &model.SetObject{Key: key, Revision: owners, Workload: aimable{name: "a"}}}
		snap := &model.Snapshot{Ledger: model.Ledger{Verdicts: []model.Verdict{{
			Cluster: key, Good: map[string]model.Version{"a": {Revision: "good"}},
			Bad: model.Refusal{Release: "1", Undo: time.Now(), Sets: map[string]model.Version{"a": {Revision: "bad"}}},
		}}}}
		if aimUndone(snap, &model.Cluster{Key: key, Sets: []*model.Set{set}}); set.Revision != want {
			t.Errorf("with the owner's template %s, the set is aimed at %s, want %s", owners, set.Revision, want)
		}
	}
}

func TestAnUndoShowsNoMixtureOfTwoReleases(t *testing.T) {
	for name, c := range map[string]struct {
		other    model.SetObject
		restored bool
		// revision and config are what the Deployment beside it is aimed at.
		revision, config string
	}{
		"a Deployment that can go back":             {model.SetObject{Revision: "bad", Workload: aimable{name: "other"}}, false, "good", "good"},
		"a Deployment without its old ReplicaSet":   {model.SetObject{Revision: "bad", Workload: aimable{lost: true}}, false, "bad", "bad"},
		"a StatefulSet that has yet to be written":  {model.SetObject{Revision: "bad"}, false, "good", "bad"},
		"a StatefulSet that has been written":       {model.SetObject{Revision: "good"}, true, "good", "good"},
		"a StatefulSet that its owner has made bad": {model.SetObject{Revision: "bad"}, true, "bad", "bad"},
	} {
		contents := map[string]model.Digests{"good": {"catalogs": "good"}, "bad": {"catalogs": "bad"}}
		key := model.Key{Name: "a"}
		set := &model.Set{SetObject: aimable{name: "a"}.Aim("bad"), Config: contents["bad"].ID()}
		set.Configs = &model.Configs{
			Keep: true, ConfigRecord: model.ConfigRecord{Now: contents["bad"], Good: contents["good"]},
			Copies: []*model.ConfigMap{{Key: model.Key{Name: configmaps.CopyName(set, "catalogs", "good")}}},
		}
		release := func(of string) map[string]model.Version {
			return map[string]model.Version{"a": {Revision: of, Config: contents[of].ID()}, "other": {Revision: of}}
		}
		snap := &model.Snapshot{Ledger: model.Ledger{Verdicts: []model.Verdict{{
			Cluster: key, Good: release("good"), Bad: model.Refusal{Release: "1", Undo: time.Now(), Sets: release("bad"), Restored: c.restored},
		}}}}
		c.other.Name = "other"
		aimUndone(snap, &model.Cluster{Key: key, Sets: []*model.Set{set, {SetObject: &c.other}}})
		if set.Revision != c.revision || set.Config != contents[c.config].ID() {
			t.Errorf("beside %s, the set is aimed at %+v, want the %s template and the %s ConfigMap", name, set.Wanted(), c.revision, c.config)
		}
	}
}
