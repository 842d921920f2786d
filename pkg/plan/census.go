package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
)

// census counts a cluster's pods by what they run.
func (p *planner) census(c *Cluster) release.Census {
	n := release.Census{InTurn: p.ledger.Turn(c.Key) != nil, Due: slices.ContainsFunc(c.Sets, func(s *Set) bool { return len(s.due) > 0 })}
	if c.is(model.StateGood) || c.is(model.StateUndone) {
		return n
	}
	n.Due = n.Due || slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.OnDelete && !s.prepared() })
	n.Down, n.Coming = p.podsDown(c), !p.inFlight(c, renews).None()
	n.Outdated = c.hasPod(func(s *Set, pod *model.Pod) bool { return s.Outdated(pod) }) || slices.ContainsFunc(c.Sets, p.losesOldPod)
	n.Parked = p.snap.IsTrino(c.Cluster) && c.HasCoordinatorSet() && (c.Replicas(model.Coordinator) == 0 || c.workerless())
	for role, count := range map[model.Role]*release.Count{model.Coordinator: &n.Coordinators, model.Worker: &n.Workers} {
		changes, shown := false, false
		for _, s := range c.Sets {
			if s.Role == role && s.Replicas > 0 {
				s.witness = p.count(s, count)
				changes, shown = changes || s.changes(), shown || s.changes() && s.witness != nil
				// The pod that is being evicted, or is tolerated as it starts, may be the only one that could show the release.
				n.Coming = n.Coming || s.witness == nil && s.changes() && (!p.inFlightOf(s, anyHold).None() || s.hasPod(p.starting))
			}
		}
		count.Lacking = c.Replicas(role) > 0 && (count.Target == 0 || changes && !shown)
	}
	for _, s := range c.Sets {
		if s.witness != nil {
			n.Witnesses += s.witness.UID + s.witness.Since.String()
		}
	}
	return n
}

// starting picks a pod of the target that has a node, and still has time to turn Ready.
func (p *planner) starting(s *Set, pod *model.Pod) bool {
	return !pod.Ready && !pod.Unschedulable && !s.Outdated(pod) && !p.timers.Reached(pod.Created.Add(p.snap.RulesOf(s.cluster.Key).ProgressDeadline))
}

// losesOldPod reports a slot whose outdated pod is on its way out. A tolerated one has no hold to show that.
func (p *planner) losesOldPod(s *Set) bool {
	return slices.ContainsFunc(s.Slots, func(pod *model.Pod) bool {
		return pod != nil && pod.Terminating && !s.Runs(pod, s.Target) && !p.timers.Reached(pod.GraceEnds.Add(p.snap.Config.RepairAfter))
	})
}

// count adds a set's pods, and returns the oldest that works on the target. An autoscaler takes that one last.
func (p *planner) count(s *Set, count *release.Count) (witness *model.Pod) {
	for _, pod := range s.Slots {
		switch {
		case pod == nil || pod.Terminating || !pod.Ready:
		case s.Outdated(pod) && s.Runs(pod, s.good()):
			count.Good++
		case s.Outdated(pod):
			count.Other++
		case p.works(s, pod):
			if count.Target++; witness == nil || pod.Created.Before(witness.Created) {
				witness = pod
			}
		}
	}
	return witness
}

// works reports a pod that is up, stays, and is not known to be left out by a coordinator that should count it.
func (p *planner) works(s *Set, pod *model.Pod) bool {
	if _, down := p.fleet.Slot(s.Set, pod.Ordinal); down {
		return false
	}
	return !p.uncounted(s, pod)
}

func (p *planner) uncounted(s *Set, pod *model.Pod) bool {
	c := s.cluster
	return s.Role == model.Worker && c.begun() && !c.course.Waived() && p.snap.Contacts(c.Cluster) && !c.coordinatorOutdated && p.trino.Inactive(c.Cluster, pod)
}

// changes reports a set that the owner's latest release changes.
func (s *Set) changes() bool { return s.cluster.attempt().Wanted.Sets[s.Name].Adds(s.good()) }

// hasPod reports a pod of the cluster, not terminating, that a test picks.
func (c *Cluster) hasPod(picks func(*Set, *model.Pod) bool) bool {
	return slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.hasPod(picks) })
}

func (s *Set) hasPod(picks func(*Set, *model.Pod) bool) bool {
	picked := func(pod *model.Pod) bool { return pod != nil && !pod.Terminating && picks(s, pod) }
	return slices.ContainsFunc(s.Slots, picked) || slices.ContainsFunc(s.Surplus, picked)
}

// unproven picks the pods that run something other than the good release.
func unproven(s *Set, pod *model.Pod) bool {
	return s.good() != model.Version{} && !s.Runs(pod, s.good())
}

func anyHold(*model.Hold) bool { return true }

func renews(hold *model.Hold) bool { return hold.Rollout || hold.Cause == model.CauseRepair }

// podsDown leaves out the slots that were taken down on purpose.
func (p *planner) podsDown(c *Cluster) bool {
	for _, s := range c.Sets {
		for _, down := range p.fleet.Down(s.Set) {
			if !down.Held && !down.Excused {
				return true
			}
		}
	}
	return false
}

// lacksRole reports a cluster without one worker or coordinator up, which `tolerateUnavailable` can hide.
func (p *planner) lacksRole(c *Cluster) bool {
	return slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Replicas > 0 && p.fleet.Up(c.Cluster, s.Role) == 0 })
}

func (c *Cluster) workerless() bool {
	return c.Cluster.Sets[0].Role == model.Worker && c.Replicas(model.Worker) == 0
}
