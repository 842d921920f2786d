package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

// phase is how far a cluster has got, and on what terms. Several of its flags can hold at once.
type phase uint16

const (
	// begun: its rollout has restarted a pod, and has not finished.
	begun phase = 1 << iota
	// inProgress: of those that have begun, it restarted a pod last.
	inProgress
	// hasTurn: it is on its way out of the gateway or back, though perhaps parked.
	hasTurn
	// inTurn: its turn is not parked.
	inTurn
	// midRestart: its turn has restarted a pod, so stopping would leave it on two versions.
	midRestart
	// setAside: it has stalled.
	setAside
	// fixing: it has stalled in a rollout, so whatever it gets next is a fix.
	fixing
	// overdue: its queries have outlasted idleTimeout, or its pause progressDeadline. That is no fault, so it passes no gate, but the others go ahead.
	overdue
	// pausedMidTurn: a pause has left it half restarted, so a failed check says nothing about its release.
	pausedMidTurn
	// losingWorkers: its coordinator does not count the workers that came back on a new version, or it is otherwise urgent.
	losingWorkers
	// admitted: its present release has got past the stages and `after`, and set out.
	admitted
	// expedited: somebody has asked for it to go now.
	expedited
	// mending: it has had a bad release, so what it gets now is a fix or an undo.
	mending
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
	place := slices.Index(p.ledger.Rolling, c.Key)
	set(begun, place >= 0)
	set(inProgress, place == 0)
	if t := p.ledger.Turn(c.Key); t != nil {
		set(hasTurn, true)
		set(inTurn, turn.Parked(p.snap, t).None())
		set(midRestart, t.Restarted)
		set(overdue, p.trino.DrainOverdue(t, c.Cluster))
		if t.Restarted && t.Step == model.StepVerify && c.pausedSet() != nil {
			set(pausedMidTurn, true)
			set(overdue, p.timers.Reached(t.Since.Add(p.snap.RulesOf(c.Key).ProgressDeadline)))
		}
	}
	set(setAside, p.ledger.Stall(c.Key) != nil)
	set(fixing, ph.is(setAside) && ph.is(begun))
	release, isAdmitted := p.ledger.Admitted[c.Key]
	set(admitted, isAdmitted && release == c.ReleaseID())
	// A turn that came for something else may find that its cluster has been given half of a release, or one that was never checked.
	stuck := ph.is(inTurn) && ph.is(setAside) && c.rolls()
	set(losingWorkers, c.urgent || stuck && (p.mismatched(c) || c.awaitsFix()))
	set(expedited, !c.ExpediteUntil.IsZero() && !p.timers.Reached(c.ExpediteUntil))
	v := p.ledger.Verdict(c.Key)
	set(mending, v.Open() && v.Bad.Stands())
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
