package promotion

import (
	"maps"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
)

// Verdicts returns what a group tells the others of its releases. What a check found is not for them.
func Verdicts(ledger *model.Ledger, rules *config.Group) (told model.Verdicts) {
	for _, r := range ledger.Refusals {
		// A restart picks up what only its own group has.
		changes := release.Without(r.Release.Changes, []string{release.RestartChange})
		if r.From == "" && len(changes) > 0 && rules.Cluster(r.By.Namespace, r.By.Name).OnBadRelease != config.IsolateBadRelease {
			told.Refusals = append(told.Refusals, model.Refusal{
				By: r.By, Release: model.Release{ID: r.Release.ID, Changes: changes}, Since: r.Since, Check: r.Check, Mended: r.Mended, Fix: r.Fix, Sync: r.Sync,
			})
		}
	}
	for i := range ledger.Clusters {
		state := &ledger.Clusters[i]
		if state.Basis != model.BasisFound {
			told.Good = append(told.Good, state.Good.ID)
		}
		if state.Fixed {
			told.Fixes = model.With(told.Fixes, state.Cluster.Name, state.Good.Changes)
		}
	}
	return told
}

// Others returns the verdicts of all other groups that a snapshot's can see, by GROUP or SITE/GROUP, and tells which
// names cannot be read just now.
func Others(snap *model.Snapshot) (groups map[string]model.Verdicts, unknown func(name string) bool) {
	groups = map[string]model.Verdicts{}
	if snap.Readings.Verdicts != nil {
		maps.Copy(groups, snap.Readings.Verdicts())
	}
	for _, site := range snap.Readings.Sites {
		for name, group := range site.Upstreams {
			groups[site.Name+"/"+name] = group.Verdicts
		}
	}
	return groups, func(name string) bool {
		siteName, group, _ := strings.Cut(name, "/")
		return slices.ContainsFunc(snap.Readings.Sites, func(site model.Site) bool {
			return site.Name == siteName && group != "" && (!site.Unknown.None() || site.Unread[group] != "")
		})
	}
}
