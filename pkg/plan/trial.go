package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
)

// This file has the gates that let one cluster try a change before any other gets it.

// trying reports a cluster that has had a go for something which is still to be judged.
func (p *planner) trying(c *Cluster) bool {
	a := c.attempt()
	return a.Forward() && (a.UnderWay() || a.Open() && len(c.course.Pins) > 0) && p.unjudged(c)
}

// unjudged reports a cluster that has a check to come. Without Trino's, that is only whether its new pods start.
func (p *planner) unjudged(c *Cluster) bool {
	unseen := func(s *Set) bool {
		return s.Replicas > 0 && s.witness == nil && s.changes() && c.course.Pins[s.Name].Alike(s.Wanted())
	}
	cutShort := len(c.attempt().Had) > 0 && (c.toBegin() || !c.attempt().Forward())
	return p.checks(c).Probe || c.is(model.StateChecking) || cutShort || !p.inFlight(c, renews).None() || slices.ContainsFunc(c.Sets, unseen)
}

// givesWay reports a cluster whose attempt cannot go on. One broken cluster must not block the queue.
func (p *planner) givesWay(c *Cluster) bool {
	if phase := p.phase(c); p.stalledInAttempt(c) || phase.is(setAside) && !c.begun() || c.pausedSet() != nil || phase.is(overdue) || phase.is(hasTurn) && !phase.is(inTurn) {
		return true
	}
	if c.superseded {
		return p.restless(c)
	}
	return c.blocked
}

// onTrial is the gate that lets one cluster try a release at a time.
func (p *planner) onTrial(s *Set, _ []*model.Pod) model.Reason {
	c, phase := s.cluster, p.phase(s.cluster)
	for _, other := range p.attempts {
		switch {
		case other == c || !p.trying(other) || p.givesWay(other):
		case !other.begun() && p.ranksWith(c, other):
		case phase.is(expedited) && other.is(model.StateCanary):
		case phase.is(fixing|unusable) && release.Shared(c.attempt().Wanted.Changes, other.attempt().Wanted.Changes) == "":
		case p.follows(c):
		case other.is(model.StateRolling) || other.is(model.StateWaiting):
			return queuedBehind(other)
		default:
			return model.Because(model.CodeAwaitsVerdict, "waiting for the verdict on the release of cluster %s", other.Name)
		}
	}
	return model.Reason{}
}

// ranksWith reports a cluster that need not wait for one which has yet to begin. The first to have a pod with a change has the go.
func (p *planner) ranksWith(c, other *Cluster) bool {
	return p.phase(c).is(hasTurn|offGood) && !other.leads(c) || c.stage < other.stage
}

// aheadOf reports a cluster whose pods have had a change that another has yet to get.
func (c *Cluster) aheadOf(other *Cluster) bool {
	return release.Shared(c.reachedChanges(), other.unreachedChanges()) != ""
}

// leads reports a cluster that is ahead of another, and not also behind it.
func (c *Cluster) leads(other *Cluster) bool { return c.aheadOf(other) && !other.aheadOf(c) }

// onTrialMeanwhile is onTrial for a turn that has waited for a long query, and finds that another cluster has gone ahead.
func (p *planner) onTrialMeanwhile(s *Set, pods []*model.Pod) model.Reason {
	if t := p.ledger.Turn(s.cluster.Key); !p.phase(s.cluster).is(hasGo) && (t == nil || t.Cause != model.CauseRollout) {
		return model.Reason{}
	}
	return p.onTrial(s, pods)
}

// betweenSets is the gate that keeps a repair from a change while another cluster has yet to give that to all of its sets.
// A rollout would queue behind that cluster anyway.
func (p *planner) betweenSets(s *Set, _ []*model.Pod) model.Reason {
	for _, other := range p.attempts {
		if other != s.cluster && other.begun() && other.rolls() && other.aheadOf(s.cluster) && !p.givesWay(other) && other.attempt().UnderWay() {
			return queuedBehind(other)
		}
	}
	return model.Reason{}
}

// stalledChange is the gate that keeps a cluster from the change on which another has stopped with no verdict.
func (p *planner) stalledChange(s *Set, _ []*model.Pod) model.Reason {
	c := s.cluster
	own := c.attempt().Wanted.Changes
	// A fix may have to keep what its cluster has had.
	if p.phase(c).is(fixing) {
		own = c.unreachedChanges()
	}
	for _, other := range p.attempts {
		if other == c || !other.attempt().Open() || p.isolates(other.Key) {
			continue
		}
		if name := release.Shared(other.changesOnTrial(), own); name != "" && p.stoppedAhead(other, c) && !p.breaksCircle(c, other) {
			return model.Because(model.CodeStalledChange, "cluster %s does not get the change on which cluster %s has stopped: %s", c.Name, other.Name, name)
		}
	}
	return model.Reason{}
}

// stoppedAhead reports a cluster whose trial of a change has stopped, and is not waiting for c to go first.
func (p *planner) stoppedAhead(other, c *Cluster) bool {
	switch {
	case !other.Held.None() && p.phase(c).is(fixing):
		return false
	case p.phase(other).is(setAside):
		return true
	case !p.unjudged(other):
		return false
	case other.blocked:
		return other.begun() || !p.ranksWith(c, other)
	case p.givesWay(other):
		return true
	case p.trying(other) || !other.leads(c):
		return false
	}
	// It has gone back with no verdict, and is the first to try again.
	waits := c.stage < other.stage || !other.Held.None() || other.rollsAfterOthers() || p.Halted
	return !waits
}

// reachedChanges lists those of the wanted release that the cluster's pods have, or have had.
func (c *Cluster) reachedChanges() []string {
	a := c.attempt()
	if a.Forward() && c.begun() {
		return a.Wanted.Changes
	}
	var reached []*model.Set
	for _, s := range c.Sets {
		if s.hasPod(func(s *Set, pod *model.Pod) bool { return unproven(s, pod) && s.Runs(pod, a.Wanted.Sets[s.Name]) }) {
			reached = append(reached, s.Set)
		}
	}
	return c.course.HadWith(reached)
}

// changesOnTrial adds those of which its pods may have an earlier commit's value, which has had no verdict either.
func (c *Cluster) changesOnTrial() []string {
	if !c.hasPod(unproven) || c.course.Ledger.Refusal(c.Key) != nil {
		return c.reachedChanges()
	}
	return slices.Concat(c.reachedChanges(), c.course.Repeated())
}

func (c *Cluster) unreachedChanges() []string {
	return release.Without(c.attempt().Wanted.Changes, c.reachedChanges())
}
