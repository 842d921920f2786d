package plan

import (
	"iter"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// gate is one condition that a set must meet before its pods are restarted, besides the rule.
type gate struct {
	name string
	// check says why these pods of the set must wait. It changes nothing in the ledger.
	check func(p *planner, s *Set, pods []*model.Pod) model.Reason
	// stops is the work that it applies to.
	stops work
	// passes is the phases in which a cluster need not meet it.
	passes phase
	inTurn effect
}

// work is a set of reasons to restart a pod.
type work uint8

const (
	// rollouts restart outdated pods that are up.
	rollouts work = 1 << iota
	// repairs restart outdated pods that are broken.
	repairs
	// requests restart the pods that a label or a resize asks for.
	requests
)

// effect is what a shut gate does to a turn that is under way.
type effect uint8

const (
	// endsRollout lets the turn end without its other sets, which would leave the cluster on two versions.
	endsRollout effect = iota
	// skipsSet leaves out this set alone.
	skipsSet
	// isAwaited keeps the turn waiting, since the gate opens in a moment.
	isAwaited
)

// renewals restart pods to their set's target.
const renewals = rollouts | repairs

// pastPacing is the phases in which a cluster's release is not asking to start, or must not wait for its place.
const pastPacing = hasGo | fixing

// gates is asked from the top, and the first that is shut gives the reason.
var gates = []gate{
	{name: "pause", check: (*planner).paused, stops: renewals | requests},
	{name: "valid order", check: (*planner).invalidOrder, stops: rollouts},
	{name: "settle", check: (*planner).unsettled, stops: renewals, inTurn: isAwaited},
	{name: "ConfigMaps read", check: (*planner).unreadConfig, stops: renewals, passes: pastPacing},
	{name: "ConfigMaps exist", check: (*planner).missingConfig, stops: rollouts | requests},
	{name: "bad release", check: (*planner).badRelease, stops: renewals},
	{name: "held", check: (*planner).heldRelease, stops: renewals, passes: goingBack},
	{name: "stalled template", check: (*planner).stalledTemplate, stops: rollouts, inTurn: skipsSet},
	{name: "halt", check: (*planner).halt, stops: renewals, passes: setAside | midRestart | fixing | goingBack | unusable},
	{name: "stalled image", check: (*planner).stalledImage, stops: renewals, passes: setAside | begun | fixing | goingBack | expedited},
	{name: "stalled change", check: (*planner).stalledChange, stops: renewals, passes: begun | goingBack | expedited},
	// To go back would throw away hours of waiting for a long query.
	{name: "trial, while still draining", check: (*planner).onTrialMeanwhile, stops: rollouts, passes: begun | goingBack, inTurn: isAwaited},
	{name: "trial", check: (*planner).onTrial, stops: renewals, passes: begun | goingBack},
	{name: "trial, between two sets", check: (*planner).betweenSets, stops: repairs, passes: begun | goingBack},
	{name: "after", check: (*planner).afterOtherClusters, stops: rollouts, passes: midRestart | goingBack},
	{name: "earlier groups", check: (*planner).earlierGroups, stops: renewals, passes: pastPacing | expedited},
	{name: "earlier stages", check: (*planner).earlierStage, stops: renewals, passes: pastPacing | expedited},
	{name: "sync", check: (*planner).awaitsSync, stops: renewals, passes: pastPacing | unusable | expedited},
	{name: "approval", check: (*planner).approval, stops: renewals, passes: pastPacing},
	{name: "soak", check: (*planner).soaking, stops: renewals, passes: pastPacing | offGood | unusable | expedited},
	{name: "window", check: (*planner).outsideWindow, stops: renewals, passes: pastPacing | offGood | unusable | expedited},
	{name: "deletable", check: (*planner).undeletable, stops: rollouts | requests},
	{name: "can finish", check: (*planner).cannotFinish, stops: rollouts, passes: pastPacing | offGood | setAside},
	{name: "standby", check: (*planner).unproved, stops: renewals, passes: begun | goingBack | midRestart | unusable},
}

// Gates reports, by name, which gates have stopped something in this plan.
func (p *Plan) Gates() iter.Seq2[string, bool] {
	return func(yield func(name string, shut bool) bool) {
		for i := 0; i < len(gates) && yield(gates[i].name, p.shut&(1<<i) != 0); i++ {
		}
	}
}

// shut is the first gate that stops a set, and why. The zero value is none.
type shut struct {
	model.Reason
	inTurn effect
}

// does reports a gate that is shut, and has this effect on a turn.
func (s shut) does(e effect) bool { return !s.None() && s.inTurn == e }

// firstShut asks the gates that apply to this work.
func (p *planner) firstShut(w work, s *Set, pods []*model.Pod) shut {
	phase := p.phase(s.cluster)
	for i := range gates {
		if g := &gates[i]; g.stops&w != 0 && !phase.is(g.passes) {
			if no := g.check(p, s, pods); !no.None() {
				p.shut |= 1 << i
				return shut{Reason: no, inTurn: g.inTurn}
			}
		}
	}
	return shut{}
}

// setGates notes why each set's rollout must wait, leaving aside the rule and the other sets of its cluster.
func (p *planner) setGates(c *Cluster) {
	for _, s := range c.Sets {
		if s.rolls() {
			s.gate = p.firstShut(rollouts, s, s.due)
		}
	}
}

func (p *planner) paused(s *Set, _ []*model.Pod) model.Reason {
	//guard:pause
	if s.Paused {
		pause := s.Pause(p.snap.Now)
		if !pause.Until.IsZero() && !p.timers.Reached(pause.Until) {
			return model.Because(model.CodePaused, "%s is paused until %s", s.Name, pause.Until.Format(time.RFC3339)).With("%s", pause.Reason)
		}
		return model.Because(model.CodePaused, "%s is paused", s.Name).With("%s", pause.Reason)
	}
	return model.Reason{}
}

func (p *planner) unsettled(s *Set, _ []*model.Pod) model.Reason {
	if s.cluster.is(model.StateWaiting) {
		return s.cluster.unsettled.Or(p.retargeted)
	}
	return s.cluster.unsettled
}

func (p *planner) soaking(s *Set, _ []*model.Pod) model.Reason {
	soak := p.ledger.Soak
	switch {
	case soak == model.Soak{} || soak.Cluster == s.cluster.Key:
		return model.Reason{}
	case soak.Since.IsZero() && p.ledger.Turn(soak.Cluster) != nil:
		return model.Because(model.CodeSoak, "the soak of cluster %s starts once it is back in service", soak.Cluster.Name)
	case soak.Since.IsZero():
		return model.Because(model.CodeSoak, "cluster %s turned unhealthy during its soak, which starts again once it is healthy", soak.Cluster.Name)
	}
	return model.Because(model.CodeSoak, "cluster %s is soaking until %s", soak.Cluster.Name, soak.Since.Add(p.snap.RulesOf(soak.Cluster).Soak).UTC().Format(time.RFC3339))
}

func (p *planner) outsideWindow(s *Set, _ []*model.Pod) model.Reason {
	//guard:freeze
	if freeze, frozen := p.snap.RulesOf(s.cluster.Key).Freezes.At(p.snap.Now); frozen && !p.timers.Reached(freeze.Until) {
		return model.Because(model.CodeFrozen, "no release starts during the freeze, which ends at %s", freeze.Until.Format(time.RFC3339)).With("%s", freeze.Reason)
	}
	if opens := p.snap.RulesOf(s.cluster.Key).Windows.Opens(p.snap.Now); !p.timers.Reached(opens) {
		return model.Because(model.CodeWindow, "waiting for the next window, which opens at %s", opens.Format(time.RFC3339))
	}
	return model.Reason{}
}
