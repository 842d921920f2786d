package configmaps_test

import (
	"slices"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/configmaps"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

var (
	first, second = model.Digests{"catalogs": "1"}, model.Digests{"catalogs": "2"}
	noon          = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
	owner         = &model.SetObject{Workload: statefulset.Workload{}, Key: model.Key{Name: "a"}, UID: "a", OnDelete: true, StatusCurrent: true, Revision: "r", Template: model.Template{ConfigMaps: []model.ConfigMapUse{{Name: "catalogs"}}}}
)

// pod was made so long after noon, with copies of some content unless that is nil.
func pod(uid string, made time.Duration, content model.Digests) *model.Pod {
	shared := &model.Shared{ConfigMaps: []string{"catalogs"}}
	if content != nil {
		shared.Labels, shared.ConfigMaps = map[string]string{model.LabelConfig: content.ID()}, []string{copies.ConfigMapName(owner, "catalogs", content["catalogs"])}
	}
	return &model.Pod{UID: uid, Revision: "r", Created: noon.Add(made), Shared: shared}
}

// edited is a ConfigMap that got its second content at one o'clock, and the copies that were made ten minutes after each.
type edited struct {
	copied  []model.Digests
	unknown model.Reason
}

func (edited) AutoConfigMaps() config.ConfigMaps { return config.KeepConfigMaps }

func (e edited) ConfigMapsOf(*model.SetObject) (used map[string]*model.ConfigMap, all []*model.ConfigMap, unknown model.Reason) {
	for _, content := range e.copied {
		name, made := copies.ConfigMapName(owner, "catalogs", content["catalogs"]), noon.Add(10*time.Minute)
		if content.Agree(second) {
			made = made.Add(time.Hour)
		}
		all = append(all, &model.ConfigMap{Key: model.Key{Name: name}, Digest: content["catalogs"], Copy: &model.Copy{Created: made}})
	}
	return map[string]*model.ConfigMap{"catalogs": {Digest: "2", Written: noon.Add(time.Hour)}}, all, e.unknown
}

func (e edited) follow(record *model.ConfigRecord, pods ...*model.Pod) *model.Set {
	snap := &model.Snapshot{Now: noon.Add(3 * time.Hour), Rules: config.Group{ConfigMaps: config.KeepConfigMaps}}
	if record != nil {
		snap.Ledger.Configs = map[model.Key]model.ConfigRecord{owner.Key: *record}
	}
	set := &model.Set{SetObject: owner, Cluster: &model.Cluster{}, Slots: pods, Saved: model.Saved{Pins: true}}
	configmaps.Follow(snap, set, e)
	set.Target = set.Wanted()
	return set
}

func TestWithoutALedgerThePodsAndTheCopiesShowWhatRuns(t *testing.T) {
	both := edited{copied: []model.Digests{first, second}}
	for name, test := range map[string]struct {
		cache edited
		pod   *model.Pod
		want  model.Digests
	}{
		"it mounts the old copy":       {both, pod("a", 2*time.Hour, first), first},
		"it mounts the new copy":       {both, pod("a", 2*time.Hour, second), second},
		"it is older than every copy":  {both, pod("a", 0, nil), first},
		"it was missed after the edit": {both, pod("a", 61*time.Minute, nil), second},
		"nothing was ever copied":      {edited{}, pod("a", 0, nil), second},
	} {
		set := test.cache.follow(nil, test.pod)
		running := set.Running()
		if got := set.Configs.Content(running.Config); got.ID() != test.want.ID() || !set.Runs(test.pod, running) || set.Givable(running) != running {
			t.Errorf("%s: it is taken to run %v, and a new pod gets %v", name, got, set.Givable(running))
		}
		if waits := !test.want.Agree(second); set.Outdated(test.pod) != waits || set.Wanted().Adds(running) != waits {
			t.Errorf("%s: it runs %v, and its owner wants %v", name, running, set.Wanted())
		}
	}
}

func TestAPodWhoseCopyIsGoneRunsWhatCannotBeGiven(t *testing.T) {
	old := pod("a", 0, first)
	set := edited{}.follow(nil, old)
	if !set.Outdated(old) || set.Givable(set.Running()) != set.Wanted() {
		t.Errorf("it runs %v, and a new pod gets %v", set.Running(), set.Givable(set.Running()))
	}
}

func TestEachPodRunsTheContentThatItRead(t *testing.T) {
	record := &model.ConfigRecord{Now: second, First: first.ID(), Earlier: []model.PastConfig{{Digests: first, UpTo: noon.Add(time.Hour)}}}
	set := edited{}.follow(record, pod("original", 0, nil), pod("undone", 2*time.Hour, first), pod("bad", 2*time.Hour, second), pod("missed", 2*time.Hour, nil), pod("third", 0, model.Digests{"catalogs": "3"}))
	for version, want := range map[model.Version][]string{{Revision: "r"}: {"original", "undone"}, set.Wanted(): {"bad", "missed"}, {Revision: "other"}: nil} {
		var got []string
		for _, pod := range set.Slots {
			if set.Runs(pod, version) {
				got = append(got, pod.UID)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v runs on %q, want %q", version, got, want)
		}
	}
}

func TestCopiesThatHaveNotBeenReadAreNotGone(t *testing.T) {
	record, good := &model.ConfigRecord{Now: second, First: first.ID(), Kept: []model.Digests{first}}, model.Version{Revision: "r"}
	if got := (edited{unknown: model.Because(model.CodeSettling, "reading")}).follow(record).Givable(good); got != good {
		t.Errorf("before they are read, a new pod gets %v", got)
	}
	if set := (edited{}).follow(record); set.Givable(good) != set.Wanted() {
		t.Errorf("without a copy, a new pod gets %v", set.Givable(good))
	}
}
