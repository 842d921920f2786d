package configmaps_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/configmaps"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

// watcher follows a set of one pod, which mounts catalogs and rules, takes variables from env, and may mount extra.
type watcher struct {
	*testing.T
	snap    *model.Snapshot
	role    model.Role
	granted config.ConfigMaps
	used    map[string]*model.ConfigMap
	unknown model.Reason
}

func watch(t *testing.T) *watcher {
	snap := &model.Snapshot{Now: noon, Rules: config.Group{ConfigMaps: config.AutoConfigMaps}}
	return &watcher{T: t, snap: snap, role: model.Coordinator, granted: config.KeepConfigMaps, used: map[string]*model.ConfigMap{
		"catalogs": {Digest: "1", ReadOnce: true}, "env": {Digest: "1"}, "rules": {Digest: "1", Reloaded: "rules.json"},
	}}
}

func (w *watcher) AutoConfigMaps() config.ConfigMaps { return w.granted }

func (w *watcher) ConfigMapsOf(*model.SetObject) (map[string]*model.ConfigMap, []*model.ConfigMap, model.Reason) {
	return w.used, nil, w.unknown
}

func (w *watcher) look() *model.Set {
	set := &model.Set{SetObject: &model.SetObject{Workload: statefulset.Workload{}, OnDelete: true}, Role: w.role, Saved: model.Saved{Pins: true}, Slots: []*model.Pod{pod("a", 0, nil)}}
	set.Template.ConfigMaps = []model.ConfigMapUse{{Name: "catalogs"}, {Name: "env", Variables: true}, {Name: "extra", Optional: true}, {Name: "rules"}}
	set.Cluster = &model.Cluster{Sets: []*model.Set{set}}
	w.snap.Now = w.snap.Now.Add(time.Minute)
	if configmaps.Follow(w.snap, set, w); set.Configs != nil {
		set.Target = set.Wanted()
		w.snap.Ledger.Configs = map[model.Key]model.ConfigRecord{set.Key: set.Configs.ConfigRecord}
	}
	return set
}

func (w *watcher) wantRelease(after string, want bool) {
	w.Helper()
	if set := w.look(); (set.Config != "") != want || set.OldConfig(set.Slots[0]) != want {
		w.Errorf("after %s: the config is %q, and the pod is old: %t", after, set.Config, set.OldConfig(set.Slots[0]))
	}
}

func TestAutoFollowsOnlyWhatTrinoReadsOnce(t *testing.T) {
	for _, test := range []struct {
		change, name string
		to           model.ConfigMap
		release      bool
	}{
		{"a new catalog", "catalogs", model.ConfigMap{Digest: "2", ReadOnce: true}, true},
		{"dropping the last catalog", "catalogs", model.ConfigMap{Digest: "2"}, true},
		{"a new variable", "env", model.ConfigMap{Digest: "2"}, true},
		{"a revoked grant", "rules", model.ConfigMap{Digest: "2"}, false},
		{"a first file of properties", "rules", model.ConfigMap{Digest: "2", ReadOnce: true}, true},
		{"optional rules", "extra", model.ConfigMap{Digest: "2"}, false},
		{"optional catalogs", "extra", model.ConfigMap{Digest: "2", ReadOnce: true}, true},
	} {
		w := watch(t)
		w.wantRelease("the first sight", false)
		before := w.used[test.name]
		w.used[test.name] = &test.to
		w.wantRelease(test.change, test.release)
		w.used[test.name] = before
		w.wantRelease("the revert of "+test.change, false)
	}
}

func TestAutoCopiesAndAwaitsNoLiveConfigMap(t *testing.T) {
	set := watch(t).look()
	writes := slices.DeleteFunc(copies.Make(set, []model.Version{set.Wanted()}), func(w model.SetWrite) bool { return w.Target.Kind != copies.KindConfigMap })
	if watched := slices.Sorted(maps.Keys(set.WatchedConfigMaps())); len(writes) != 2 || !slices.Equal(watched, []string{"catalogs", "env"}) {
		t.Errorf("%d are copied, and %v are watched", len(writes), watched)
	}
}

func TestSwitchingToOrFromAutoRestartsNothing(t *testing.T) {
	w := watch(t)
	w.look()
	w.used["rules"] = &model.ConfigMap{Digest: "2"}
	w.snap.Rules.ConfigMaps = config.KeepConfigMaps
	w.wantRelease("auto, then keep", false)
	w.wantRelease("one more look", false)
	w.used["rules"] = &model.ConfigMap{Digest: "3"}
	w.wantRelease("an edit under keep", true)

	w = watch(t)
	w.snap.Rules.ConfigMaps = config.KeepConfigMaps
	w.look()
	w.snap.Rules.ConfigMaps = config.AutoConfigMaps
	w.wantRelease("keep, then auto", false)
	w.used["rules"] = &model.ConfigMap{Digest: "2"}
	w.wantRelease("an edit of what pods may have copies of", true)
}

func TestAutoLeavesAloneWhatIsNotTrinoOrNotGranted(t *testing.T) {
	for name, arrange := range map[string]func(*watcher){
		"no coordinator":      func(w *watcher) { w.role = model.Worker },
		"an install's ignore": func(w *watcher) { w.granted = config.IgnoreConfigMaps },
		"no right":            func(w *watcher) { w.unknown = model.Because(model.CodeConfigMapsUnknown, "forbidden") },
	} {
		w := watch(t)
		arrange(w)
		if set := w.look(); set.Configs != nil || (len(w.snap.Warnings) > 0) == w.unknown.None() {
			t.Errorf("%s: got %+v, and the warnings %v", name, set.Configs, w.snap.Warnings)
		}
	}
}

func TestAutoForgetsNothingWhileConfigMapsCannotBeRead(t *testing.T) {
	w := watch(t)
	w.look()
	w.unknown = model.Because(model.CodeConfigMapsUnknown, "forbidden")
	if set := w.look(); set.Configs == nil || set.Configs.Now == nil || set.Configs.Unknown.None() {
		t.Errorf("got %+v", set.Configs)
	}
}

func TestAutoWarnsOfRulesBesideCatalogs(t *testing.T) {
	w := watch(t)
	if got := w.look().Configs.Mixed; !got.None() {
		t.Errorf("with each in its own ConfigMap: %v", got)
	}
	w.used["catalogs"].Reloaded = "hive-rules.json"
	want := "ConfigMap catalogs holds hive-rules.json beside what Trino reads only at its start, so a change to that file waits for a rollout too"
	if got := w.look().Configs.Mixed; got.Text != want {
		t.Errorf("got %q", got.Text)
	}
}
