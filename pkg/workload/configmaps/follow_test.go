package configmaps

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestAPodThatShowsLateKeepsItsPast(t *testing.T) {
	noon := time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
	set := &model.Set{SetObject: &model.SetObject{OnDelete: true}, Configs: &model.Configs{}}
	set.Template.ConfigMaps = []model.ConfigMapUse{{Name: "catalogs"}}
	now := noon
	edit := func(contents ...string) {
		for _, content := range contents {
			now = now.Add(time.Minute)
			advance(set, map[string]*model.ConfigMap{"catalogs": {Digest: content, Written: now}}, now)
		}
	}
	edit("good", "bad")
	late := &model.Pod{UID: "late", Created: now.Add(time.Second), Shared: &model.Shared{}}
	edit("good", "other")
	set.Slots = []*model.Pod{late}
	edit("good")
	set.Configs.NowID = set.Configs.Now.ID()
	if attribute(set, nil); set.Configs.Has(late, set.Configs.NowID) {
		t.Errorf("it read the bad one and passes for good, with the past %v", set.Configs.Earlier)
	}
	for range 20 {
		edit("other", "good")
	}
	if past := set.Configs.Earlier; len(past) > 2 {
		t.Errorf("the past has grown to %v", past)
	}
}
