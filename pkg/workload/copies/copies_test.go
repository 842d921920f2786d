package copies

import (
	"slices"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

// kept is a set whose catalogs have the content 3, with a copy of each of these contents and of the template of that name.
func kept(copied ...string) *model.Set {
	c := &model.Configs{Keep: true, Known: map[string]model.Digests{}, ConfigRecord: model.ConfigRecord{Now: model.Digests{"catalogs": "3"}}}
	set := &model.Set{SetObject: &model.SetObject{Workload: statefulset.Workload{}, Key: model.Key{Name: "a"}, UID: "a"}, Configs: c}
	template := &model.Template{ConfigMaps: []model.ConfigMapUse{{Name: "catalogs"}}}
	for _, name := range []string{"1", "2", "3"} {
		c.Known[name] = model.Digests{"catalogs": name}
	}
	set.Saved.Templates = []*model.SavedTemplate{{Revision: "3", Template: template}}
	for _, name := range copied {
		of := func(kind string) *model.Copy {
			return &model.Copy{Object: object(set, kind, kind+" "+name), Of: set.Object()}
		}
		c.Copies = append(c.Copies, &model.ConfigMap{Key: model.Key{Name: ConfigMapName(set.SetObject, "catalogs", name)}, Digest: name, Copy: of(KindConfigMap)})
		set.Saved.Templates = append(set.Saved.Templates, &model.SavedTemplate{Revision: name, Template: template, Copy: of(KindTemplate)})
	}
	return set
}

func versions(names ...string) (all []model.Version) {
	for _, name := range names {
		all = append(all, model.Version{Revision: name, Config: name})
	}
	return all
}

func wantWrites(t *testing.T, writes []model.SetWrite, want ...string) {
	t.Helper()
	var got []string
	for _, w := range writes {
		if w.Action == ActionCopy {
			w.Target.Key.Name = w.Target.Kind + " " + w.Revision
		}
		got = append(got, w.Action+" "+w.Target.Key.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the writes are %q, want %q", got, want)
	}
}

func TestACopyIsMadeOnlyOfWhatIsThere(t *testing.T) {
	set := kept("1")
	wantWrites(t, Make(set, versions("1", "2", "3", "3")), "copy ControllerRevision 3", "copy ConfigMap 3")
	if lost := []string{Lost(set, set.Configs.Known["1"]), Lost(set, set.Configs.Known["2"]), Lost(set, set.Configs.Now)}; !slices.Equal(lost, []string{"", "catalogs", ""}) {
		t.Errorf("lost are %q", lost)
	}
	set.IgnoredConfigMaps = []string{"catalogs"}
	wantWrites(t, Make(set, versions("3")), "copy ControllerRevision 3")
}

func TestOnlyCopiesThatNothingNeedsAreDropped(t *testing.T) {
	set := kept("1", "2", "3")
	wantWrites(t, Tidy(set, versions("2", "3")), "drop-copy ControllerRevision 1", "drop-copy ConfigMap 1")
	set.Slots = []*model.Pod{{Revision: "1", Shared: &model.Shared{ConfigMaps: []string{set.Configs.Copies[0].Name}}}}
	wantWrites(t, Tidy(set, versions("2", "3")))
	wantWrites(t, Tidy(set, nil), "drop-copy ControllerRevision 1", "drop-copy ControllerRevision 2", "drop-copy ControllerRevision 3", "drop-copy ConfigMap 2", "drop-copy ConfigMap 3")
}

func TestASetTakesBackItsOrphansAndNotAnEarlierSetsCopies(t *testing.T) {
	set := kept("1", "2")
	set.Configs.Copies[0].Copy.Of.UID, set.Configs.Copies[1].Copy.Of.UID = "", "earlier"
	wantWrites(t, Tidy(set, versions("1", "2")), "adopt-copy ConfigMap 1", "drop-copy ConfigMap 2")
}

type deployment struct{ model.Workload }

func (deployment) Kind() string { return model.KindDeployment }

func TestNames(t *testing.T) {
	// Running pods mount copies that an earlier daemon has named.
	if got := ConfigMapName(&model.SetObject{UID: "uid", Workload: deployment{}}, "catalogs", "1"); got != "catalogs-32a040e136e8" {
		t.Errorf("a Deployment's copy is %s", got)
	}
	long := strings.Repeat("a", 239) + ".b"
	if name := ConfigMapName(&model.SetObject{Workload: statefulset.Workload{}}, long, "1"); len(name) > 253 || strings.Contains(name, ".-") || !IsOf(name, long) || IsOf(name, "a") {
		t.Errorf("a long one's copy is %s", name)
	}
}
