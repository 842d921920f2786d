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

// underWay is the phases in which a cluster's rollout is not asking to start.
const underWay = inProgress | hasTurn | losingWorkers | mending

// cannotWait is the phases in which a cluster is in trouble, or would be left so, until it gets its newest release.
const cannotWait = midRestart | losingWorkers | fixing | mending

// gates is asked from the top, and the first that is shut gives the reason.
var gates = []gate{
	{name: "pause", check: (*planner).paused, stops: rollouts | repairs | requests},
	{name: "valid order", check: (*planner).invalidOrder, stops: rollouts},
	{name: "settle", check: (*planner).unsettled, stops: rollouts | repairs, inTurn: isAwaited},
	{name: "ConfigMaps read", check: (*planner).unreadConfig, stops: rollouts, passes: underWay},
	{name: "ConfigMaps exist", check: (*planner).missingConfig, stops: rollouts | requests},
	{name: "stalled template", check: (*planner).stalledTemplate, stops: rollouts, inTurn: skipsSet},
	{name: "bad release", check: (*planner).badRelease, stops: rollouts},
	{name: "halt", check: (*planner).halt, stops: rollouts, passes: setAside | midRestart | mending},
	{name: "stalled image", check: (*planner).stalledImage, stops: rollouts, passes: setAside | midRestart | expedited | mending},
	{name: "stalled change", check: (*planner).stalledChange, stops: rollouts, passes: fixing | expedited | mending},
	{name: "stalled image of a repair", check: (*planner).stalledImage, stops: repairs, passes: setAside | expedited},
	{name: "verdict", check: (*planner).beingJudged, stops: rollouts, passes: overdue},
	// To go back would throw away hours of waiting for a long query.
	{name: "verdict, while still draining", check: (*planner).beingJudgedMeanwhile, stops: rollouts, inTurn: isAwaited},
	{name: "after", check: (*planner).afterOtherClusters, stops: rollouts, passes: midRestart},
	{name: "earlier groups", check: (*planner).earlierGroups, stops: rollouts, passes: admitted | cannotWait | expedited},
	{name: "earlier stages", check: (*planner).earlierStage, stops: rollouts, passes: admitted | cannotWait | expedited},
	{name: "approval", check: (*planner).approval, stops: rollouts, passes: admitted | cannotWait},
	{name: "soak", check: (*planner).soaking, stops: rollouts, passes: underWay | fixing | expedited},
	{name: "window", check: (*planner).outsideWindow, stops: rollouts, passes: underWay | begun | expedited},
	{name: "deletable", check: (*planner).undeletable, stops: rollouts | requests},
	{name: "can finish", check: (*planner).cannotFinish, stops: rollouts, passes: underWay | begun | setAside},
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
		return model.Because(model.CodePaused, "%s is paused", s.Name)
	}
	return model.Reason{}
}

func (p *planner) unsettled(s *Set, _ []*model.Pod) model.Reason { return s.cluster.unsettled }

func (p *planner) soaking(s *Set, _ []*model.Pod) model.Reason {
	soak := p.ledger.Soak
	switch {
	case soak == model.Soak{} || soak.Cluster == s.cluster.Key:
		return model.Reason{}
	case soak.Since.IsZero():
		return model.Because(model.CodeSoak, "cluster %s turned unhealthy during its soak, which starts again once it is healthy", soak.Cluster.Name)
	}
	return model.Because(model.CodeSoak, "cluster %s is soaking until %s", soak.Cluster.Name, soak.Since.Add(p.snap.RulesOf(soak.Cluster).Soak).UTC().Format(time.RFC3339))
}

func (p *planner) outsideWindow(s *Set, _ []*model.Pod) model.Reason {
	if opens := p.snap.RulesOf(s.cluster.Key).Windows.Opens(p.snap.Now); !p.timers.Reached(opens) {
		return model.Because(model.CodeWindow, "waiting for the next window, which opens at %s", opens.Format(time.RFC3339))
	}
	return model.Reason{}
}
