package picture

import (
	"context"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Mount has sets use a ConfigMap, whose content is ConfigMaps[name]. Trino reads it once.
func (f *Fleet) Mount(name string, sets ...string) {
	for _, set := range sets {
		f.sets[set].Template.ConfigMaps = append(f.sets[set].Template.ConfigMaps, model.ConfigMapUse{Name: name})
	}
	if f.ConfigMaps == nil {
		f.ConfigMaps = map[string]string{}
	}
	f.ConfigMaps[name] = "first"
}

// AutoConfigMaps implements configmaps.Cache.
func (f *Fleet) AutoConfigMaps() config.ConfigMaps { return config.KeepConfigMaps }

// ConfigMapsOf implements configmaps.Cache.
func (f *Fleet) ConfigMapsOf(set *model.SetObject) (used map[string]*model.ConfigMap, copies []*model.ConfigMap, unknown model.Reason) {
	used = map[string]*model.ConfigMap{}
	for name, content := range f.ConfigMaps {
		used[name] = &model.ConfigMap{Key: Key(name), Digest: content, ReadOnce: true}
	}
	if f.ConfigMapsUnknown.None() {
		copies = f.copies[set.Name]
	}
	return used, copies, f.ConfigMapsUnknown
}

// GetConfigMap implements observe.API.
func (f *Fleet) GetConfigMap(_ context.Context, key model.Key) (*model.ConfigMap, error) {
	used, _, _ := f.ConfigMapsOf(&model.SetObject{})
	return used[key.Name], nil
}
