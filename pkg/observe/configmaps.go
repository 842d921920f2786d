package observe

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// withConfigMaps is a cache in which some ConfigMaps have been read live. nil is one that does not exist.
type withConfigMaps struct {
	Cache
	read map[model.Key]*model.ConfigMap
}

func (c withConfigMaps) ConfigMapsOf(set *model.SetObject) (used map[string]*model.ConfigMap, copies []*model.ConfigMap, unknown model.Reason) {
	used, copies, unknown = c.Cache.ConfigMapsOf(set)
	for _, use := range set.Template.ConfigMaps {
		if found, read := c.read[model.Key{Namespace: set.Namespace, Name: use.Name}]; read && used != nil {
			used[use.Name] = found
		}
	}
	return used, copies, unknown
}

// readChanged reads the ConfigMaps that a snapshot shows changed. A cache that is behind the ledger would pass for a
// revert, and the pods made meanwhile would be restarted for nothing.
func (o *Observer) readChanged(ctx context.Context, snap *model.Snapshot) (map[model.Key]*model.ConfigMap, error) {
	read := map[model.Key]*model.ConfigMap{}
	var mu sync.Mutex
	var reads []func() error
	for _, set := range snap.Sets {
		if set.Configs == nil || !set.Configs.Unknown.None() {
			continue
		}
		names := set.Configs.Now.Differ(snap.Ledger.Configs[set.Key].Now)
		// A pod may be waiting for one that has gone, which says nothing about its release.
		if snap.Fresh[set.Key] && slices.ContainsFunc(set.Slots, func(pod *model.Pod) bool { return pod != nil && pod.Pending }) {
			names = slices.Sorted(maps.Keys(set.Configs.Now))
		}
		for _, name := range names {
			key := model.Key{Namespace: set.Namespace, Name: name}
			if _, listed := read[key]; listed {
				continue
			}
			read[key] = nil
			reads = append(reads, func() error {
				found, err := o.opts.API.GetConfigMap(ctx, key)
				mu.Lock()
				defer mu.Unlock()
				read[key] = found
				return err
			})
		}
	}
	return read, o.all(reads)
}
