package plan

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

// clearedRefresh is how often the leader says again that a coordinator may be evicted.
const clearedRefresh = 5 * time.Second

func standing(t *model.Turn) safety.Standing {
	if t.Exposed {
		return safety.Serving
	}
	return safety.Drained
}

// startTurn takes one job for each set that the turn is for.
func (p *planner) startTurn(c *Cluster, jobs []job) model.Reason {
	if own := p.ledger.Turn(c.Key); own != nil {
		return turn.Parked(p.snap, own)
	}
	resting := p.resting(c)
	var queued model.Reason
	for _, other := range p.ledger.Turns {
		if ahead := p.cluster(other.Cluster); ahead != nil && p.holdsQueue(ahead) {
			queued = queued.Or(queuedBehind(ahead))
		}
	}
	rollout := jobs[0].cause == model.CauseRollout && !jobs[0].unsent
	if !queued.None() && (!rollout || !p.joins(c)) {
		p.turnQueued = p.turnQueued || !rollout
		return queued
	}
	if no := p.withStandby(c, jobs); !no.None() {
		return no
	}
	var requests []safety.Request
	for _, j := range jobs {
		// A repair needs no room.
		if j.cause != model.CauseRepair || j.unsent {
			request := j.request(safety.Serving)
			request.Together = !queued.None()
			requests = append(requests, request)
		}
	}
	cause := jobs[0].cause
	t, no := p.trino.Start(p.fleetFor(jobs[0]), c.Cluster, cause, requests)
	//guard:together-only-drained
	if t.Exposed && !queued.None() {
		return queued
	}
	if no.None() || no.Code == model.CodeTurn {
		untried := p.untried(jobs)
		if untried.Code == model.CodeDeleteRefused {
			return untried
		}
		no = no.Or(untried)
	}
	if no = p.trino.Lock(c.Cluster, t, no); no.Code == model.CodeLockUnknown {
		// No room is kept for a turn that may wait for hours.
		return no
	}
	// A lagging cache may show a pod that has long been replaced, or has recovered.
	if no.None() && !p.fresh(jobs[0].key()) {
		no = model.Because(model.CodeTurn, "confirming that pod %s is still to be restarted", jobs[0].pod.Name)
	}
	if no = no.Or(resting); no.None() {
		p.open(t)
		p.ledger.Last = cause
		if queued.None() {
			p.current = c
		}
		if jobs[0].renews {
			p.give(c)
		}
		return model.Because(model.CodeTurn, "cluster %s begins its turn", c.Name)
	}
	if _, later := p.trino.Start(p.afterwards(), c.Cluster, cause, requests); later.None() || later.Code == model.CodeTurn {
		p.reserve(jobs[0])
	}
	return no
}

func (p *planner) open(t model.Turn) {
	p.ledger.Turns = append(p.ledger.Turns, t)
	p.noteFutile(&t)
}

func (p *planner) noteFutile(t *model.Turn) {
	if !t.Restarted || t.Refused {
		p.timers.Since(timer.Futile.Of(t.Cluster.String()))
	}
}

// resting keeps a moment between a turn that has restarted nothing and the next. Two leaders that disagree would
// otherwise switch the cluster back and forth without a pause.
func (p *planner) resting(c *Cluster) model.Reason {
	rest := timer.Resting.Of(c.String())
	if !p.timers.Running(timer.Futile.Of(c.String())) && !p.timers.Running(rest) || p.timers.Lasted(rest, time.Second) {
		return model.Reason{}
	}
	return model.Because(model.CodeTurn, "the last turn of cluster %s has only just ended", c.Name)
}

// startRolloutTurn begins a turn for all sets that roll, whichever of them needs it, or says why it could not finish.
func (p *planner) startRolloutTurn(c *Cluster) model.Reason {
	var jobs []job
	var skipped model.Reason
	for _, s := range c.Sets {
		switch {
		case !s.OnDelete && len(s.due) > 0:
			return unguarded(s)
		case !s.rolls():
		case s.gate.does(skipsSet):
			skipped = s.gate.Reason
		case !s.gate.None():
			return s.gate.Reason
		default:
			jobs = append(jobs, samples(s)...)
		}
	}
	if len(jobs) == 0 {
		return skipped
	}
	return p.startTurn(c, jobs)
}

func (p *planner) advanceTurns() {
	p.ledger.Reserved = model.Key{}
	for i := 0; i < len(p.ledger.Turns); i++ {
		t := &p.ledger.Turns[i]
		before := *t
		p.noteFutile(t)
		over := p.advance(t)
		// Whether pods are left to restart is for a live list to say, or a lagging cache would send the turn back and forth.
		moved := over || before.Step != t.Step || before.Refused != t.Refused || before.Cleared.IsZero() != t.Cleared.IsZero()
		c := p.cluster(t.Cluster)
		unlisted := c != nil && moved && before.Step != model.StepRejoin && before.Step != model.StepRouted && !p.listed(c)
		if t.Step == model.StepVerify && (p.disputed(&before) || unlisted) {
			t.Step, t.Since = before.Step, before.Since
		}
		if over {
			p.ledger.Turns = slices.Delete(p.ledger.Turns, i, i+1)
			i--
		}
	}
}

// disputed reports, for a moment, a turn that another leader has taken back from its check since the last plan.
func (p *planner) disputed(stored *model.Turn) bool {
	verifies := timer.Verifies.Of(stored.Cluster.String())
	p.timers.Since(verifies)
	return stored.Step != model.StepVerify && p.timers.Running(verifies) && !p.timers.Lasted(timer.Disputed.Of(stored.Cluster.String(), stored.Since.String()), time.Second)
}

// advance reports whether the turn is over.
func (p *planner) advance(t *model.Turn) bool {
	c, cleared := p.cluster(t.Cluster), t.Cleared
	t.Cleared = time.Time{}
	if c == nil || !p.inTurn(c) {
		outcome := p.trino.Advance(p.fleet, t, turn.Work{})
		if p.Reason = p.Reason.Or(outcome.Reason); c != nil {
			c.Reason = outcome.Reason
		}
		return outcome.Done
	}
	stalled := p.phase(c).is(setAside)
	// Whatever the turn began for, a new coordinator needs workers of its own version, and a failed check needs its fix.
	// A rollout that is held would only keep the turn from what it came for.
	p.setGates(c)
	held := slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.gate.does(endsRollout) })
	// A repair's turn began on easier terms, and would go straight back as a rollout's.
	repairing := p.turnIsForRepair(c) && slices.ContainsFunc(c.Sets, p.awaitsRepair)
	if !held && !repairing && (coordinatorRolls(c) || c.rolls() && (stalled || t.Step == model.StepVerify || c.attempt().UnderWay() && !t.Exposed)) {
		t.Cause = model.CauseRollout
	}
	var unready model.Reason
	if t.Cause == model.CauseRollout && c.rolls() && !slices.ContainsFunc(c.Sets, func(s *Set) bool { return !s.gate.None() }) {
		if unready = p.takeBaseline(c, false).Or(p.untriedRollout(c)); unready.None() {
			p.give(c)
		}
	}
	jobs, work := p.turnWork(c, t)
	eviction, evicting := p.eviction(c)
	doomed := p.trino.Doomed(p.ledger, c.Cluster)
	for _, list := range jobs {
		work.Costless = t.Exposed && !evicting && len(jobs) == 1 && len(p.outversioned(list)) == len(list)
	}
	work.Pending, work.Stalled = work.Pending || evicting || !doomed.None(), stalled

	outcome := p.trino.Advance(p.fleet, t, p.proof(c, work))
	if outcome.Done {
		return true
	}
	if !p.phase(c).is(setAside|overdue) && p.current == nil {
		p.current = c
	}
	if p.phase(c).is(pausedMidTurn) && !stalled {
		c.Reason = model.Because(model.CodePaused, "%s is paused, which leaves cluster %s half restarted and unable to end its turn", c.pausedSet().Name, c.Name).With("%s", outcome.Reason.Text)
		return false
	}
	if c.Reason = outcome.Reason.Or(unready).Or(p.awaitsLastList(c, t)); !c.Reason.None() {
		return false
	}
	if c.Reason = p.turnWave(c, t, jobs).Or(work.Waiting); c.Reason.None() && evicting && len(jobs) == 0 {
		c.Reason = p.clear(c, t, eviction, cleared)
	}
	c.Reason = c.Reason.Or(doomed).Or(model.Because(model.CodeTurn, "restarting cluster %s", c.Name))
	return false
}

// turnWork lists, by set, what a turn has left to restart.
func (p *planner) turnWork(c *Cluster, t *model.Turn) (map[*Set][]job, turn.Work) {
	var work turn.Work
	// Going on with the other sets would leave the cluster on two versions.
	rollout := t.Cause == model.CauseRollout && !slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.rolls() && s.gate.does(endsRollout) })
	for _, s := range c.Sets {
		if !s.Observed() {
			work.Waiting = c.unsettled
		}
		if !s.rolls() {
			continue
		}
		switch s.Reason = s.Reason.Or(s.gate.Reason); {
		case s.gate.does(isAwaited):
			work.Pending, work.Waiting = work.Pending || rollout, s.gate.Reason
		case s.gate.does(endsRollout):
			if c.begun() && len(t.Ours) > 0 && t.Step == model.StepVerify {
				p.warn(s.Set, model.Because(model.CodeLeftOut, "cluster %s is half restarted, and stays out of the gateway unless it passes its check: %s", c.Name, s.gate.Text))
			}
		}
	}
	jobs := map[*Set][]job{}
	for _, s := range c.Sets {
		list := p.unsentJobs(s)
		if len(list) == 0 {
			list = s.repairs
		}
		if len(list) == 0 && rollout && s.rolls() && s.gate.None() {
			list = outdatedJobs(s)
		}
		if len(list) == 0 {
			list = p.requestedJobs(s)
		}
		if len(list) > 0 {
			jobs[s], work.Pending = list, true
		}
		if t.Restarted {
			work.Waiting = work.Waiting.Or(p.inFlightOf(s, s.awaits))
		}
	}
	return jobs, work
}

// awaits picks the holds that a turn waits for. An evicted worker may have no node to come back to.
func (s *Set) awaits(hold *model.Hold) bool {
	return hold.Cause != model.CauseEviction || hold.Rollout || s.Role == model.Coordinator
}

// turnWave restarts one set at a time, in the cluster's order.
func (p *planner) turnWave(c *Cluster, t *model.Turn, jobs map[*Set][]job) model.Reason {
	// A hold whose delete was lost goes first, and so does a repair: its slot is down, and could keep every other set waiting.
	lost := func(s *Set) bool {
		return len(jobs[s]) > 0 && (jobs[s][0].unsent || jobs[s][0].cause == model.CauseRepair)
	}
	finishing := slices.ContainsFunc(c.Sets, lost)
	for _, s := range c.Sets {
		if len(jobs[s]) == 0 || finishing && !lost(s) {
			if no := p.inFlightOf(s, s.awaits); !no.None() && !p.phase(c).is(setAside) {
				return no
			}
			continue
		}
		first := jobs[s][0]
		if no := p.waitsFor(s, true); !no.None() && first.cause == model.CauseRollout && !first.unsent {
			return no
		}
		s.Reason = p.wave(jobs[s], standing(t), func(j job) model.Reason {
			return p.trino.Confirm(t, c.Cluster, first.pod.UID).Or(p.trino.Drained(s.Set, j.pod))
		})
		t.Restarted = t.Restarted || p.taken[first.key()]
		return s.Reason
	}
	return model.Reason{}
}

// eviction finds a pod of the cluster whose eviction waits for its turn.
func (p *planner) eviction(c *Cluster) (job, bool) {
	for _, asked := range p.ledger.Evictions {
		if set, ordinal := p.snap.Slot(asked.Pod); set.Cluster == c.Cluster {
			j := job{set: p.sets[set.Index], pod: set.At(ordinal), cause: model.CauseEviction}
			if byTurn, _ := p.removal(j); byTurn {
				return j, true
			}
		}
	}
	return job{}, false
}

// clear tells the webhooks that the pod may go. The leader never deletes it on a record's account.
func (p *planner) clear(c *Cluster, t *model.Turn, j job, cleared time.Time) model.Reason {
	if no := p.fleet.Ask(j.request(standing(t))).Or(p.trino.Confirm(t, c.Cluster, j.pod.UID)).Or(p.trino.Drained(j.set.Set, j.pod)); !no.None() {
		return no
	}
	lead := p.callerLead(j.pod)
	if t.Cleared = cleared; p.timers.Reached(cleared.Add(clearedRefresh-lead)) || cleared.After(p.snap.Now.Add(lead)) {
		t.Cleared = p.snap.Now.Add(lead)
	}
	return model.Because(model.CodeTurn, "cluster %s is drained, and waits for the eviction of %s to be retried", c.Name, j.pod.Name)
}
