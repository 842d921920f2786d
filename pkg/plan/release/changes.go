package release

import (
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// maxChanges bounds what one release adds to the ledger.
const maxChanges = 16

// The changes that are not among a template's fields.
const (
	imageChange  = "image "
	configChange = "ConfigMaps"
	fileChange   = "file "
	// RestartChange is a `trino-rollout restart`.
	RestartChange = "restart"
	// templateChange stands for one that cannot be named.
	templateChange = "template="
	removed        = "=removed"
)

// Image returns the change that brings an image.
func Image(image string) string { return imageChange + image }

// IsImage reports a change that Image has made.
func IsImage(change string) bool { return strings.HasPrefix(change, imageChange) }

// Configures reports a change that may be meant to add or remove a catalog.
func Configures(change string) bool { return !IsImage(change) && change != RestartChange }

// Name returns what people call a change, such as "env JAVA_OPTS".
func Name(change string) string {
	name, _, _ := strings.Cut(change, "=")
	return name
}

// Spell is Name, and says so of a removal.
func Spell(change string) string {
	if strings.HasSuffix(change, removed) {
		return Name(change) + " (removed)"
	}
	return Name(change)
}

// Shared names something that both lists change. The values may differ, as a checksum of each cluster's own config does.
func Shared(some, others []string) string {
	for _, change := range some {
		if name := Name(change); slices.ContainsFunc(others, func(other string) bool { return Name(other) == name }) {
			return name
		}
	}
	return ""
}

// Wanted returns the release that a cluster's owner wants.
func (c Course) Wanted(cluster *model.Cluster) model.Release {
	good := c.Good
	wanted := model.Release{ID: cluster.ReleaseID(), Sets: make(map[string]model.Version, len(cluster.Sets)), Changes: c.changes(cluster.Sets)}
	for _, set := range cluster.Sets {
		wanted.Sets[set.Name] = set.Wanted()
		if _, known := set.TemplateOf(good.Sets[set.Name].Revision); !known {
			wanted.Unnamed = true
		}
		c.detail(&wanted, set)
	}
	return wanted
}

// changes lists how what the owners of some sets want differs from the good release, the images first.
func (c Course) changes(sets []*model.Set) []string {
	var images, others []string
	for _, set := range sets {
		now, before := set.Wanted(), c.Good.Sets[set.Name]
		if now.Restart > before.Restart {
			others = append(others, RestartChange)
		}
		if now.Config != before.Config {
			others = append(others, newContents(set, before.Config)...)
		}
		if now.Revision != before.Revision {
			newImages, fields := c.difference(set, before.Revision)
			images, others = append(images, newImages...), append(others, fields...)
		}
	}
	slices.Sort(images)
	slices.Sort(others)
	all := slices.Compact(append(images, others...))
	return all[:min(len(all), maxChanges)]
}

// among returns the changes that are also in another list.
func among(some, others []string) []string {
	return slices.DeleteFunc(slices.Clone(some), func(change string) bool { return !slices.Contains(others, change) })
}

// Without returns the changes that are not in another list.
func Without(some, others []string) []string {
	return slices.DeleteFunc(slices.Clone(some), func(change string) bool { return slices.Contains(others, change) })
}

// mayShare reports a release that has, or may have, a change in one of the same places.
func mayShare(r model.Release, changes []string) bool {
	return r.Unnamed && len(changes) > 0 || Shared(changes, r.Changes) != ""
}

// newContents names a change of ConfigMaps by what they now hold, since their names differ by cluster.
func newContents(set *model.Set, before string) (all []string) {
	if c := set.Configs; c != nil && c.Content(before) != nil {
		old := c.Contents(c.Content(before))
		for name, digest := range c.Contents(c.Now) {
			if digest != old[name] {
				all = append(append(all, configChange+"="+digest), newFiles(c, old[name], digest)...)
			}
		}
	}
	if len(all) == 0 {
		return []string{configChange + "=" + set.Config}
	}
	return all
}

// newFiles names what differs between two contents of a ConfigMap. Without a copy of the earlier one it names nothing.
func newFiles(c *model.Configs, before, now string) []string {
	old, known := c.Files(before)
	files, present := c.Files(now)
	if !known || !present {
		return nil
	}
	return Prefixed(fileChange, Altered(old, files))
}

// Altered lists how one list of NAME=DIGEST differs from an earlier one.
func Altered(old, now []string) []string {
	altered := Without(now, old)
	for _, item := range Without(old, now) {
		//guard:removal-is-a-change
		if Shared([]string{item}, altered) == "" {
			altered = append(altered, Name(item)+removed)
		}
	}
	return altered
}

// Prefixed puts a text before each item.
func Prefixed(prefix string, items []string) (all []string) {
	for _, item := range items {
		all = append(all, prefix+item)
	}
	return all
}

// earlier returns a revision's template. Pods differ from theirs by all that admission adds, so they show only the images.
func earlier(set *model.Set, revision string) (_ model.Template, known bool) {
	old, known := set.TemplateOf(revision)
	if i := slices.IndexFunc(set.Slots, func(pod *model.Pod) bool { return pod != nil && pod.Revision == revision }); !known && i >= 0 {
		old.Images = set.Slots[i].Images
	}
	return old, known
}

// difference compares a set's template with an earlier one.
func (c Course) difference(set *model.Set, revision string) (images, fields []string) {
	old, known := earlier(set, revision)
	for _, image := range set.Template.Images {
		if !slices.Contains(old.Images, image) && old.Images != nil {
			images = append(images, Image(image))
		}
	}
	if !known {
		return images, append(c.suspects(set), unnamed(set, images)...)
	}
	fields = Altered(old.Fields, set.Template.Fields)
	return images, append(fields, unnamed(set, append(images, fields...))...)
}

// unnamed stands for a new template in which no change has been found.
func unnamed(set *model.Set, found []string) []string {
	if len(found) > 0 {
		return nil
	}
	return []string{templateChange + set.Revision}
}

// suspects is for a template with nothing to compare it with. What it has in a field that was refused counts as a change.
func (c Course) suspects(set *model.Set) (fields []string) {
	for _, r := range c.Ledger.Refusals {
		for _, change := range r.Release.Changes {
			i := slices.IndexFunc(set.Template.Fields, func(field string) bool { return Name(field) == Name(change) })
			switch removal := strings.HasSuffix(change, removed); {
			case i >= 0 && !removal:
				fields = append(fields, set.Template.Fields[i])
			case i < 0 && removal:
				fields = append(fields, change)
			}
		}
	}
	return fields
}
