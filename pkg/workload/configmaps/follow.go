// Package configmaps tells what each pod has read of its ConfigMaps. It is pure.
package configmaps

import (
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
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
	if mode == config.IgnoreConfigMaps || !known && (len(set.Template.ConfigMaps) == 0 || !set.OnDelete) {
		return
	}
	c := &model.Configs{ConfigRecord: record, Auto: auto, Keep: mode == config.KeepConfigMaps && set.Saved.Pins}
	c.Originals, c.Copies, c.Unknown = cache.ConfigMapsOf(set.SetObject)
	if auto && !known && c.Unknown.Code == model.CodeConfigMapsUnknown {
		// Nobody has asked for this watch, and it has never worked. It must not hold a rollout.
		snap.Warnings = append(snap.Warnings, model.Warning{Set: set, Reason: c.Unknown})
		return
	}
	// A set that is being re-created has no template for a moment, and its pods have still read what they read.
	if set.Configs = c; c.Unknown.None() && !set.Recreating {
		advance(set, c.Originals, snap.Now)
	}
	if c.NowID = c.Now.ID(); c.Now != nil {
		set.Config = c.Name(c.NowID)
		attribute(set, c.Originals)
	}
}

// newest returns when the last of a set's pods got its node.
func newest(set *model.Set) (made time.Time) {
	for _, pod := range set.Pods() {
		made = model.Later(made, pod.Placed())
	}
	return made
}

// advance notes a change.
func advance(set *model.Set, used map[string]*model.ConfigMap, now time.Time) {
	c, digests, upTo := set.Configs, model.Digests{}, newest(set)
	var written time.Time
	for _, use := range set.Template.ConfigMaps {
		switch found := used[use.Name]; {
		case slices.Contains(set.IgnoredConfigMaps, use.Name):
			digests[use.Name] = c.Now[use.Name]
		case found != nil:
			digests[use.Name] = digestOf(c, use, found)
			c.Mixed = c.Mixed.Or(mixed(c, use, found))
			// This covers a pod that the cache does not show yet. A time far ahead would have pods restart until then.
			if digests[use.Name] != c.Now[use.Name] && found.Written.Before(now.Add(timer.Skew)) {
				upTo, written = model.Later(upTo, found.Written), model.Later(written, found.Written)
			}
		case use.Optional:
			digests[use.Name] = digestOf(c, use, &model.ConfigMap{})
		default:
			// To delete a ConfigMap and make it again as it was is no change.
			if digests[use.Name] = c.Now[use.Name]; c.Now == nil {
				digests[use.Name] = lastCopied(set, use.Name)
			}
			c.Absent = append(c.Absent, use.Name)
			c.Missing = c.Missing.Or(model.Because(model.CodeConfigMapMissing, "no pod of %s would start: ConfigMap %s does not exist", set.Name, use.Name))
		}
	}
	// What the pods read of a ConfigMap that has never been seen is unknown, so its return would count as a change.
	if c.Now == nil && slices.ContainsFunc(c.Absent, func(name string) bool { return digests[name] == "" }) {
		return
	}
	if c.Now == nil {
		c.Now = digests
		firstSight(set, used)
	} else if !maps.Equal(digests, c.Now) {
		// The planner drops it again unless a version has it.
		c.ConfigRecord = c.Keeping(c.Now)
		// A pod that was made since the write may have read either content, so it counts as having neither.
		if !written.IsZero() && !newest(set).Before(written) {
			remember(c, c.Now, written.Add(-timer.Stamp))
			c.Now = nil
		}
		remember(c, c.Now, upTo)
	}
	c.Now = digests
	forget(c, set.Pods())
}

func remember(c *model.Configs, read model.Digests, upTo time.Time) {
	if len(c.Earlier) > 0 {
		upTo = model.Later(upTo, c.Earlier[len(c.Earlier)-1].UpTo)
	}
	c.Earlier = append(slices.Clip(c.Earlier), model.PastConfig{Digests: read, UpTo: upTo})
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
	return slices.IndexFunc(c.Earlier, func(entry model.PastConfig) bool { return !pod.Placed().After(entry.UpTo) })
}

// forgotten is the ID of a past that no pod had read, as far as the cache showed.
const forgotten = "forgotten"

// attribute finds what each pod has read, and what a new one can still be given.
func attribute(set *model.Set, used map[string]*model.ConfigMap) {
	c := set.Configs
	c.Known, c.Other, c.Lost = map[string]model.Digests{c.NowID: c.Now}, map[string]string{}, map[string]bool{}
	for _, content := range c.All()[1:] {
		c.Known[content.ID()] = content
	}
	// Pods are many, and their pasts and labels few.
	pasts, labelled := map[int]string{-1: c.NowID}, map[string]string{}
	for i, entry := range c.Earlier {
		if pasts[i] = entry.Digests.ID(); entry.Digests == nil {
			pasts[i] = forgotten
		}
	}
	for _, pod := range set.Pods() {
		id, pinned := pod.Labels[model.LabelConfig]
		switch {
		case !pinned:
			id = pasts[past(c, pod)]
		case c.Known[id] == nil && c.Unknown.None():
			if _, seen := labelled[id]; !seen {
				content := mountedBy(set, pod, used)
				labelled[id], c.Known[content.ID()] = content.ID(), content
			}
			id = labelled[id]
		}
		if id != c.NowID {
			c.Other[pod.UID] = id
		}
	}
	for id, content := range c.Known {
		// What stayed live was never copied.
		stayedLive := func(name string) bool { return content[name] == model.Live && c.Frozen[name] == "" }
		// A new leader that has not read the copies yet must not call an undo off.
		//guard:unread-copies-are-not-lost
		if id != c.NowID && (slices.ContainsFunc(content.Differ(c.Now), stayedLive) || c.Unknown.None() && copies.Lost(set, content) != "") {
			c.Lost[id] = true
		}
	}
}

// Changed names the ConfigMaps in which a pod of the set differs from its Target.
func Changed(set *model.Set) (names []string) {
	if c := set.Configs; c != nil {
		for _, pod := range set.Pods() {
			names = append(names, c.Content(c.NameOf(pod)).Differ(c.Content(set.Target.Config))...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
