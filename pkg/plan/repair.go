package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
)

// repair replaces the broken pods that are outdated or labelled, so that a broken revision never blocks its own fix.
func (p *planner) repair() {
	for _, s := range p.sets {
		downs := slices.Clone(p.fleet.Down(s.Set))
		if !s.OrderedReady {
			slices.Reverse(downs)
		}
		for _, down := range downs {
			if pod := s.At(down.Ordinal); pod != nil && !pod.Ready && !pod.Terminating {
				s.Reason = s.Reason.Or(p.repairPod(s, pod, down))
			}
		}
	}
}

func (p *planner) repairPod(s *Set, pod *model.Pod, down safety.Down) model.Reason {
	j := job{set: s, pod: pod, cause: model.CauseRepair}
	var no model.Reason
	c := s.cluster
	// A tolerated pod is no reason to begin a release, until it seems to keep the other pods from doing so, as by a budget.
	renewable := s.OnDelete && s.Outdated(pod) &&
		(!down.Excused || s.prepared() && p.phase(c).is(hasGo) || p.timers.Reached(pod.Since.Add(p.snap.RulesOf(c.Key).ProgressDeadline)))
	requested := slices.Contains(s.Requested, pod.Ordinal)
	switch {
	case p.unsent(s.Set, pod.Ordinal):
		// It is down and held already. Only a coordinator might still have queries to lose.
		waits := s.Role == model.Coordinator && p.snap.Contacts(s.Cluster) && !p.snap.Broken(pod)
		if waits || !p.lost(pod) {
			return model.Reason{}
		}
		j.cause, j.unsent = p.ledger.Hold(j.key()).Cause, true
	case !requested && !renewable:
		return model.Reason{}
	//guard:repair-after
	case !p.timers.Reached(p.snap.BrokenAt(pod)):
		return model.Reason{}
	case renewable:
		no = p.firstShut(repairs, s, []*model.Pod{pod}).Reason
		if j.renews = no.None(); j.renews || !requested {
			break
		}
		fallthrough
	default:
		if no = p.firstShut(requests, s, []*model.Pod{pod}).Reason; !s.Observed() {
			no = no.Or(c.unsettled)
		}
	}
	if no = no.Or(p.askRepair(j)); no.None() {
		var byTurn bool
		// A turn that came for this pod does not go back while a new leader waits for its first answer.
		if byTurn, no = p.removal(j); byTurn || no.None() && j.renews && p.repairsInTurn(c) || no.Code == model.CodeTurn && p.turnIsForRepair(s.cluster) {
			if !j.unsent {
				s.repairs = append(s.repairs, j)
			}
			return model.Reason{}
		}
	}
	if !no.None() {
		if down.Excused {
			return model.Reason{}
		}
		return no
	}
	// Where slots are a count, the excuse may belong to another pod that is on its way back.
	return p.restart(j, down.Excused && (s.Numbered() || p.inFlightOf(s, anyHold).None()))
}

// repairsInTurn reports a cluster whose users a repair would send to a release that has yet to be checked.
func (p *planner) repairsInTurn(c *Cluster) bool {
	if t := p.ledger.Turn(c.Key); t != nil && (t.Step == model.StepRestart || t.Step == model.StepVerify) {
		return false
	}
	//guard:repair-takes-a-turn=true
	return p.triesInTurn(c) && !p.lacksRole(c)
}

func (p *planner) turnIsForRepair(c *Cluster) bool {
	t := p.ledger.Turn(c.Key)
	return t != nil && t.Cause == model.CauseRepair && !t.Restarted
}

// awaitsRepair counts a repair whose delete was lost too.
func (p *planner) awaitsRepair(s *Set) bool {
	return len(s.repairs) > 0 || slices.ContainsFunc(p.unsentJobs(s), func(j job) bool { return j.cause == model.CauseRepair })
}

// askRepair does not wait for a hold whose delete was lost, since that may be waiting for this very pod to be up.
func (p *planner) askRepair(j job) model.Reason {
	no := p.fleet.AskRepair(j.request(safety.Serving))
	if !no.None() && p.withoutUnsent().AskRepair(j.request(safety.Serving)).None() {
		return model.Reason{}
	}
	return no
}
