package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/holdstate"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
)

// A cluster that stops half way may have workers of one version and a coordinator of another, and run no query.
// This file keeps a rollout from beginning that could not end, and finds the way back where one has.

// dryRunsPerSet bounds the dry runs before a turn. Admission rarely tells the pods of one set apart.
const dryRunsPerSet = 16

// samples returns a job for the set's next pod, and for every other that a budget treats differently.
func samples(s *Set) []job {
	jobs := outdatedJobs(s)
	singled := func(budget *model.Coverage) bool {
		return slices.ContainsFunc(budget.Members, func(m model.Member) bool { return m.Set == s.Set && m.Only != nil })
	}
	if slices.ContainsFunc(s.Budgets, singled) {
		return jobs
	}
	return jobs[:1]
}

// cannotFinish holds back the workers of a cluster that takes no turn, while its other sets could not follow them.
// A turn asks the same before it starts.
func (p *planner) cannotFinish(s *Set, _ []*model.Pod) model.Reason {
	c := s.cluster
	if p.current != nil || s.Role == model.Coordinator || p.snap.Contacts(c.Cluster) || !coordinatorRolls(c) {
		return model.Reason{}
	}
	fleet := p.afterwards().Suppose(func(_ *model.Set, down safety.Down) bool { return down.Reserved })
	for _, other := range c.Sets {
		if !other.rolls() {
			continue
		}
		if !other.badNeed.None() {
			return other.badNeed
		}
		for _, j := range samples(other) {
			//guard:can-finish
			if no := fleet.Ask(j.request(safety.Serving)); no.Code == model.CodeBudget || no.Code == model.CodeMinAvailable {
				return no
			}
		}
	}
	return model.Reason{}
}

// untried has the API server try the deletes that a turn will need, and says why they are not known to work.
func (p *planner) untried(jobs []job) model.Reason {
	var no model.Reason
	for _, j := range jobs {
		pods := []*model.Pod{j.pod}
		if j.cause == model.CauseEviction || p.snap.Readings.DryRuns == nil {
			continue
		} else if j.cause == model.CauseRollout && !j.unsent && j.pod == j.set.due[0] {
			pods = j.set.due[:min(len(j.set.due), dryRunsPerSet)]
		}
		if refused := p.undeletable(j.set, pods); !refused.None() {
			return refused
		}
		for _, pod := range pods {
			p.DryRuns = append(p.DryRuns, model.Restart{Set: j.set.Set, Pod: pod})
			//guard:try-deletes-first
			if _, answered := p.snap.Readings.DryRuns[pod.UID]; !answered {
				no = model.Because(model.CodeTurn, "asking the API server whether the pods of cluster %s may be deleted", j.set.cluster.Name)
			}
		}
	}
	return no
}

// untriedRollout is untried for all that a waiting release will restart.
func (p *planner) untriedRollout(c *Cluster) model.Reason {
	var jobs []job
	for _, s := range c.Sets {
		if s.rolls() && c.is(model.StateWaiting) {
			jobs = append(jobs, samples(s)...)
		}
	}
	return p.untried(jobs)
}

// undeletable names a pod that the API server would not delete, and has it asked again.
func (p *planner) undeletable(s *Set, pods []*model.Pod) model.Reason {
	if len(p.snap.Readings.DryRuns) == 0 {
		return model.Reason{}
	}
	for _, pod := range pods {
		if dryRun := p.snap.Readings.DryRuns[pod.UID]; dryRun.Err != "" {
			p.DryRuns = append(p.DryRuns, model.Restart{Set: s.Set, Pod: pod})
			return model.Because(model.CodeDeleteRefused, "cluster %s is not restarted, since its pod %s cannot be deleted: %s", s.cluster.Name, pod.Name, dryRun.Err)
		}
	}
	return model.Reason{}
}

// withdrawn reports a turn's hold whose delete the API server has refused. Keeping it would keep the cluster out for
// ever. A frozen replica may still send that delete, but it would meet the same refusal.
func (p *planner) withdrawn(hold model.Hold) bool {
	dryRun := p.snap.Readings.DryRuns[hold.UID]
	// A refusal that was heard late says nothing about a later hold on the same pod.
	if dryRun.Refused.IsZero() || !dryRun.Refused.Equal(hold.At) || hold.Cause == model.CauseRepair || holdstate.Of(&hold, p.snap.Held[hold.Pod]) != holdstate.Unsent {
		return false
	}
	set, _ := p.snap.Slot(hold.Pod)
	//guard:withdraw-refused-hold
	return set != nil && p.ledger.Turn(set.Cluster.Key) != nil
}
