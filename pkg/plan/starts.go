package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// starts is the check that every cluster has: in each set that a release changes, some pod must get going on it.
// While one does, the others' trouble is their own.
func (p *planner) starts(c *Cluster) release.Result {
	// A newer release may have cut an attempt short, and kept what that has given to one of the sets.
	if hasGo := c.attempt().Forward() && !c.is(model.StateWaiting); !hasGo && !c.begun() && len(c.course.Pins) == 0 || c.course.Waived() {
		return release.Result{}
	}
	for _, s := range c.Sets {
		if s.witness != nil {
			continue
		}
		for _, pod := range s.Slots {
			if why := p.neverStarts(s, pod); why != "" {
				found := failed(model.CheckStart, why)
				found.Set = s.Name
				return found
			}
		}
	}
	return release.Result{}
}

// neverStarts says how a pod of the target has failed, once that has lasted.
func (p *planner) neverStarts(s *Set, pod *model.Pod) string {
	//guard:unschedulable-is-no-verdict
	if pod == nil || pod.Terminating || s.Outdated(pod) || pod.Unschedulable {
		return ""
	}
	c, deadline := s.cluster, p.snap.RulesOf(s.cluster.Key).ProgressDeadline
	if pod.Ready {
		// A new coordinator may be what turns unchanged workers away.
		ours := s.changes() || c.pods.Workers.Target == 0
		if ours && p.uncounted(s, pod) && p.timers.Lasted(timer.NeverCounted.Of(pod.UID), deadline) {
			return fmt.Sprintf("worker %s is Ready, but its coordinator has not counted it within %s", pod.Name, deadline)
		}
		return ""
	}
	goodFailsToo := slices.ContainsFunc(s.Slots, func(other *model.Pod) bool {
		return s.Outdated(other) && s.Runs(other, s.good()) && other.Failure != ""
	})
	// No release begins without its ConfigMaps, so one that is missing has been deleted since.
	if !s.changes() || goodFailsToo || s.Configs != nil && !s.Configs.Missing.None() || slices.ContainsFunc(s.Slots, func(other *model.Pod) bool {
		return other != nil && other.Ready && !other.Terminating && !s.Outdated(other)
	}) {
		return ""
	}
	// Its hold ends once it has been up, so a pod that only loses its node later is not blamed.
	if hold := p.ledger.Hold(s.Pod(pod.Ordinal)); hold == nil || !renews(hold) {
		deadline = 0
	}
	return p.failsToStart(pod, deadline)
}

// failsToStart is for a pod that is scheduled and not Ready. With no deadline, only a container that fails counts.
func (p *planner) failsToStart(pod *model.Pod, deadline time.Duration) string {
	switch since := p.timers.Since(timer.NotStarted.Of(pod.UID)); {
	case pod.Failure != "" && p.timers.Reached(since.Add(p.snap.Config.RepairAfter)):
		return fmt.Sprintf("pod %s does not start: %s", pod.Name, pod.Failure)
	case deadline > 0 && p.timers.Reached(since.Add(deadline)):
		return fmt.Sprintf("pod %s has not turned Ready within %s", pod.Name, deadline)
	}
	return ""
}

// startsAgain passes once a pod of the target is at work after all, in the set where none was.
func (p *planner) startsAgain(c *Cluster) release.Result {
	//guard:only-the-target-starts-again=true
	works := slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Name == c.attempt().FailedSet && s.witness != nil })
	if !works || p.snap.Contacts(c.Cluster) && !p.trino.Unlisted(c.Cluster).None() {
		return release.Result{}
	}
	return release.Result{Outcome: model.Passed}
}
