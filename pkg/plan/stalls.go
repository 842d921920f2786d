package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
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
	turn     *model.Turn
}

func (p *planner) trouble(c *Cluster) trouble {
	var t trouble
	if own := p.ledger.Turn(c.Key); own != nil && turn.Parked(p.snap, own).None() {
		t.turn = own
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
		if stall := p.ledger.Stall(c.Key); stall != nil && (t.movedSince(stall) || p.answersAgain(c, stall)) {
			p.ledger.Stalls = slices.DeleteFunc(p.ledger.Stalls, func(stall model.Stall) bool { return stall.Cluster == c.Key })
		} else if stall != nil && len(t.pods) == 0 {
			// Only a pod that is down speaks against a template. A check that still fails may need the pods that were kept from it.
			stall.Templates = nil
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
		return t.turn == nil || t.turn.Step != stall.Step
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
	return !slices.ContainsFunc(c.Sets, func(s *Set) bool {
		hash, known := stall.Templates[s.Name]
		return known && hash != s.ReleaseID() && slices.ContainsFunc(s.Down, func(d safety.Down) bool { return !d.Excused })
	})
}

// stuck reports that nothing has changed for progressDeadline. Any slot that comes up changes the state, and so restarts the clock.
func (p *planner) stuck(c *Cluster, t trouble) bool {
	if t.graceful || len(t.pods) == 0 && t.turn == nil {
		return false
	}
	if len(t.pods) == 0 && t.turn.Step == model.StepDrain {
		return p.stuckDraining(c)
	}
	//guard:pause-is-no-stall
	if len(t.pods) == 0 && p.phase(c).is(pausedMidTurn) {
		return false
	}
	if len(t.pods) == 0 && t.turn.Step == model.StepVerify && c.verdict.Refused() {
		return true
	}
	state := append([]string{c.String()}, t.pods...)
	if len(t.pods) == 0 {
		state = append(state, string(t.turn.Step), t.turn.Since.UTC().String())
	}
	if p.ledger.Stall(c.Key) != nil {
		// A fix gets a deadline of its own.
		state = append(state, templates(c))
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

// stall sets a cluster aside, or adds a fix that has failed too to its record.
func (p *planner) stall(c *Cluster, t trouble) {
	stall := p.ledger.Stall(c.Key)
	first := stall == nil
	if first {
		p.ledger.Stalls = append(p.ledger.Stalls, model.Stall{Cluster: c.Key, Since: p.snap.Now, Pods: t.pods[:min(len(t.pods), stallPods)]})
		stall = &p.ledger.Stalls[len(p.ledger.Stalls)-1]
		if len(t.pods) == 0 {
			stall.Step = t.turn.Step
		}
	}
	// A gateway or a coordinator that does not answer says nothing about a revision.
	if len(stall.Pods) == 0 && stall.Step != model.StepVerify {
		return
	}
	blamed, images := maps.Clone(stall.Templates), slices.Clone(stall.Images)
	if blamed == nil {
		blamed = map[string]string{}
	}
	for _, s := range c.Sets {
		// A check that fails blames no template, since a pod that is still outdated may be waiting for the fix.
		if first && stall.Step != model.StepVerify {
			blamed[s.Name] = s.ReleaseID()
		} else if first && s.Observed() && s.Old == 0 {
			images = append(images, s.Template.Images...)
		}
		for _, down := range p.fleet.Down(s.Set) {
			switch pod := s.At(down.Ordinal); {
			case down.Excused:
			case p.unsent(s.Set, down.Ordinal) && pod.Ready:
				// It only waits for its delete, which says nothing against its image.
			case pod == nil || pod.Revision == s.Revision && s.Observed():
				blamed[s.Name], images = s.ReleaseID(), append(images, s.Template.Images...)
			default:
				images = append(images, pod.Images...)
			}
		}
	}
	slices.Sort(images)
	stall.Templates, stall.Images = blamed, slices.Compact(images)
}

// stalled describes a cluster that is set aside, or is none.
func (p *planner) stalled(c *Cluster) model.Reason {
	stall := p.ledger.Stall(c.Key)
	switch {
	case stall == nil:
		return model.Reason{}
	case len(stall.Pods) == 0:
		return model.Because(model.CodeStalled, "cluster %s is stalled at step %s of its turn, and is set aside", c.Name, stall.Step)
	}
	reason := model.Because(model.CodeStalled, "cluster %s is stalled and set aside: pod %s has not come up within %s", c.Name, stall.Pods[0], p.snap.RulesOf(c.Key).ProgressDeadline)
	if set, ordinal := p.snap.Slot(model.Key{Namespace: c.Namespace, Name: stall.Pods[0]}); set != nil {
		return reason.With("%s", p.fleet.State(set, ordinal))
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
	if p.Halted && (!p.phase(s.cluster).is(expedited) || s.cluster.retemplated()) {
		return p.halted()
	}
	return model.Reason{}
}

// stalledTemplate keeps a set's up pods from the template on which its cluster has stalled.
func (p *planner) stalledTemplate(s *Set, _ []*model.Pod) model.Reason {
	if stall := p.ledger.Stall(s.cluster.Key); stall != nil && stall.Templates[s.Name] == s.ReleaseID() {
		return p.stalled(s.cluster)
	}
	return model.Reason{}
}

// stalledImage says why pods are not moved to an image on which another cluster has stalled.
func (p *planner) stalledImage(s *Set, pods []*model.Pod) model.Reason {
	for _, stall := range p.ledger.Stalls {
		for _, image := range s.Template.Images {
			moves := func(pod *model.Pod) bool { return !slices.Contains(pod.Images, image) }
			if slices.Contains(stall.Images, image) && slices.ContainsFunc(pods, moves) {
				return model.Because(model.CodeStalledImage, "cluster %s is not moved to image %s, on which cluster %s has stalled", s.cluster.Name, image, stall.Cluster.Name)
			}
		}
	}
	return model.Reason{}
}
