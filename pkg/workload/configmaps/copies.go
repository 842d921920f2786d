package configmaps

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// The writes of this package.
const (
	ActionCopy = "copy-configmap"
	ActionDrop = "drop-configmap"
)

// CopyName names a set's copy of a ConfigMap. Each set has its own, so that they go when it does.
func CopyName(set *model.Set, name, digest string) string {
	sum := sha256.Sum256(fmt.Append(nil, set.UID, " ", name, " ", digest))
	return fmt.Sprintf("%s-%x", strings.TrimRight(fmt.Sprintf("%.240s", name), ".-"), sum[:6])
}

var copyEnding = regexp.MustCompile(`-[0-9a-f]{12}$`)

// OriginalName is the reverse of CopyName, for a name that it did not have to cut.
func OriginalName(name string) string { return copyEnding.ReplaceAllString(name, "") }

// Originals lists the ConfigMaps among some Contents that need a copy.
func Originals(set *model.Set, digests model.Digests) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(digests)), func(name string) bool {
		return digests[name] == "" || slices.Contains(set.IgnoredConfigMaps, name)
	})
}

func object(set *model.Set, name, uid string) model.Object {
	return model.Object{APIVersion: "v1", Kind: "ConfigMap", Key: model.Key{Namespace: set.Namespace, Name: name}, UID: uid}
}

// Copy lists the writes that make the copies which are lacking. lost names one whose original has changed since.
func Copy(set *model.Set, digests model.Digests) (writes []model.SetWrite, lost string) {
	digests, now := set.Configs.Contents(digests), set.Configs.Contents(set.Configs.Now)
	for _, name := range Originals(set, digests) {
		copyName := CopyName(set, name, digests[name])
		switch {
		case slices.ContainsFunc(set.Configs.Copies, func(c *model.ConfigMap) bool { return c.Name == copyName }):
		case digests[name] != now[name]:
			lost = name
		default:
			writes = append(writes, model.SetWrite{
				Set: set, Action: ActionCopy, Text: fmt.Sprintf("copy ConfigMap %s to %s", name, copyName),
				Source: object(set, name, ""), Target: object(set, copyName, ""), Revision: digests[name],
			})
		}
	}
	return writes, lost
}

// Remake lists the writes that bring back the deleted copies of the present content, for a pod that mounts them.
// Such a pod is up to date, so nothing would restart it, and it cannot start without them.
func Remake(set *model.Set) (writes []model.SetWrite) {
	c := set.Configs
	if maps.Equal(c.Pinned, c.Now) {
		return nil
	}
	if mounted(set, c.Now) {
		writes, _ = Copy(set, c.Now)
	}
	return writes
}

// Kept returns the earlier content that Set.Config knew by this name, if the set's pods can be given it again.
func Kept(set *model.Set, name string) model.Digests {
	c := set.Configs
	if c == nil || !c.Keep || name == c.Name(c.Now) {
		return nil
	}
	for _, content := range []model.Digests{c.Good, c.Before} {
		// What stayed live was never copied.
		if slices.ContainsFunc(content.Differ(c.Now), func(name string) bool { return content[name] == model.Live && c.Frozen[name] == "" }) {
			continue
		}
		// A new leader that has not read the copies yet must not call an undo off.
		if _, lost := Copy(set, content); content != nil && c.Name(content) == name && (lost == "" || !c.Unknown.None()) {
			return content
		}
	}
	return nil
}

// Drop lists the writes that remove the copies which neither a pod nor an undo can need.
func Drop(set *model.Set) []model.SetWrite { return dropAllBut(set, inReach(set.Configs)) }

// DropUnmounted is Drop for a set that will have no undo.
func DropUnmounted(set *model.Set) []model.SetWrite {
	return dropAllBut(set, slices.DeleteFunc(inReach(set.Configs), func(digests model.Digests) bool { return !mounted(set, digests) }))
}

func inReach(c *model.Configs) []model.Digests {
	return []model.Digests{c.Now, c.Good, c.Before, c.Pinned}
}

// mounted reports that a pod of the set has copies of this content.
func mounted(set *model.Set, digests model.Digests) bool {
	id := digests.ID()
	return slices.ContainsFunc(Pods(set), func(pod *model.Pod) bool { return pod.Labels[model.LabelConfig] == id })
}

func dropAllBut(set *model.Set, kept []model.Digests) (writes []model.SetWrite) {
	c := set.Configs
	needed, ids := map[string]bool{}, []string{""}
	for _, digests := range kept {
		ids = append(ids, digests.ID())
		for name, digest := range c.Contents(digests) {
			needed[CopyName(set, name, digest)] = true
		}
	}
	//guard:copy-in-use
	if slices.ContainsFunc(Pods(set), func(pod *model.Pod) bool { return !slices.Contains(ids, pod.Labels[model.LabelConfig]) }) {
		return nil
	}
	for _, old := range c.Copies {
		if !needed[old.Name] {
			writes = append(writes, model.SetWrite{Set: set, Action: ActionDrop, Text: "remove the unused copy " + old.Name, Target: object(set, old.Name, old.UID)})
		}
	}
	return writes
}
