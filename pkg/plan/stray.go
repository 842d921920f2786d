package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// A StatefulSet makes every new pod from its newest template. This file is about the clusters that get a part of a release that way.

// halfGiven reports a cluster that is out of order with a part of its release, as a repair or a label can leave it.
func (p *planner) halfGiven(c *Cluster) bool {
	return c.touched() && p.needsItsRelease(c)
}

// touched reports pods that run something which has not proved good.
func (c *Cluster) touched() bool { return c.verdict.Open() && c.reached() || c.awaitsFix() }

// awaitsFix reports a cluster whose open release is to replace pods that were never checked.
func (c *Cluster) awaitsFix() bool { return c.verdict.Open() && c.hasUnproven() }

// hasUnproven reports outdated pods of a release that a newer one replaced before it had a verdict.
func (c *Cluster) hasUnproven() bool {
	return slices.ContainsFunc(c.Sets, func(s *Set) bool {
		good, known := c.verdict.Good[s.Name]
		return known && slices.ContainsFunc(s.due, func(pod *model.Pod) bool { return pod.Revision != good.Revision })
	})
}

// undoStray refuses a held release that has reached its cluster all the same, as by a label, and broken it. Left so,
// the cluster could neither finish nor stand in for the one that is being undone.
func (p *planner) undoStray(c, bad *Cluster) {
	undoes := p.snap.RulesOf(c.Key).OnBadRelease == config.UndoBadRelease
	//guard:stray-release-is-undone
	if undoes && p.halfGiven(c) && !c.superseded && !p.committed(c) && !onGoodTemplates(c, c.verdict) {
		p.refuse(c, bad.verdict.Bad.Check, "it is out of order since some of its pods got the release that cluster "+bad.Name+" refused")
		c.verdict.Bad.Stray = true
	}
}

// strayed reports a release that is refused only for a change which it shares with bad.
func strayed(v *model.Verdict, bad model.Refusal) bool {
	return v.Refused() && v.Bad.Stray && !bad.Stray && slices.ContainsFunc(bad.Changes, func(change string) bool { return slices.Contains(v.Bad.Changes, change) })
}

// pardoned reports a release that was refused only for another cluster's, once the group has no other kind of refusal left.
func (p *planner) pardoned(c *Cluster) bool {
	stands := func(c *Cluster) bool {
		v := c.verdict
		return v != nil && !v.Bad.None() && (!v.Refused() || !v.Bad.Stray || v.Bad.Release != c.ReleaseID())
	}
	return c.verdict.Bad.Stray && !slices.ContainsFunc(p.Clusters, stands)
}
