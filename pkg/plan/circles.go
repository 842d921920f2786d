package plan

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// This file keeps clusters from waiting for each other for ever. Each plan notes who waits for whom, and the next finds
// the circles in that.

// secondProbe outlasts the retry of one that has failed, since one failure may be a lost answer.
const secondProbe = 15 * time.Second

// waitOf names one cluster's wait for another, or with nil for any that is out of order to work again.
func waitOf(c, other *Cluster) timer.Key {
	if other == nil {
		return timer.Awaits.Of(c.String())
	}
	return timer.Awaits.Of(c.String(), other.String())
}

// await also asks for the next plan.
func (p *planner) await(c, other *Cluster) { p.timers.Lasted(waitOf(c, other), time.Second) }

// noteWaits is for the clusters that the rule or the gateway keeps from going on without a peer.
func (p *planner) noteWaits() {
	for _, c := range p.Clusters {
		if slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Old > 0 && reasons.Is(c.Reason.Or(s.Reason).Code, reasons.NeedsPeer) }) {
			p.await(c, nil)
		}
	}
}

// awaitedBy lists all that a cluster waits for, also by way of others.
func (p *planner) awaitedBy(c *Cluster) []*Cluster {
	if c.awaited == nil {
		c.awaited = []*Cluster{c}
		for i := 0; i < len(c.awaited); i++ {
			for _, other := range append(slices.Clip(p.Clusters), nil) {
				if from := c.awaited[i]; from != nil && p.timers.Running(waitOf(from, other)) && !slices.Contains(c.awaited, other) {
					c.awaited = append(c.awaited, other)
				}
			}
		}
	}
	return c.awaited[1:]
}

// inCircle notes that c waits for another cluster, and reports that this is waiting for c.
func (p *planner) inCircle(c, other *Cluster) bool {
	awaited := p.awaitedBy(other)
	if p.timers.Since(waitOf(c, other)); len(awaited) > 0 {
		p.await(c, other)
	}
	return slices.Contains(awaited, c) || slices.Contains(awaited, nil) && p.outOfOrder(c)
}

// breaksCircle is inCircle for a cluster that may then go first, since it has no users to lose.
func (p *planner) breaksCircle(c, other *Cluster) bool {
	// Its go changes what the others wait for, and must not be taken back for that. The circle is over once the other moves on.
	circle := timer.Circle.Of(c.String(), c.attempt().Wanted.ID, other.String(), other.left())
	found := p.timers.Running(circle)
	//guard:circle-is-broken
	if (p.inCircle(c, other) || found) && (found && p.inTurn(c) || p.outOfOrder(c)) {
		p.timers.Since(circle)
		return true
	}
	return false
}

// outOfOrder reports a cluster that a release may mend, which rules out one that is scaled to zero. It also has the
// cluster probed, and so is asked only where another is waiting.
func (p *planner) outOfOrder(c *Cluster) bool {
	switch {
	case c.hasPod(lapsed):
		return false
	case p.phase(c).is(setAside):
		return true
	}
	return !c.pods.Parked && (c.unusable && !p.lacksRole(c) || p.useless(c) && p.timers.Lasted(timer.Useless.Of(c.String()), secondProbe))
}

// lapsed picks a pod that has worked on its release and is now only unready, as when its node is in trouble.
func lapsed(_ *Set, pod *model.Pod) bool {
	return !pod.Ready && pod.Failure == "" && pod.Since.Sub(pod.Created) > timer.Skew
}
