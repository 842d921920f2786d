package plan

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/trino-rollout/trino-rollout/pkg/model"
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
	// firstTrialBegun is for a cluster that has, or has had, some pods of its release, if only a standby's.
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
	case len(c.attempt().Had) > 0 || p.holdsByStandby(c) || slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.rolls() && s.moved }):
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

// findAttempts lists those that others may have to wait for, and notes which have had pods to restart in service for
// progressDeadline and have restarted none.
func (p *planner) findAttempts() {
	for _, c := range p.Clusters {
		if a := c.attempt(); a.UnderWay() || len(a.Had)+len(c.course.Pins) > 0 || p.ledger.Stall(c.Key) != nil {
			p.attempts = append(p.attempts, c)
		}
		if (c.is(model.StateRolling) || c.is(model.StateWaiting) && len(c.course.Pins) > 0) && !c.pods.InTurn && !c.pods.Coming {
			c.blocked = p.timers.Lasted(timer.Blocked.Of(c.String(), c.left()), p.snap.RulesOf(c.Key).ProgressDeadline)
		}
	}
}

// left counts a cluster's outdated pods, for a timer that starts again when it makes progress.
func (c *Cluster) left() string {
	left := 0
	for _, s := range c.Sets {
		left += s.Old
	}
	return strconv.Itoa(left)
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

func (p *planner) holdsQueue(c *Cluster) bool {
	return p.ledger.Turn(c.Key) != nil && p.inTurn(c) && !p.phase(c).is(setAside|overdue)
}

func queuedBehind(c *Cluster) model.Reason {
	return model.Because(model.CodeQueued, "waiting for cluster %s to finish", c.Name)
}
