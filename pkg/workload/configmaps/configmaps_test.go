package configmaps_test

import (
	"slices"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/configmaps"
)

var (
	first, second, third = model.Digests{"catalogs": "1"}, model.Digests{"catalogs": "2"}, model.Digests{"catalogs": "3"}
	noon                 = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
)

// pod was made so long after noon, with copies unless those are nil.
func pod(uid string, made time.Duration, copies model.Digests) *model.Pod {
	labels := map[string]string{}
	if copies != nil {
		labels[model.LabelConfig] = copies.ID()
	}
	return &model.Pod{UID: uid, Created: noon.Add(made), Shared: &model.Shared{Labels: labels}}
}

func kept(record model.ConfigRecord, copies []model.Digests, pods ...*model.Pod) *model.Set {
	set := &model.Set{SetObject: &model.SetObject{UID: "set", OnDelete: true}, Slots: pods, Configs: &model.Configs{ConfigRecord: record, Keep: true}}
	for _, digests := range copies {
		set.Configs.Copies = append(set.Configs.Copies, &model.ConfigMap{Key: model.Key{Name: configmaps.CopyName(set, "catalogs", digests["catalogs"])}})
	}
	return set
}

func TestAnUndoRestartsNoPodForEver(t *testing.T) {
	record := model.ConfigRecord{Now: second, Earlier: []model.PastConfig{{Digests: first, UpTo: noon}}, Pinned: first, PinnedAfter: noon.Add(time.Hour)}
	set := kept(record, nil, pod("original", 0, nil), pod("bad", time.Minute, second), pod("bad original", time.Minute, nil),
		pod("undone", 2*time.Hour, first), pod("missed by the webhook", 2*time.Hour, nil))
	configmaps.Aim(set, first)
	if old := set.Configs.Old; len(old) != 2 || !old["bad"] || !old["bad original"] {
		t.Errorf("the old pods are %v", old)
	}
}

func TestOnlyCopiesThatNothingNeedsAreDropped(t *testing.T) {
	record, all := model.ConfigRecord{Now: third, Pinned: third, Good: second}, []model.Digests{first, second, third}
	if got := configmaps.Drop(kept(record, all, pod("a", 0, third), pod("b", 0, first))); len(got) > 0 {
		t.Errorf("with a pod on the first: %v", got[0].Text)
	}
	set := kept(record, all, pod("a", 0, third), pod("b", 0, second))
	if got := configmaps.Drop(set); len(got) != 1 || got[0].Target.Key.Name != set.Configs.Copies[0].Name {
		t.Errorf("got %+v", got)
	}
}

func TestACopyIsMadeOnlyOfWhatIsThere(t *testing.T) {
	set := kept(model.ConfigRecord{Now: second}, nil)
	if writes, lost := configmaps.Copy(set, first); len(writes) > 0 || lost != "catalogs" {
		t.Errorf("got %v, %q", writes, lost)
	}
	if writes, lost := configmaps.Copy(set, second); len(writes) != 1 || writes[0].Revision != "2" || lost != "" {
		t.Errorf("got %v, %q", writes, lost)
	}
	set.IgnoredConfigMaps = []string{"catalogs"}
	if got := configmaps.Originals(set, second); !slices.Equal(got, nil) {
		t.Errorf("an ignored one is copied: %v", got)
	}
}

func TestADeletedCopyIsMadeAgainForAPodThatMountsIt(t *testing.T) {
	record, copies := model.ConfigRecord{Now: first, Pinned: second}, []model.Digests{second}
	if got := configmaps.Remake(kept(record, copies, pod("a", 0, first), pod("b", 0, second))); len(got) != 1 || got[0].Revision != "1" {
		t.Errorf("got %+v", got)
	}
	if got := configmaps.Remake(kept(record, copies, pod("b", 0, second))); len(got) > 0 {
		t.Errorf("with no pod on it: %v", got[0].Text)
	}
}
