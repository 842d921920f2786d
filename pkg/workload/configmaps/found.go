package configmaps

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
)

// This file finds out what pods have read where the ledger does not say, as after it has been deleted.

// firstSight takes the pods to have read the ConfigMaps as they are, unless the set's copies show otherwise.
func firstSight(set *model.Set, used map[string]*model.ConfigMap) {
	c, pods := set.Configs, set.Pods()
	if c.First = c.Now.ID(); len(pods) == 0 {
		return
	}
	oldest := slices.MinFunc(pods, func(a, b *model.Pod) int { return a.Placed().Compare(b.Placed()) })
	read := mountedBy(set, oldest, used)
	if _, pinned := oldest.Labels[model.LabelConfig]; !pinned {
		read = copiedBefore(set, oldest.Placed(), used)
	}
	//guard:first-sight-reads-the-pods=true
	if read.Agree(c.Now) {
		return
	}
	past := model.PastConfig{Digests: read, UpTo: oldest.Placed()}
	for _, name := range read.Differ(c.Now) {
		if found := used[name]; found != nil {
			past.UpTo = model.Later(past.UpTo, found.Written)
		}
	}
	c.First, c.Earlier = read.ID(), []model.PastConfig{past}
}

// mountedBy returns the content of the copies that a pod mounts.
func mountedBy(set *model.Set, pod *model.Pod, used map[string]*model.ConfigMap) model.Digests {
	template, _ := set.TemplateOf(pod.Revision)
	read := model.Digests{}
	for _, use := range template.ConfigMaps {
		i := slices.IndexFunc(pod.ConfigMaps, func(name string) bool { return copies.IsOf(name, use.Name) })
		switch now, known := set.Configs.Now[use.Name]; {
		case i >= 0 && !slices.Contains(pod.ConfigMaps, use.Name):
			read[use.Name] = asNow(set, use.Name, copiedIn(set, use.Name, pod.ConfigMaps[i], used), used)
		case known:
			read[use.Name] = now
		}
	}
	return read
}

// copiedIn returns the digest of a copy. For one that has been deleted and cannot be made again, its name stands in.
func copiedIn(set *model.Set, original, name string, used map[string]*model.ConfigMap) string {
	if i := slices.IndexFunc(set.Configs.Copies, func(c *model.ConfigMap) bool { return c.Name == name }); i >= 0 {
		return set.Configs.Copies[i].Digest
	}
	for _, digest := range []string{"", present(original, used)} {
		if name == copies.ConfigMapName(set.SetObject, original, digest) {
			return digest
		}
	}
	return name
}

// copiedBefore returns what the originals held at some time: what was last copied before it, or else first.
func copiedBefore(set *model.Set, at time.Time, used map[string]*model.ConfigMap) model.Digests {
	oldestFirst := slices.SortedFunc(slices.Values(set.Configs.Copies), func(a, b *model.ConfigMap) int { return a.Copy.Created.Compare(b.Copy.Created) })
	read := model.Digests{}
	for name, now := range set.Configs.Now {
		if read[name] = now; used[name] != nil && used[name].Written.Before(at) || now == model.Live || slices.Contains(set.IgnoredConfigMaps, name) {
			continue
		}
		first := true
		for _, c := range oldestFirst {
			if copies.IsOf(c.Name, name) && (first || c.Copy.Created.Before(at)) {
				read[name], first = c.Digest, false
			}
		}
	}
	return read
}

// lastCopied returns the digest of a ConfigMap's newest copy, or "".
func lastCopied(set *model.Set, name string) (digest string) {
	var at time.Time
	for _, c := range set.Configs.Copies {
		if copies.IsOf(c.Name, name) && !c.Copy.Created.Before(at) {
			digest, at = c.Digest, c.Copy.Created
		}
	}
	return digest
}

func present(name string, used map[string]*model.ConfigMap) string {
	if found := used[name]; found != nil {
		return found.Digest
	}
	return ""
}

// asNow spells a digest as the record does, where it is that of the present content.
func asNow(set *model.Set, name, digest string, used map[string]*model.ConfigMap) string {
	if now, known := set.Configs.Now[name]; known && digest == present(name, used) {
		return now
	}
	return digest
}
