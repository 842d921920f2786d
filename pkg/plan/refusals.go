package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

// This file keeps a refused release from other pods and clusters, and from users.

func (p *planner) isolates(cluster model.Key) bool {
	return p.snap.RulesOf(cluster).OnBadRelease == config.IsolateBadRelease
}

func (p *planner) heldBy(r *model.Refusal, c *Cluster) model.Reason {
	return c.course.Holds(r, p.isolated(r))
}

// isolated reports a refusal of this group's whose cluster keeps it to itself.
func (p *planner) isolated(r *model.Refusal) bool { return r.From == "" && p.isolates(r.By) }

// held says why a refusal keeps a cluster from the release that its owner wants.
func (p *planner) held(c *Cluster) model.Reason {
	for i := range p.ledger.Refusals {
		r := &p.ledger.Refusals[i]
		if no := p.heldBy(r, c); !no.None() && !p.triesFix(r, c) {
			return no
		}
	}
	return model.Reason{}
}

// heldForGood is held without the refusals whose fix is being tried, which may end their holds.
func (p *planner) heldForGood(c *Cluster) model.Reason {
	for i := 0; i < len(p.ledger.Refusals) && !c.Held.None(); i++ {
		r := &p.ledger.Refusals[i]
		by := p.cluster(r.By)
		fixing := r.Echoes && r.Sync.Next != 0 || by != nil && (by.superseded || p.phase(by).is(fixing) && !p.phase(by).is(setAside) && by.Held.None())
		if no := p.heldBy(r, c); !no.None() && (r.Mended || !fixing) && !release.MayBeReplaced(r, c.course.ClusterState) {
			return no
		}
	}
	return model.Reason{}
}

// triesFix reports a cluster that the refusing one needs before it can try its fix. What it has waiting may
// be that same fix, unless it is all that was refused.
func (p *planner) triesFix(r *model.Refusal, c *Cluster) bool {
	a, by := c.attempt(), p.cluster(r.By)
	whole := len(release.Without(r.Release.Changes, a.Wanted.Changes)) == 0
	switch {
	case by == nil || r.Mended || !by.toBegin() || whole:
		return false
	case a.Forward() && c.begun() || p.breaksCircle(c, by):
		return true
	}
	// Of two fixes that hold each other, one goes that is held on a guess, once any later commit has had its time.
	return a.Purpose == model.PurposeFix && len(c.course.SameValues(r)) == 0 && p.inCircle(c, by) && p.timers.Reached(a.Arrived.Add(c.course.Skew))
}

// undecided reports a cluster whose owner may want something that its state does not show yet.
func (c *Cluster) undecided() bool {
	//guard:unread-may-be-held
	unread := slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Configs != nil && !s.Configs.Unknown.None() })
	return c.Changing() || unread
}

// forgetRefusals drops those that have nothing left to hold, now or when a late sync comes.
func (p *planner) forgetRefusals() {
	if len(p.ledger.Refusals) == 0 || slices.ContainsFunc(p.Clusters, (*Cluster).undecided) {
		return
	}
	for i := range p.ledger.Refusals {
		if r := &p.ledger.Refusals[i]; !r.Echoes {
			release.Elapse(r, p.snap.Now, p.timers.Reached)
		}
	}
	p.ledger.Refusals = slices.DeleteFunc(slices.Clone(p.ledger.Refusals), func(r model.Refusal) bool {
		//guard:refusal-awaits-late-syncs
		if r.From == "" && (r.Sync.Closed.IsZero() || release.Overtaken(&r)) {
			return false
		}
		return (r.Mended && !r.Overwritten || p.cluster(r.By) == nil) && !slices.ContainsFunc(p.Clusters, func(c *Cluster) bool { return p.concerns(&r, c) })
	})
}

// concerns reports a refusal that holds a cluster, or has it wait.
func (p *planner) concerns(r *model.Refusal, c *Cluster) bool {
	return !p.heldBy(r, c).None() || c.toBegin() && release.AwaitsFix(r, c.course.ClusterState) != ""
}

// badRelease is the gate that keeps a refused release from the rest of its own cluster.
func (p *planner) badRelease(s *Set, _ []*model.Pod) model.Reason {
	if s.cluster.is(model.StateRefused) {
		return p.refusal(s.cluster)
	}
	return model.Reason{}
}

// heldRelease is the gate that keeps it from the others, also from one that has begun.
func (p *planner) heldRelease(s *Set, _ []*model.Pod) model.Reason { return p.held(s.cluster) }

// refusal describes a cluster that has refused a release.
func (p *planner) refusal(c *Cluster) model.Reason {
	a, r := c.attempt(), p.ledger.Refusal(c.Key)
	if own := c.course.Refused(); own != nil {
		r = own
	}
	if r == nil || !a.Forward() && a.State == model.StateRefused {
		return model.Because(model.CodeUndoFailed, "the last good release of cluster %s fails too, as it does when a Secret has changed in place", c.Name).With("%s", c.course.Notes[a.Failed])
	}
	if _, cannot := p.wayBack(c); r.Undo && a.State == model.StateRefused && !cannot.None() {
		return cannot.With("%s", r.Why)
	}
	reason := model.Because(model.CodeBadRelease, "release %s of cluster %s is bad: %s", r.Release.ID, c.Name, r.Why)
	if !c.stays.None() {
		return reason.With("%s", c.stays.Text)
	}
	return reason
}

func undone(c *Cluster) model.Reason {
	why := ""
	if r := c.course.Refused(); r != nil {
		why = r.Why
	}
	if len(c.attempt().Had) == 0 {
		return model.Because(model.CodeUndone, "cluster %s stays on its last good release, since %s was bad: %s", c.Name, c.attempt().Wanted.ID, why)
	}
	return model.Because(model.CodeUndone, "cluster %s is back on its last good release, since %s was bad: %s", c.Name, c.attempt().Wanted.ID, why)
}

// unfit reports a cluster whose pods have failed a check, or run what it has refused.
func (p *planner) unfit(c *Cluster) bool {
	if c.is(model.StateRefused) && c.begun() {
		return true
	}
	return slices.ContainsFunc(p.ledger.Refusals, func(r model.Refusal) bool {
		return r.By == c.Key && !r.Mended && c.hasPod(func(s *Set, pod *model.Pod) bool {
			// A fix may keep what the refused release had for one of the sets.
			keeps := c.attempt().Forward() && c.begun() && !s.Outdated(pod)
			return pod.Ready && !keeps && unproven(s, pod) && s.Runs(pod, r.Release.Sets[s.Name])
		})
	})
}

// contain takes the clusters that a refused release has reached out of the gateway, and tells of them.
func (p *planner) contain() {
	for _, c := range p.Clusters {
		// One that is scaled to zero would go straight back, for queries to wake it.
		if p.unfit(c) || p.lacksCatalogs(c) || !c.Held.None() && !c.pods.Parked && c.hasPod(unproven) && p.useless(c) {
			c.stays = p.withdraw(c)
		}
		if gone := lost(c); !gone.None() {
			p.warn(c.lastSet(), gone)
		}
		if c.Changing() {
			continue
		}
		if c.is(model.StateUndone) {
			p.warn(c.lastSet(), undone(c))
		} else if c.is(model.StateRefused) || c.course.Refused() != nil && c.attempt().Back != nil {
			p.warn(c.lastSet(), p.refusal(c))
		}
		if i := slices.IndexFunc(c.Sets, func(s *Set) bool { return s.Givable(s.good()).Revision != s.good().Revision }); i >= 0 && !c.Held.None() {
			p.warn(c.Sets[i].Set, model.Because(model.CodeBadTemplate, "cluster %s is held by a bad release, but a pod that a scale-up or an eviction makes there gets the new template", c.Name))
		}
	}
}

// withdraw says why such a cluster is not on its way out of the gateway.
func (p *planner) withdraw(c *Cluster) model.Reason {
	if !p.snap.Contacts(c.Cluster) || p.phase(c).is(hasTurn) {
		return model.Reason{}
	}
	// Two that left at once could each count on the other.
	//guard:leave-one-at-a-time
	if i := slices.IndexFunc(p.ledger.Turns, func(t model.Turn) bool { return t.Step == model.StepLeave && !t.Parked }); i >= 0 {
		return model.Because(model.CodeQueued, "it leaves the gateway after cluster %s", p.ledger.Turns[i].Cluster.Name)
	}
	t, no := p.trino.Withdraw(p.fleet, c.Cluster)
	if no = no.Or(p.resting(c)); no.None() && len(t.Backends) > 0 {
		p.open(t)
	}
	return no
}

// proof adds to a turn's work what its cluster's release must still show before it rejoins.
func (p *planner) proof(c *Cluster, work turn.Work) turn.Work {
	switch work.Waived, work.Hooked = c.course.Waived(), c.hooked; {
	case p.unfit(c) && p.phase(c).is(goingBack):
		work.Unproven = p.refusal(c)
	case p.unfit(c):
		work.Refused = p.refusal(c)
	//guard:lost-catalog-stays-out
	case p.lacksCatalogs(c):
		work.Refused = lost(c)
	case c.superseded:
		work.Unproven = c.unsettled
	case c.is(model.StateChecking), c.is(model.StateRolling) && c.begun() && !c.pods.Due:
		work.Unproven = c.checking.Or(judging(c))
	//guard:restart-is-checked
	case c.comeback.Code != model.CodeCatalogLost:
		work.Unproven = c.comeback
	}
	return work
}
