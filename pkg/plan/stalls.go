package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

// stallPods bounds the pods that a stall records.
const stallPods = 10

// trouble is what keeps a cluster from being whole.
type trouble struct {
	pods []string
	// graceful means that a pod is within its grace period or its minReadySeconds, when no clock runs.
	graceful bool
	// step is that of its turn, or verify for a check in service, and has been so from since on.
	step  model.Step
	since time.Time
}

func (p *planner) trouble(c *Cluster) trouble {
	var t trouble
	switch a := c.attempt(); {
	case a.State == model.StateFirstWave || a.State == model.StateChecking:
		t.step, t.since = model.StepVerify, a.Since
	case a.State == model.StateCanary && !p.snap.Now.Before(a.Until):
		t.step, t.since = model.StepVerify, a.Until
	}
	if own := p.ledger.Turn(c.Key); own != nil && turn.Parked(p.snap, own).None() {
		t.step, t.since = own.Step, own.Since
		if own.Step == model.StepRestart {
			t.graceful, _ = p.trino.Draining(c.Cluster)
		}
	}
	for _, s := range c.Sets {
		for _, down := range p.fleet.Down(s.Set) {
			if down.Excused {
				continue
			}
			t.pods = append(t.pods, s.Pod(down.Ordinal).Name)
			if pod := s.At(down.Ordinal); pod != nil {
				t.graceful = t.graceful || pod.Terminating && !p.timers.Reached(pod.GraceEnds) || pod.Ready && !pod.Terminating && !s.Up(pod, p.snap.Now)
			}
		}
	}
	return t
}

func (p *planner) trackStalls() {
	p.ledger.Stalls = slices.DeleteFunc(p.ledger.Stalls, func(stall model.Stall) bool { return p.snap.Cluster(stall.Cluster) == nil })
	for _, c := range p.Clusters {
		t := p.trouble(c)
		if stall := p.ledger.Stall(c.Key); stall != nil && (t.movedSince(stall) || p.answersAgain(c, stall) || p.pardoned(c) && len(stall.Pods) == 0) {
			p.ledger.Stalls = slices.DeleteFunc(p.ledger.Stalls, func(stall model.Stall) bool { return stall.Cluster == c.Key })
		}
		if p.stuck(c, t) {
			p.stall(c, t)
		}
	}
	p.Halted = len(p.ledger.Stalls) > p.snap.Rules.MaxStalledClusters
	if p.Halted {
		p.warn(nil, p.halted())
	}
}

func (t trouble) movedSince(stall *model.Stall) bool {
	if len(stall.Pods) == 0 {
		return t.step != stall.Step
	}
	return slices.ContainsFunc(stall.Pods, func(pod string) bool { return !slices.Contains(t.pods, pod) })
}

// unmended reports a stall that has no fix on its way. A stall outlasts the arrival of its fix,
// and `wait` must not fail the very sync that brings it.
func (p *planner) unmended(c *Cluster) bool {
	stall := p.ledger.Stall(c.Key)
	// Any new template may mend a failed check. It is judged first, and then takes the turn back a step.
	if stall == nil || p.trouble(c).movedSince(stall) || stall.Step == model.StepVerify && c.Reason.Code == model.CodeSettling {
		return false
	}
	a := c.attempt()
	newer := c.superseded || a.Open() && !p.stalledInAttempt(c) && !a.Arrived.Before(stall.Since)
	return !newer || len(stall.Pods) > 0 && !slices.ContainsFunc(c.Sets, func(s *Set) bool {
		return slices.ContainsFunc(s.Down, func(d safety.Down) bool { return !d.Excused && (s.At(d.Ordinal) == nil || s.Outdated(s.At(d.Ordinal))) })
	})
}

// stalledInAttempt reports a cluster that has stalled since its present attempt touched it.
func (p *planner) stalledInAttempt(c *Cluster) bool {
	stall := p.ledger.Stall(c.Key)
	return stall != nil && c.begun() && stall.Attempt.Equal(c.attempt().Begun)
}

// stuck reports that nothing has changed for progressDeadline. Any slot that comes up changes the state, and so restarts the clock.
func (p *planner) stuck(c *Cluster, t trouble) bool {
	if t.graceful || len(t.pods) == 0 && t.step == "" {
		return false
	}
	if len(t.pods) == 0 && t.step == model.StepDrain {
		return p.stuckDraining(c)
	}
	//guard:pause-is-no-stall
	if len(t.pods) == 0 && p.phase(c).is(pausedMidTurn) {
		return false
	}
	// An undo would have begun in the plan that refused.
	if len(t.pods) == 0 && t.step == model.StepVerify && c.is(model.StateRefused) && p.wasRefused(c) {
		return true
	}
	state := append([]string{c.String()}, t.pods...)
	if len(t.pods) == 0 {
		state = append(state, string(t.step), t.since.UTC().String())
	}
	if p.ledger.Stall(c.Key) != nil {
		// A fix gets a deadline of its own.
		state = append(state, templates(c), c.attempt().Begun.UTC().String())
	}
	//guard:progress-deadline
	if !p.timers.Lasted(timer.NoProgress.Of(state...), p.snap.RulesOf(c.Key).ProgressDeadline) {
		return false
	}
	// A stall lets other sets go, so a cache that has only stood still must not make one.
	return len(t.pods) == 0 || p.ledger.Stall(c.Key) != nil || p.fresh(model.Key{Namespace: c.Namespace, Name: t.pods[0]})
}

// stuckDraining reports a coordinator that has long refused to list its queries. One that lists a long query is not at fault.
func (p *planner) stuckDraining(c *Cluster) bool {
	rules := p.snap.RulesOf(c.Key)
	_, failed := p.trino.Listed(c.Cluster)
	//guard:long-query-is-no-stall
	if !failed {
		return false
	}
	lasted := p.timers.Lasted(timer.Unlisted.Of(c.String()), min(rules.ProgressDeadline, rules.Trino.IdleTimeout))
	return lasted && p.phase(c).is(overdue)
}

// answersAgain ends the stall of a turn that is still draining.
func (p *planner) answersAgain(c *Cluster, stall *model.Stall) bool {
	if stall.Step != model.StepDrain {
		return false
	}
	listed, _ := p.trino.Listed(c.Cluster)
	return listed
}

func (p *planner) wasRefused(c *Cluster) bool {
	stored := p.snap.Ledger.Cluster(c.Key)
	return stored != nil && stored.Attempt.State == model.StateRefused
}

// pardoned reports a release whose refusal this plan has lifted. Its checks get a deadline of their own.
func (p *planner) pardoned(c *Cluster) bool {
	return p.wasRefused(c) && c.attempt().UnderWay() && p.stalledInAttempt(c)
}

// stall sets a cluster aside, or notes that a later attempt has got no further.
func (p *planner) stall(c *Cluster, t trouble) {
	if p.ledger.Stall(c.Key) == nil {
		stall := model.Stall{Cluster: c.Key, Since: p.snap.Now, Pods: t.pods[:min(len(t.pods), stallPods)]}
		if len(t.pods) == 0 {
			stall.Step = t.step
		}
		p.ledger.Stalls = append(p.ledger.Stalls, stall)
	}
	p.ledger.Stall(c.Key).Attempt = c.attempt().Begun
}

// stalled describes a cluster that is set aside, or is none.
func (p *planner) stalled(c *Cluster) model.Reason {
	stall := p.ledger.Stall(c.Key)
	switch {
	case stall == nil:
		return model.Reason{}
	case len(stall.Pods) == 0 && p.ledger.Turn(c.Key) == nil:
		return model.Because(model.CodeStalled, "cluster %s is stalled and set aside: its release cannot be checked", c.Name).With("%s", c.checking.Text)
	case len(stall.Pods) == 0:
		return model.Because(model.CodeStalled, "cluster %s is stalled at step %s of its turn, and is set aside", c.Name, stall.Step)
	}
	slot := model.Key{Namespace: c.Namespace, Name: stall.Pods[0]}
	reason := model.Because(model.CodeStalled, "cluster %s is stalled and set aside: pod %s has not come up within %s", c.Name, p.snap.PodName(slot), p.snap.RulesOf(c.Key).ProgressDeadline)
	if set, ordinal := p.snap.Slot(slot); set != nil {
		return reason.With("%s", p.fleet.State(set, ordinal)).At(set, ordinal)
	}
	return reason
}

func (p *planner) halted() model.Reason {
	var names []string
	for _, stall := range p.ledger.Stalls {
		names = append(names, stall.Cluster.Name)
	}
	slices.Sort(names)
	return model.Because(model.CodeHalted, "rollouts are halted, since maxStalledClusters is %d and these are stalled: %s", p.snap.Rules.MaxStalledClusters, strings.Join(names, ", "))
}

func (p *planner) halt(s *Set, _ []*model.Pod) model.Reason {
	// A restart brings no new template, and may be what an outage needs.
	if p.Halted && (!p.phase(s.cluster).is(expedited) || !slices.Equal(s.cluster.attempt().Wanted.Changes, []string{release.RestartChange})) {
		p.await(s.cluster, nil)
		return p.halted()
	}
	return model.Reason{}
}

// stalledTemplate keeps a set's up pods from the target on which its cluster has stalled.
func (p *planner) stalledTemplate(s *Set, _ []*model.Pod) model.Reason {
	c := s.cluster
	if stall := p.ledger.Stall(c.Key); stall == nil || len(stall.Pods) == 0 || !c.attempt().Forward() {
		return model.Reason{}
	}
	if p.stalledInAttempt(c) || s.changes() && slices.ContainsFunc(p.stalledPods(s), func(pod *model.Pod) bool { return !s.Outdated(pod) }) {
		return p.stalled(c)
	}
	return model.Reason{}
}

// stalledPods lists the pods of a set that do not come up, tolerated or not.
func (p *planner) stalledPods(s *Set) (pods []*model.Pod) {
	for _, down := range p.fleet.Down(s.Set) {
		if pod := s.At(down.Ordinal); pod != nil && !pod.Ready && !pod.Terminating {
			pods = append(pods, pod)
		}
	}
	return pods
}

// stalledImage says why pods are not moved to an image on which another cluster's have stalled.
func (p *planner) stalledImage(s *Set, pods []*model.Pod) model.Reason {
	for _, other := range p.attempts {
		if stall := p.ledger.Stall(other.Key); stall == nil || len(stall.Pods) == 0 {
			continue
		}
		for _, image := range s.Template.Images {
			blamed := slices.ContainsFunc(other.Sets, func(stalled *Set) bool {
				return slices.ContainsFunc(p.stalledPods(stalled), func(pod *model.Pod) bool { return slices.Contains(stalled.ImagesOf(pod), image) })
			})
			if blamed && len(pods) > 0 && isNewTo(s, pods, image) {
				p.await(s.cluster, other)
				return model.Because(model.CodeStalledImage, "cluster %s is not moved to image %s, on which cluster %s has stalled", s.cluster.Name, image, other.Name)
			}
		}
	}
	return model.Reason{}
}
