package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

// phase is how far a cluster has got, and on what terms. Several of its flags can hold at once.
type phase uint16

const (
	// hasGo: its attempt is past waiting.
	hasGo phase = 1 << iota
	// begun: its attempt has touched it.
	begun
	// offGood: its new pods get something that has not proved good, perhaps by an attempt that a newer release replaced.
	offGood
	// goingBack: its pods are restarted to the good release.
	goingBack
	// fixing: its attempt is a fix, or it has pods that can only go forward and is out of order or mid-restart with them.
	fixing
	// unusable: its release has yet to begin, and it can run no query or is losing workers.
	unusable
	// hasTurn: it is on its way out of the gateway or back, though perhaps parked.
	hasTurn
	// inTurn: its turn is not parked.
	inTurn
	// midRestart: it has a turn, and that or its attempt has restarted a pod, so stopping would leave it on two versions.
	midRestart
	// setAside: it has stalled.
	setAside
	// overdue: its queries have outlasted idleTimeout, or its pause progressDeadline. That is no fault, so it passes no gate, but the others go ahead.
	overdue
	// pausedMidTurn: a pause has left it half restarted.
	pausedMidTurn
	// expedited: somebody has asked for it to go now.
	expedited
)

// is reports whether any of the flags holds.
func (ph phase) is(flags phase) bool { return ph&flags != 0 }

// phase is the one reader of a cluster's standing in the ledger. It is not kept, since the plan itself moves clusters on.
func (p *planner) phase(c *Cluster) phase {
	var ph phase
	set := func(flag phase, holds bool) {
		if holds {
			ph |= flag
		}
	}
	a := c.attempt()
	set(hasGo, a.State != model.StateWaiting)
	set(begun, c.begun())
	set(offGood, len(c.course.Pins) > 0)
	set(goingBack, !a.Forward() && a.State != model.StateRefused)
	set(unusable, c.unusable)
	if t := p.ledger.Turn(c.Key); t != nil {
		set(hasTurn, true)
		set(inTurn, turn.Parked(p.snap, t).None())
		set(midRestart, t.Restarted || c.begun())
		set(overdue, p.trino.DrainOverdue(t, c.Cluster))
		if t.Restarted && t.Step == model.StepVerify && c.pausedSet() != nil {
			set(pausedMidTurn, true)
			set(overdue, p.timers.Reached(t.Since.Add(p.snap.RulesOf(c.Key).ProgressDeadline)))
		}
	}
	set(fixing, a.Purpose == model.PurposeFix && a.Open())
	// A turn that only an eviction has asked for gives no release its go.
	if c.toBegin() && (ph.is(unusable) || ph.is(midRestart) && ph.is(offGood)) && c.hasPod(unproven) {
		_, cannot := p.wayBack(c)
		set(fixing, !cannot.None())
	}
	set(setAside, p.ledger.Stall(c.Key) != nil)
	set(expedited, !c.ExpediteUntil.IsZero() && !p.timers.Reached(c.ExpediteUntil))
	return ph
}

func (p *planner) inTurn(c *Cluster) bool { return p.phase(c).is(inTurn) }

// pausedSet finds a set whose outdated pods a pause holds back.
func (c *Cluster) pausedSet() *Set {
	if i := slices.IndexFunc(c.Sets, func(s *Set) bool { return s.Paused && s.rolls() }); i >= 0 {
		return c.Sets[i]
	}
	return nil
}
