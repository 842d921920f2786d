package plan

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// This file says whose go it is. Ending an outage comes before all of it, and is the turns' own business.

// claim is a cluster's place in the queue. The lowest goes first.
type claim int

const (
	finishTurn claim = iota
	finishRelease
	makeUsable
	fix
	// firstTrialBegun is for a cluster that has, or has had, some pods of its release.
	firstTrialBegun
	firstTrial
	follower
	noClaim
)

func (p *planner) claim(c *Cluster) claim {
	switch phase := p.phase(c); {
	case phase.is(hasTurn):
		return finishTurn
	case c.attempt().UnderWay() && c.begun():
		return finishRelease
	case phase.is(unusable):
		return makeUsable
	case !c.rolls():
		return noClaim
	// A release that somebody has accepted is what the others will be compared with.
	case phase.is(fixing|goingBack) || c.course.Waived():
		return fix
	case len(c.attempt().Had) > 0 || slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.rolls() && s.moved }):
		return firstTrialBegun
	case p.proven(c):
		return follower
	}
	return firstTrial
}

// arbitrate sorts the clusters by their claims, then by stage and name.
func (p *planner) arbitrate() {
	claims := make(map[*Cluster]claim, len(p.Clusters))
	for _, c := range p.Clusters {
		claims[c] = p.claim(c)
		if c.rolls() && p.phase(c).is(expedited) && p.snap.Contacts(c.Cluster) {
			p.trino.WatchQueries(c.Cluster)
		}
	}
	slices.SortStableFunc(p.Clusters, func(a, b *Cluster) int { return cmp.Or(cmp.Compare(claims[a], claims[b]), a.stage-b.stage) })
}

// findUnusable notes the waiting clusters that can run no query, or are losing workers. Their release may be the cure.
func (p *planner) findUnusable() {
	for _, c := range p.Clusters {
		if !c.toBegin() {
			continue
		}
		var why model.Reason
		if p.snap.Contacts(c.Cluster) {
			if why = p.trino.Uncounted(c.Cluster); why.None() && c.hasPod(unproven) && p.useless(c) {
				why = model.Because(model.CodeProbeFailed, "cluster %s alone fails the probe, with pods of a release that was never checked", c.Name)
			}
		}
		broken := p.lacksRole(c) && c.hasPod(func(s *Set, pod *model.Pod) bool { return p.snap.Broken(pod) && p.fleet.Up(c.Cluster, s.Role) == 0 })
		//guard:unusable-needs-a-live-list
		if (broken || !why.None()) && !p.listed(c) {
			continue
		}
		if c.unusable = broken || !why.None(); !why.None() && c.is(model.StateWaiting) {
			p.warn(c.Sets[0].Set, why.With("this cluster goes next"))
		}
	}
}

func (p *planner) useless(c *Cluster) bool {
	return p.snap.Contacts(c.Cluster) && p.trino.Useless(c.Cluster)
}

// outOfOrder also has the cluster probed, and so is asked only where another is waiting for it.
func (p *planner) outOfOrder(c *Cluster) bool {
	return c.unusable || p.phase(c).is(setAside) || p.useless(c)
}

// needsPeer names the wait of a stage for one cluster, or with nil for any that works.
func needsPeer(peer *Cluster, stage int) timer.Key {
	if peer == nil {
		return timer.NeedsPeer.Of(strconv.Itoa(stage))
	}
	return timer.NeedsPeer.Of(strconv.Itoa(stage), peer.String())
}

// await tells the next plan, which it asks for, that a cluster cannot go on until a peer is in order.
func (p *planner) await(peer, by *Cluster) { p.timers.Lasted(needsPeer(peer, by.stage), time.Second) }

// awaited reports a cluster that is out of order, while one of a stage cannot go on for that.
func (p *planner) awaited(c *Cluster, stage int) bool {
	for _, wait := range []timer.Key{needsPeer(c, stage), needsPeer(nil, stage)} {
		if p.timers.Running(wait) && p.outOfOrder(c) {
			p.timers.Since(wait)
			return true
		}
	}
	return false
}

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

// findAttempts lists those that others may have to wait for, and notes which have had pods to restart in service for
// progressDeadline and have restarted none.
func (p *planner) findAttempts() {
	for _, c := range p.Clusters {
		if a := c.attempt(); a.UnderWay() || len(a.Had)+len(c.course.Pins) > 0 || p.ledger.Stall(c.Key) != nil {
			p.attempts = append(p.attempts, c)
		}
		if (c.is(model.StateRolling) || c.is(model.StateWaiting) && len(c.course.Pins) > 0) && !c.pods.InTurn && !c.pods.Coming {
			left := 0
			for _, s := range c.Sets {
				left += s.Old
			}
			c.blocked = p.timers.Lasted(timer.Blocked.Of(c.String(), strconv.Itoa(left)), p.snap.RulesOf(c.Key).ProgressDeadline)
		}
	}
}

// give lets a cluster's release set out.
func (p *planner) give(c *Cluster) {
	if c.course.Go(); !slices.Contains(p.attempts, c) {
		p.attempts = append(p.attempts, c)
	}
}

// begin moves a set's pin to its target, just before the first of its pods is restarted.
func (p *planner) begin(s *Set) {
	c := s.cluster
	c.course.Begin(s.Name, s.Target, p.inTurn(c))
	p.give(c)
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
	return p.phase(c).is(hasTurn|offGood) && (!other.aheadOf(c) || c.aheadOf(other)) || c.stage < other.stage
}

// aheadOf reports a cluster whose pods have had a change that another has yet to get.
func (c *Cluster) aheadOf(other *Cluster) bool {
	return release.Shared(c.reachedChanges(), other.unreachedChanges()) != ""
}

// onTrialMeanwhile is onTrial for a turn that has waited for a long query, and finds that another cluster has gone ahead.
func (p *planner) onTrialMeanwhile(s *Set, pods []*model.Pod) model.Reason {
	if !p.phase(s.cluster).is(hasGo) {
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

func queuedBehind(c *Cluster) model.Reason {
	return model.Because(model.CodeQueued, "waiting for cluster %s to finish", c.Name)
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
		if name := release.Shared(other.reachedChanges(), own); name != "" && p.stoppedAhead(other, c) {
			p.await(other, c)
			return model.Because(model.CodeStalledChange, "cluster %s does not get the change on which cluster %s has stopped: %s", c.Name, other.Name, name)
		}
	}
	return model.Reason{}
}

// stoppedAhead reports a cluster whose trial of a change has stopped, and is not waiting for c to go first.
func (p *planner) stoppedAhead(other, c *Cluster) bool {
	switch {
	case !other.held.None() && p.phase(c).is(fixing):
		return false
	case p.phase(other).is(setAside):
		return true
	case !p.unjudged(other):
		return false
	case other.blocked:
		return (other.begun() || !p.ranksWith(c, other)) && !p.outOfOrder(c)
	case p.givesWay(other):
		return true
	case p.trying(other) || !other.aheadOf(c) || c.aheadOf(other):
		return false
	}
	// It has gone back with no verdict, and is the first to try again.
	waits := c.stage < other.stage || !other.held.None() || other.rollsAfterOthers() || p.Halted || p.awaited(c, other.stage)
	return !waits
}

// reachedChanges lists those of the wanted release that the cluster's pods have, or have had.
func (c *Cluster) reachedChanges() []string {
	a := c.attempt()
	if a.Forward() && c.begun() || c.hasPod(func(s *Set, pod *model.Pod) bool { return unproven(s, pod) && s.Runs(pod, a.Wanted.Sets[s.Name]) }) {
		return a.Wanted.Changes
	}
	return a.Had
}

func (c *Cluster) unreachedChanges() []string {
	had := c.reachedChanges()
	return slices.DeleteFunc(slices.Clone(c.attempt().Wanted.Changes), func(change string) bool { return slices.Contains(had, change) })
}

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

// proves takes a value that only one cluster is to get, such as a checksum of its own config, for any in that field.
func (p *planner) proves(by, c *Cluster, change string) bool {
	wants := func(other *Cluster) bool {
		return other != c && slices.Contains(other.attempt().Wanted.Changes, change)
	}
	tried := by.course.Good.Changes
	return slices.Contains(tried, change) || release.Shared([]string{change}, tried) != "" && !slices.ContainsFunc(p.Clusters, wants)
}

func (p *planner) holdsQueue(c *Cluster) bool {
	return p.ledger.Turn(c.Key) != nil && p.inTurn(c) && !p.phase(c).is(setAside|overdue)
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
