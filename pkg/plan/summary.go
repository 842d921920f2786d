package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

// summarise gives every unfinished set and cluster a reason, and picks the group's.
func (p *planner) summarise() {
	p.fleet = p.fleet.Suppose(func(_ *model.Set, down safety.Down) bool { return down.Reserved })
	var first, verdict model.Reason
	for _, c := range p.Clusters {
		c.Available = p.fleet.Available(c.Cluster)
		c.exposed = !c.rolls() || p.trino.Exposed(c.Cluster)
		var ofSets model.Reason
		for _, s := range c.Sets {
			s.Down = p.fleet.Down(s.Set)
			s.Reason = s.Reason.Or(p.unfinished(s)).For(c.Key)
			if ofSets.None() || ofSets.Code == model.CodeQueued && !s.Reason.None() {
				ofSets = s.Reason
			}
		}
		if stalled := p.stalled(c); !stalled.None() {
			p.warn(c.Sets[0].Set, stalled)
			if !p.inTurn(c) && !slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Reason.Code == model.CodeSettling }) {
				ofSets = stalled
			}
		}
		c.Reason = p.behind.Or(c.Reason).Or(ofSets).Or(p.lostTurn)
		if judged, leads := p.releaseReason(c); leads {
			c.Reason, verdict = judged, verdict.Or(judged.For(c.Key))
		} else {
			c.Reason = c.Reason.Or(judged).Or(c.comeback).Or(c.standby).Or(p.trino.Failing(c.Cluster))
		}
		c.Reason, c.Crashing = c.Reason.For(c.Key), p.crashing(c)
		c.Stalled, c.HeldForGood = p.unmended(c), p.heldForGood(c)
		if c.Reason.Code != model.CodeQueued {
			first = first.Or(c.Reason)
		}
	}
	if p.current != nil {
		first = p.current.Reason.Or(first)
	} else if !verdict.None() {
		first = verdict
	} else if p.Halted {
		first = p.halted()
	}
	p.Reason = p.snap.Unknown.Or(p.behind).Or(p.lostTurn).Or(first).Or(p.Reason)
	if !p.snap.Unknown.None() {
		p.warnStranded()
	}
}

// crashing names a pod whose container does not run, whatever else its cluster waits for.
func (p *planner) crashing(c *Cluster) model.Reason {
	for _, s := range c.Sets {
		for _, down := range s.Down {
			if pod := s.At(down.Ordinal); pod != nil && !pod.Ready && !pod.Terminating && pod.Failure != "" {
				return model.Because(model.CodePodDown, "pod %s is down", pod.Name).With("%s", p.fleet.State(s.Set, down.Ordinal)).At(s.Set, down.Ordinal)
			}
		}
	}
	return model.Reason{}
}

// unfinished covers the sets that nobody is acting on.
func (p *planner) unfinished(s *Set) model.Reason {
	no := p.inFlightOf(s, anyHold).Or(p.fleet.Blocker(s.Set, model.CodePodDown, "the daemon is not restarting it"))
	switch {
	case !no.None():
		return no
	case !s.Observed():
		return s.cluster.unsettled
	case !s.OnDelete && len(s.due) > 0:
		return unguarded(s)
	case len(s.due) > 0 || slices.ContainsFunc(s.Requested, func(ordinal int) bool { return s.Up(s.At(ordinal), p.snap.Now) }):
		return p.snap.Unknown.Or(s.cluster.Reason).Or(model.Because(model.CodeQueued, "%s waits for the sets that go before it", s.Name))
	}
	return s.untidy.Or(s.configTrouble())
}

func unguarded(s *Set) model.Reason {
	if s.Kind() == model.KindDeployment {
		return model.Because(model.CodeNotOnDelete, "waiting for Kubernetes to roll %s, which the webhook did not pause", s.Name)
	}
	return model.Because(model.CodeNotOnDelete, "waiting for Kubernetes to roll %s, which is not OnDelete", s.Name)
}

// warnStranded keeps a cluster that is out of the gateway in view while nothing can be done for it.
func (p *planner) warnStranded() {
	for i := range p.ledger.Turns {
		if t := &p.ledger.Turns[i]; len(t.Ours) > 0 && t.Step != model.StepRouted {
			p.warn(nil, turn.Parked(p.snap, t).Or(model.Because(model.CodeLeftOut, "cluster %s is left out of the gateway until its group can be read again", t.Cluster.Name)))
		}
	}
}
