package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// This file lets up to maxClustersOut clusters have their turns at once, after one has proved their release alone.

// trackProofs notes, when a cluster leaves for a release, which others have the same one waiting.
func (p *planner) trackProofs() {
	before := p.ledger.Proofs
	if p.ledger.Proofs = nil; p.snap.Rules.MaxClustersOut < 2 {
		return
	}
	p.ledger.Proofs = map[model.Key]model.Proof{}
	for _, c := range p.Clusters {
		if !c.verdict.Open() {
			continue
		}
		if proof, ok := before[c.Key]; ok && proof.Release == c.verdict.Release && p.stillTries(proof) {
			p.ledger.Proofs[c.Key] = proof
			continue
		}
		for _, t := range p.ledger.Turns {
			if by := p.cluster(t.Cluster); by != nil && by != c && t.Cause == model.CauseRollout && p.triesFor(by, c) {
				p.ledger.Proofs[c.Key] = model.Proof{Release: c.verdict.Release, By: by.Key, Tried: by.verdict.Release}
			}
		}
	}
}

func (p *planner) stillTries(proof model.Proof) bool {
	v := p.ledger.Verdict(proof.By)
	return v != nil && v.Release == proof.Tried && !v.Waived()
}

// triesFor reports a cluster that is about to check all that another has waiting. Only the images must be the same:
// the value of a field, such as a checksum of its config, may be each cluster's own.
func (p *planner) triesFor(by, c *Cluster) bool {
	if !by.verdict.Open() || by.verdict.Restarted || !p.checked(by) {
		return false
	}
	for _, change := range c.verdict.Changes {
		same := func(tried string) bool {
			return tried == change || !isImage(change) && model.FieldName(tried) == model.FieldName(change)
		}
		//guard:together-same-release
		if !slices.ContainsFunc(by.verdict.Changes, same) {
			return false
		}
	}
	return true
}

// proven reports a cluster whose newest release has been found good on another.
func (p *planner) proven(c *Cluster) bool {
	proof, ok := p.ledger.Proofs[c.Key]
	if !ok || c.superseded {
		return false
	}
	v := p.ledger.Verdict(proof.By)
	//guard:together-needs-proof=true
	return v.State == model.VerdictGood && v.Restarted
}

// inFlightBesides lists the other clusters that are in a turn which holds up the queue, or are being checked.
func (p *planner) inFlightBesides(c *Cluster) (others []*Cluster) {
	for _, other := range p.Clusters {
		if other != c && (!other.checking.None() || p.holdsQueue(other)) {
			others = append(others, other)
		}
	}
	return others
}

func (p *planner) holdsQueue(c *Cluster) bool {
	return p.ledger.Turn(c.Key) != nil && p.inTurn(c) && !p.phase(c).is(setAside|overdue)
}

// together reports a cluster whose turn may go on beside those that are in flight, or begin there.
func (p *planner) together(c *Cluster) bool {
	if !p.proven(c) {
		return false
	}
	others := p.inFlightBesides(c)
	// One that has passed its own checks may still be on its way back.
	unproven := func(other *Cluster) bool {
		return !p.proven(other) && (other.verdict == nil || other.verdict.State != model.VerdictGood || other.superseded)
	}
	if slices.ContainsFunc(others, unproven) {
		return false
	}
	if p.phase(c).is(hasTurn) {
		return true
	}
	//guard:max-clusters-out
	full := len(others) >= p.snap.Rules.MaxClustersOut
	failing := slices.ContainsFunc(others, func(other *Cluster) bool { return other.checking.Code == model.CodeProbeFailed })
	return !full && !failing && p.snap.Contacts(c.Cluster) && coordinatorRolls(c)
}

// joins reports a cluster that may begin its turn while others are in theirs.
func (p *planner) joins(c *Cluster) bool {
	// Turns that always overlap would keep a coordinator's eviction or label waiting until the last cluster.
	//guard:together-yields
	if p.turnQueued || !p.together(c) {
		return false
	}
	for _, t := range p.ledger.Turns {
		// Two that left at once could each count on the other.
		if other := p.cluster(t.Cluster); other != nil && p.holdsQueue(other) && (t.Cause != model.CauseRollout || t.Exposed || t.Step == model.StepLeave) {
			return false
		}
	}
	return true
}
