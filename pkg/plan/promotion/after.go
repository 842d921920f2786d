package promotion

import (
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Earlier is one of the groups that a group's `after` names.
type Earlier struct {
	Name string
	model.Upstream
	// Unknown says why nothing is known of it.
	Unknown model.Reason
	// AsOf is when the rest was last known to hold.
	AsOf time.Time
}

// Find looks up GROUP or SITE/GROUP.
func Find(snap *model.Snapshot, name string) Earlier {
	found := Earlier{Name: name, AsOf: snap.Now}
	invalid := func(why string) Earlier {
		found.Unknown = model.Because(model.CodeAfterInvalid, "group %s is to roll after %s, %s", snap.Group, name, why)
		return found
	}
	var exists bool
	siteName, group, remote := strings.Cut(name, "/")
	if !remote {
		if found.Upstream, exists = snap.Readings.Groups[name]; !exists {
			return invalid("but no set is in that group")
		}
		return found
	}
	i := slices.IndexFunc(snap.Readings.Sites, func(site model.Site) bool { return site.Name == siteName })
	if i < 0 {
		return invalid("but `sites` has no " + siteName)
	}
	site := snap.Readings.Sites[i]
	found.Upstream, exists = site.Upstreams[group]
	switch found.AsOf = site.Heard; {
	case !site.Unknown.None():
		found.Unknown = site.Unknown
	case site.Unread[group] != "":
		found.Unknown = model.Because(model.CodeSiteUnknown, "the status of group %s cannot be read", name).With("%s", site.Unread[group])
	case !exists:
		return invalid("but that site publishes no such group")
	}
	return found
}

// Invalid names a cycle or an unknown name in the group's `after`.
func Invalid(snap *model.Snapshot) model.Reason {
	for _, name := range snap.Rules.After {
		if unknown := Find(snap, name).Unknown; unknown.Code == model.CodeAfterInvalid {
			return unknown
		}
	}
	if cycle := trace(snap).cycle; cycle != nil {
		return model.Because(model.CodeAfterInvalid, "`after` has a cycle: %s", strings.Join(cycle, " after "))
	}
	return model.Reason{}
}

// ancestry is what a group comes after, at any distance.
type ancestry struct {
	// remote has the IDs of those at other sites, sorted. A site does not know what the others call it, so names would not do.
	remote []string
	cycle  []string
}

func trace(snap *model.Snapshot) ancestry {
	var found ancestry
	visited := map[string]bool{}
	var visit func(path, names []string)
	visit = func(path, names []string) {
		for _, name := range names {
			path := append(slices.Clip(path), name)
			switch {
			case name == snap.Group:
				found.cycle = path
			case visited[name]:
			case strings.Contains(name, "/"):
				if far := Find(snap, name); far.Unknown.None() {
					found.remote = append(append(found.remote, far.ID), far.Follows...)
					if slices.Contains(far.Follows, id(snap)) || slices.Contains(far.Follows, far.ID) {
						found.cycle = append(path, "a group that waits for it in turn")
					}
				}
			default:
				visited[name] = true
				visit(path, snap.Config.Group(name).After)
			}
		}
	}
	visit([]string{snap.Group}, snap.Rules.After)
	slices.Sort(found.remote)
	found.remote = slices.Compact(found.remote)
	return found
}
