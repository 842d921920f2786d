package plan

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

// serveAll gives rollouts, labels and evictions their go, in a ring that starts after whoever went last.
// Each reserves the room that it waits for, so none of them can starve another.
func (p *planner) serveAll() {
	for _, c := range p.Clusters {
		for _, s := range c.Sets {
			if jobs := p.unsentJobs(s); len(jobs) > 0 && !p.inTurn(c) {
				s.Reason = p.serve(c, jobs)
			}
			if len(s.repairs) > 0 && !p.inTurn(c) {
				s.Reason = p.startTurn(c, s.repairs[:1])
			}
		}
	}
	ring := []func(){p.serveRequests, p.serveEvictions, p.serveRollouts}
	first := 0
	switch p.ledger.Last {
	case model.CauseLabel, model.CauseResize:
		first = 1
	case model.CauseEviction:
		first = 2
	}
	for i := range ring {
		ring[(first+i)%len(ring)]()
	}
}

// serve restarts pods of one set in service, or starts the turn that they need.
func (p *planner) serve(c *Cluster, jobs []job) model.Reason {
	// Its turn is parked, and nothing is known of the queries that it was waiting for.
	if t := p.ledger.Turn(c.Key); t != nil {
		return turn.Parked(p.snap, t)
	}
	if p.snap.Contacts(c.Cluster) && jobs[0].set.Role == model.Worker {
		if idle := p.outversioned(jobs); len(idle) > 0 {
			return p.wave(idle, safety.TurnedAway, nil)
		}
		jobs = p.inactiveFirst(c, jobs)
	}
	if byTurn, _ := p.removal(jobs[0]); byTurn {
		if jobs[0].cause != model.CauseRollout || jobs[0].unsent {
			return p.startTurn(c, jobs[:1])
		}
		return p.startRolloutTurn(c)
	}
	var unchecked model.Reason
	if jobs[0].cause == model.CauseRollout && !jobs[0].unsent {
		unchecked = p.firstWave(c)
	}
	return p.wave(jobs, safety.Serving, func(j job) model.Reason {
		byTurn, no := p.removal(j)
		if byTurn {
			return model.Because(model.CodeMaxUnavailable, "pod %s cannot go while cluster %s serves: it is the last worker that is up, or has no sound preStop hook", j.pod.Name, c.Name)
		}
		return no.Or(unchecked)
	})
}

// removal asks Trino about a job.
func (p *planner) removal(j job) (byTurn bool, no model.Reason) {
	return p.trino.Removal(p.fleetFor(j), p.ledger, j.request(safety.Serving))
}

// inactiveFirst begins with the workers that do no work, which the others would otherwise wait for.
func (p *planner) inactiveFirst(c *Cluster, jobs []job) []job {
	var inactive, rest []job
	for _, j := range jobs {
		if p.trino.Inactive(c.Cluster, j.pod) {
			inactive = append(inactive, j)
		} else {
			rest = append(rest, j)
		}
	}
	return append(inactive, rest...)
}

// outversioned picks the outdated workers that their coordinator turns away for their version. They have no work to lose.
func (p *planner) outversioned(jobs []job) []job {
	return slices.DeleteFunc(slices.Clone(jobs), func(j job) bool {
		c := j.set.cluster
		return !j.renews || j.unsent || j.set.Role != model.Worker || c.coordinatorOutdated || !p.trino.Outversioned(c.Cluster, j.pod)
	})
}

func (p *planner) serveRequests() {
	for _, c := range p.Clusters {
		for _, s := range c.Sets {
			if p.inTurn(c) {
				break
			}
			if jobs := p.requestedJobs(s); len(jobs) > 0 {
				s.Reason = p.serve(c, jobs).Or(s.Reason)
			}
		}
	}
}

// serveRollouts rolls the first cluster that can. One that must wait for a person gives way to the next.
func (p *planner) serveRollouts() {
	joining := false
	for _, c := range p.Clusters {
		if p.inTurn(c) {
			continue
		}
		p.setGates(c)
		if p.current == nil && p.roll(c) {
			p.current, joining = c, true
		} else if p.current != nil && !joining && p.inTurn(p.current) && p.joins(c) {
			joining = p.roll(c)
		}
		for _, s := range c.Sets {
			if s.rolls() {
				s.Reason = s.Reason.Or(s.gate.Reason).Or(p.queued(s))
			}
		}
	}
}

func (p *planner) queued(s *Set) model.Reason {
	if p.current != nil && p.current != s.cluster {
		return queuedBehind(p.current)
	}
	return p.waitsFor(s, true).Or(s.cluster.Reason).Or(model.Because(model.CodeQueued, "%s waits for the sets before it in cluster %s", s.Name, s.cluster.Name))
}

// roll restarts what it can of one cluster, and reports whether the clusters after it must wait.
func (p *planner) roll(c *Cluster) bool {
	busy := !p.phase(c).is(setAside) && !p.inFlight(c, func(h *model.Hold) bool { return h.Rollout }).None()
	if !c.rolls() && !c.unproved {
		return busy
	}
	// One sync reaches the clusters moments apart, which must not change their order. One that never settles loses its place.
	if !c.unsettled.None() {
		return !p.restless(c) || busy
	}
	if c.unproved {
		c.Reason = p.tryOnStandby(c)
		return reasons.Is(c.Reason.Code, reasons.Brief) || busy
	}
	inTurn := p.needsTurn(c)
	if no := p.takeBaseline(c, !inTurn); !no.None() {
		c.Reason = no
		return true
	}
	before := len(p.Restarts)
	keeps := func(no model.Reason) bool {
		return len(p.Restarts) > before || p.inTurn(c) || no.Code == model.CodeNeverIdle && p.holdsByStandby(c) || reasons.Is(no.Code, reasons.Brief) && !p.phase(c).is(setAside)
	}
	if inTurn {
		c.Reason = p.startRolloutTurn(c)
		// The last cluster that works must still be able to get a fix for its workers.
		if coordinatorRolls(c) || c.Reason.Code != model.CodeLastRouted || !p.phase(c).is(fixing|unusable) {
			return keeps(c.Reason) || busy
		}
		if c.Reason = p.untriedRollout(c); !c.Reason.None() {
			return keeps(c.Reason) || busy
		}
	}
	for _, s := range c.Sets {
		if !s.rolls() || !s.gate.None() || !p.waitsFor(s, true).None() {
			continue
		}
		if s.Reason = p.serve(c, outdatedJobs(s)); keeps(s.Reason) {
			return true
		}
	}
	return busy
}

// needsTurn reports a rollout that takes its cluster out of service.
func (p *planner) needsTurn(c *Cluster) bool {
	return p.snap.Contacts(c.Cluster) && coordinatorRolls(c) || p.triesInTurn(c)
}

// triesInTurn reports a release that has checks to pass, on a cluster that can leave its gateway for them.
func (p *planner) triesInTurn(c *Cluster) bool {
	if !c.attempt().Forward() || !p.snap.Contacts(c.Cluster) || p.snap.Rules.Trino.Gateway == nil {
		return false
	}
	//guard:every-release-takes-a-turn
	return !p.snap.Readings.Gateway.Good() || !p.trino.Exposed(c.Cluster) || p.leavesByStandby(c)
}

// firstWave says why no more workers are restarted in service: those that went first have yet to be checked.
func (p *planner) firstWave(c *Cluster) model.Reason {
	tried := c.pods.Coming || c.hasPod(func(s *Set, pod *model.Pod) bool { return s.Role == model.Worker && s.changes() && !s.Outdated(pod) })
	// A first wave that has been scaled away is sent again. A lagging cache shows the same.
	//guard:wave-is-checked
	if c.is(model.StateCanary) || c.is(model.StateFirstWave) && (tried || !p.listed(c)) {
		return p.inFlight(c, renews).Or(c.checking).Or(judging(c))
	}
	return model.Reason{}
}

func coordinatorRolls(c *Cluster) bool {
	return slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Role == model.Coordinator && s.rolls() })
}

// serveEvictions leaves room for the eviction that has waited longest, and starts the turn that one may need.
func (p *planner) serveEvictions() {
	p.evictionsServed = true
	var afterwards *safety.Fleet
	served := false
	for i := range p.ledger.Evictions {
		asked := &p.ledger.Evictions[i]
		set, ordinal := p.snap.Slot(asked.Pod)
		s := p.sets[set.Index]
		j := job{set: s, pod: s.At(ordinal), cause: model.CauseEviction}
		byTurn, held := p.removal(j)
		switch reservations := p.reservations; {
		case !byTurn:
			if served || !held.None() && !reasons.Is(held.Code, reasons.Brief) {
				continue
			}
			if afterwards == nil {
				afterwards = p.afterwards()
			}
			if served = afterwards.Ask(j.request(safety.Serving)).None(); served {
				p.reserve(j)
			}
		case p.inTurn(s.cluster):
			p.explain(asked, s.cluster.Reason)
		case !served:
			no := p.startTurn(s.cluster, []job{j})
			p.explain(asked, no)
			served = p.inTurn(s.cluster) || p.reservations > reservations
		}
	}
}

// explain stores why an eviction waits, once the stored reason has been out of date for a moment.
func (p *planner) explain(asked *model.RefusedEviction, why model.Reason) {
	if text := brief(why.Text); text != asked.Why && (asked.Why == "" || p.timers.Lasted(timer.Explained.Of(asked.UID, asked.Why), time.Second)) {
		asked.Why = text
	}
}

// brief bounds what a server's error can add to the ledger.
func brief(text string) string {
	runes := []rune(text)
	return string(runes[:min(len(runes), 200)])
}
