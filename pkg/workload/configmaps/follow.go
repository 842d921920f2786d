// Package configmaps tells which pods have read an old ConfigMap, and which copies keep one. It is pure.
package configmaps

import (
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// Cache is the watched ConfigMaps.
type Cache interface {
	// ConfigMapsOf returns those that a set uses and that exist, by name, and the set's copies; or why it cannot.
	ConfigMapsOf(set *model.SetObject) (used map[string]*model.ConfigMap, copies []*model.ConfigMap, unknown model.Reason)
	// AutoConfigMaps says how far the daemon's install lets `auto` go: to ignore, to watch or to keep.
	AutoConfigMaps() config.ConfigMaps
}

// Follow fills in the Config and Configs of a set that has its pods, unless its ConfigMaps are ignored.
func Follow(snap *model.Snapshot, set *model.Set, cache Cache) {
	mode := snap.RulesOf(set.Cluster.Key).ConfigMaps
	auto := mode == config.AutoConfigMaps
	if auto {
		mode = autoMode(set.Cluster, cache)
	}
	record, known := snap.Ledger.Configs[set.Key]
	// Only pods that are ours to restart can be given a new ConfigMap.
	if mode == config.IgnoreConfigMaps || len(set.Template.ConfigMaps) == 0 || !set.OnDelete && !known {
		return
	}
	c := &model.Configs{ConfigRecord: record, Auto: auto, Keep: mode == config.KeepConfigMaps && set.Kind() == model.KindDeployment}
	var used map[string]*model.ConfigMap
	if used, c.Copies, c.Unknown = cache.ConfigMapsOf(set.SetObject); c.Unknown.None() {
		advance(c, set, used, snap.Now)
	} else if auto && !known && c.Unknown.Code == model.CodeConfigMapsUnknown {
		// Nobody has asked for this watch, and it has never worked. It must not hold a rollout.
		snap.Warnings = append(snap.Warnings, model.Warning{Set: set, Reason: c.Unknown})
		return
	}
	if !c.Keep {
		c.Pinned, c.PinnedAfter = nil, time.Time{}
	}
	set.Configs = c
	Aim(set, c.Now)
}

// Pods lists a set's pods.
func Pods(set *model.Set) []*model.Pod {
	return slices.DeleteFunc(slices.Concat(set.Slots, set.Surplus), func(pod *model.Pod) bool { return pod == nil })
}

// Newest returns when the last of a set's pods was made.
func Newest(set *model.Set) (made time.Time) {
	for _, pod := range Pods(set) {
		made = model.Later(made, pod.Created)
	}
	return made
}

// advance notes a change. The first sight of a set's ConfigMaps is none: its pods are taken to have read them as they are.
func advance(c *model.Configs, set *model.Set, used map[string]*model.ConfigMap, now time.Time) {
	digests, upTo := model.Digests{}, Newest(set)
	for _, use := range set.Template.ConfigMaps {
		switch found := used[use.Name]; {
		case slices.Contains(set.IgnoredConfigMaps, use.Name):
			digests[use.Name] = c.Now[use.Name]
		case found != nil:
			digests[use.Name] = digestOf(c, use, found)
			c.Mixed = c.Mixed.Or(mixed(c, use, found))
			// This covers a pod that the cache does not show yet. A time far ahead would have pods restart until then.
			if digests[use.Name] != c.Now[use.Name] && found.Written.Before(now.Add(timer.Skew)) {
				upTo = model.Later(upTo, found.Written)
			}
		case use.Optional:
			digests[use.Name] = digestOf(c, use, &model.ConfigMap{})
		default:
			// To delete a ConfigMap and make it again as it was is no change.
			digests[use.Name] = c.Now[use.Name]
			c.Missing = c.Missing.Or(model.Because(model.CodeConfigMapMissing, "no pod of %s would start: ConfigMap %s does not exist", set.Name, use.Name))
		}
	}
	// What the pods read of a ConfigMap that has never been seen is unknown, so its return would count as a change.
	if c.Now == nil && !c.Missing.None() {
		return
	}
	if c.Now == nil {
		c.First = digests.ID()
	} else if !maps.Equal(digests, c.Now) {
		if len(c.Earlier) > 0 {
			upTo = model.Later(upTo, c.Earlier[len(c.Earlier)-1].UpTo)
		}
		c.Earlier = append(slices.Clip(c.Earlier), model.PastConfig{Digests: c.Now, UpTo: upTo})
	}
	c.Now = digests
	forget(c, Pods(set))
}

// forget blanks the past that no pod has read, so that one which the cache shows late counts as old. The last entry stays.
func forget(c *model.Configs, pods []*model.Pod) {
	if len(c.Earlier) < 2 {
		return
	}
	read := map[int]bool{len(c.Earlier) - 1: true}
	for _, pod := range pods {
		read[past(c, pod)] = true
	}
	var kept []model.PastConfig
	for i, entry := range c.Earlier {
		if !read[i] {
			entry.Digests = nil
			if last := len(kept) - 1; last >= 0 && kept[last].Digests == nil {
				kept = kept[:last]
			}
		}
		kept = append(kept, entry)
	}
	c.Earlier = kept
}

// past returns the index of what a pod read of the originals, or -1 for Now.
func past(c *model.Configs, pod *model.Pod) int {
	return slices.IndexFunc(c.Earlier, func(entry model.PastConfig) bool { return !pod.Created.After(entry.UpTo) })
}

// Aim makes the pods old that do not have the wanted content.
func Aim(set *model.Set, wanted model.Digests) {
	c := set.Configs
	set.Config, c.Wanted, c.Old = c.Name(wanted), wanted, map[string]bool{}
	ids := map[int]string{-1: c.Now.ID()}
	for i, entry := range c.Earlier {
		ids[i] = entry.Digests.ID()
	}
	id := ids[-1]
	if !maps.Equal(wanted, c.Now) {
		id = wanted.ID()
	}
	for _, pod := range Pods(set) {
		has, copies := pod.Labels[model.LabelConfig]
		if !copies {
			has = ids[past(c, pod)]
		}
		// Without the webhook every new pod reads the originals, and would be restarted for ever.
		//guard:config-restarts-once
		hopeless := has == ids[-1] && maps.Equal(c.Pinned, wanted) && Unpinned(c, pod)
		if has != id && !hopeless && set.OnDelete {
			c.Old[pod.UID] = true
		}
	}
}

// Unpinned reports a pod that should have been given copies, and was not.
func Unpinned(c *model.Configs, pod *model.Pod) bool {
	return c.Pinned != nil && pod.Labels[model.LabelConfig] == "" && pod.Created.After(c.PinnedAfter)
}

// Changed names the ConfigMaps that have changed since the set's cluster was last finished.
func Changed(set *model.Set) []string {
	if set.Configs == nil {
		return nil
	}
	return set.Configs.Now.Differ(set.Configs.Good)
}
