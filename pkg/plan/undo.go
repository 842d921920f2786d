package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
)

func (p *planner) undoes(c *Cluster) bool {
	return p.snap.RulesOf(c.Key).OnBadRelease == config.UndoBadRelease
}

// trackUndos sends the clusters back to their good release that must not stay on another. Only their pins move.
func (p *planner) trackUndos() {
	for _, c := range p.Clusters {
		a := c.attempt()
		if c.Changing() || a.State == model.StateGood {
			continue
		}
		switch {
		case a.Back != nil:
			p.watchUndo(c)
		case a.Forward() && p.mustGoBack(c):
			back, cannot := p.wayBack(c)
			// What a waiting cluster's pods have of a ConfigMap may be all that cannot be given back.
			helps := !c.toBegin() || c.hasPod(func(s *Set, pod *model.Pod) bool { return !s.Runs(pod, back[s.Name]) })
			if cannot.None() && helps && p.listed(c) {
				c.course.GoBack(back)
				p.unpin(c)
			}
		}
		if a.State == model.StateRefused || c.toBegin() && len(c.course.Pins) > 0 && !c.pods.Coming && !c.hasPod(unproven) {
			p.unpin(c)
		}
		p.noteRetarget(c)
	}
}

// unpin gives new pods the good release again. Beside a coordinator of another, a worker of it might do no work.
func (p *planner) unpin(c *Cluster) {
	if !c.hasPod(func(s *Set, pod *model.Pod) bool { return s.Role == model.Coordinator && pod.Ready && unproven(s, pod) }) {
		c.course.Pins = nil
	}
}

func (p *planner) mustGoBack(c *Cluster) bool {
	switch r := c.course.Refused(); {
	case c.is(model.StateRefused):
		return r != nil && r.Undo
	case c.begun():
		return !c.Held.None() && (p.undoes(c) || c.pods.Due) || p.staysSplit(c)
	case !c.toBegin() || c.attempt().GoodFails:
		return false
	case !c.Held.None():
		return c.hasPod(unproven)
	}
	// The pin fails open, and a newer release may have cut an attempt short. What was found running is left alone.
	stray := func(s *Set, pod *model.Pod) bool { return unproven(s, pod) && pod.Created.After(c.course.Since) }
	//guard:stray-goes-back=true
	if c.pods.Parked || !c.is(model.StateWaiting) || !c.hasPod(stray) {
		return false
	}
	return slices.ContainsFunc(c.Sets, func(s *Set) bool {
		return s.changes() && reasons.Is(p.firstShut(rollouts, s, s.due).Code, reasons.Long)
	})
}

// staysSplit reports a cluster whose users have come back in mid-turn, and leave it no moment to go on in.
func (p *planner) staysSplit(c *Cluster) bool {
	t := p.ledger.Turn(c.Key)
	//guard:split-cluster-goes-back=true
	if t == nil || !t.Exposed || t.Step != model.StepDrain || !c.coordinatorOutdated {
		return false
	}
	return p.timers.Reached(t.Since.Add(p.snap.RulesOf(c.Key).ProgressDeadline)) && p.trino.Split(c.Cluster)
}

// wayBack returns the good release as far as new pods can be given it, or says why an undo would be of no use.
func (p *planner) wayBack(c *Cluster) (map[string]model.Version, model.Reason) {
	back, whole, differs := release.WayBack(c.Cluster, c.course.Good)
	switch {
	//guard:undo-is-whole
	case !whole:
		return nil, model.Because(model.CodeUndoFailed, "the bad release of cluster %s is not undone: that needs the webhook for pods, and a copy of each last good template", c.Name)
	case !differs:
		return nil, model.Because(model.CodeUndoFailed, "the bad release of cluster %s is not undone: it has no earlier template, and no copy of an earlier ConfigMap or Secret", c.Name)
	case !p.timers.Reached(c.attempt().Retry):
		return nil, model.Because(model.CodeUndoFailed, "the bad release of cluster %s is not undone yet: the webhook for pods did not see a new pod", c.Name)
	}
	return back, model.Reason{}
}

// watchUndo stops an undo that would restart pods for ever, and notes one that shows the cluster to have trouble of its own.
func (p *planner) watchUndo(c *Cluster) {
	a := c.attempt()
	if p.stalledInAttempt(c) && len(p.ledger.Stall(c.Key).Pods) > 0 {
		c.course.Doubt(model.CheckStart)
	}
	lost := slices.ContainsFunc(c.Sets, func(s *Set) bool { return !s.Givable(s.Target).Alike(s.Target) })
	missed := c.begun() && slices.ContainsFunc(p.snap.Ledger.Holds, func(hold model.Hold) bool {
		set, ordinal := p.snap.Slot(hold.Pod)
		return set != nil && set.Cluster == c.Cluster && renews(&hold) && !hold.At.Before(a.Begun) && set.Outdated(set.At(ordinal)) && set.At(ordinal).UID != hold.UID
	})
	//guard:undo-gives-up
	if (lost && c.pods.Due || missed) && p.listed(c) {
		pause := p.snap.RulesOf(c.Key).ProgressDeadline
		if c.course.Refused() != nil {
			pause = min(pause, p.snap.Config.RepairAfter)
		}
		c.course.GiveUp(p.snap.Now.Add(pause))
	}
}
