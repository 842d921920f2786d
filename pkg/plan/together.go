package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
)

// This file lets clusters roll side by side once another has proved their release.

// proven reports a cluster that had its release waiting when another tried all of it, and found it good.
func (p *planner) proven(c *Cluster) bool {
	a := c.attempt()
	if p.snap.Rules.MaxClustersOut < 2 || c.superseded || !a.Forward() {
		return false
	}
	return slices.ContainsFunc(p.Clusters, func(by *Cluster) bool {
		//guard:together-needs-proof
		if by.course.Basis != model.BasisChecked || by.course.Tried.Before(a.Arrived) {
			return false
		}
		//guard:together-same-release=true
		return !slices.ContainsFunc(a.Wanted.Changes, func(change string) bool { return !p.proves(by, c, change) })
	})
}

// proves takes a value that only one cluster is to get, such as a checksum of its own config, for any of the same commit.
func (p *planner) proves(by, c *Cluster, change string) bool {
	wants := func(other *Cluster) bool {
		return other != c && slices.Contains(other.attempt().Wanted.Changes, change)
	}
	tried := by.course.Good.Changes
	return slices.Contains(tried, change) || release.Shared([]string{change}, tried) != "" && !slices.ContainsFunc(p.Clusters, wants) &&
		c.course.KeepsUp(by.course.Arrivals, change)
}

// follows reports a proved release whose turn may go on beside those of others, up to maxClustersOut.
func (p *planner) follows(c *Cluster) bool {
	if !p.proven(c) {
		return false
	}
	others, failing := 0, false
	for _, other := range p.Clusters {
		if other == c || !p.holdsQueue(other) && (!p.trying(other) || p.givesWay(other)) {
			continue
		}
		// One that has passed its own checks may still be on its way back.
		if !p.proven(other) && (!other.is(model.StateGood) || other.superseded) {
			return false
		}
		others, failing = others+1, failing || other.checking.Code == model.CodeProbeFailed
	}
	//guard:max-clusters-out
	full := others >= p.snap.Rules.MaxClustersOut
	return p.phase(c).is(hasTurn) || !full && !failing && p.needsTurn(c)
}

// joins reports a cluster that may begin its turn while others are in theirs.
func (p *planner) joins(c *Cluster) bool {
	// Turns that always overlap would keep a coordinator's eviction or label waiting until the last cluster.
	//guard:together-yields
	if p.turnQueued || !p.follows(c) {
		return false
	}
	return !slices.ContainsFunc(p.ledger.Turns, func(t model.Turn) bool {
		// Two that left at once could each count on the other.
		other := p.cluster(t.Cluster)
		return other != nil && p.holdsQueue(other) && (t.Cause != model.CauseRollout || t.Exposed || t.Step == model.StepLeave)
	})
}
