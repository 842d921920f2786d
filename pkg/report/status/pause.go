package status

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Paused reports a live set that its annotations or the daemon's config pause.
func (s Status) Paused(set *model.SetObject) bool {
	paused, stated := model.PausedBy(set.Annotations, time.Now())
	return paused || !stated && s.PausedByConfig(set)
}

// PausedByConfig reports a set that the daemon's config pauses unless an annotation says otherwise.
func (s Status) PausedByConfig(set *model.SetObject) bool {
	own := func(c Cluster) bool { return c.PausedByConfig && c.Key() == ClusterOf(set) }
	// A set that the daemon has not seen yet has only its group and its cluster to go by.
	return s.entry(set).PausedByConfig || slices.ContainsFunc(s.Groups, func(g Group) bool {
		return g.Name == set.Group() && (g.PausedByConfig || slices.ContainsFunc(g.Clusters, own))
	})
}

// NotResumable names what would keep a live set paused after `resume`, as far as the daemon has seen.
func (s Status) NotResumable(set *model.SetObject) string {
	if s.Describes(set) {
		return s.entry(set).NotResumable
	}
	return ""
}

// Describes reports that the daemon has seen the last change to each live set, which may be its own mark.
func (s Status) Describes(sets ...*model.SetObject) bool {
	return !slices.ContainsFunc(sets, func(set *model.SetObject) bool { return s.entry(set).Basis != basis(set) })
}

func (s Status) entry(set *model.SetObject) Set {
	for _, g := range s.Groups {
		for _, c := range g.Clusters {
			if i := slices.IndexFunc(c.Sets, func(d Set) bool { return d.Name == set.Name }); i >= 0 && c.Namespace == set.Namespace {
				return c.Sets[i]
			}
		}
	}
	return Set{}
}
