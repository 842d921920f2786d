package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// prepared reports that a deleted pod of the set comes back on its target.
func (s *Set) prepared() bool {
	return s.pin().Alike(s.Target) && s.Workload.Makes(s.Target.Revision)
}

// prepare moves a set's pin to its target, and says why its pods must wait for that.
func (p *planner) prepare(s *Set) model.Reason {
	//guard:copies-come-first
	if !s.prepared() && len(p.lacksCopies(s)) > 0 {
		s.awaitsCopies = true
		return copying(s)
	}
	if p.begin(s); s.prepared() || s.Kind() != model.KindDeployment {
		return model.Reason{}
	}
	return model.Because(model.CodeRestarting, "giving the ReplicaSet of %s its new template", s.Name)
}

func copying(s *Set) model.Reason {
	return model.Because(model.CodeRestarting, "copying the template and the ConfigMaps of %s", s.Name)
}

// mayWrite reports a set that has no writes in the plan yet: each rests on the set as it was read.
func (p *planner) mayWrite(s *Set) bool {
	return p.fresh(s.Key) && !slices.ContainsFunc(p.Writes, func(w model.SetWrite) bool { return w.Set == s.Set })
}

func (p *planner) write(s *Set, writes []model.SetWrite) {
	if len(writes) > 0 && p.mayWrite(s) {
		p.Writes = append(p.Writes, writes...)
	}
}

// prepareFor comes before a restart that is meant to change a pod.
func (p *planner) prepareFor(j job) model.Reason {
	if !j.renews || !j.set.OnDelete {
		return model.Reason{}
	}
	no := p.prepare(j.set)
	if j.set.Role != model.Coordinator {
		return no
	}
	// Workers that are parked at zero must wake on their coordinator's version.
	for _, s := range j.set.cluster.Sets {
		if s != j.set && s.waitsUnprepared() && p.firstShut(rollouts, s, nil).None() {
			no = no.Or(p.prepare(s))
		}
	}
	return no
}

// waitsUnprepared reports a set with a new template and no up pod whose restart would put that in force.
func (s *Set) waitsUnprepared() bool { return s.OnDelete && len(s.due) == 0 && !s.prepared() }

// keepNames stores what the sets' templates are called, before any write can rest on that.
func (p *planner) keepNames() {
	p.ledger.Revisions = nil
	for _, s := range p.sets {
		if s.Workload.Names() == nil {
			continue
		}
		if p.ledger.Revisions == nil {
			p.ledger.Revisions = map[model.Key]map[string]string{}
		}
		p.ledger.Revisions[s.Key] = s.Workload.Names()
	}
}

// tidySets makes the writes that no restart leads to.
func (p *planner) tidySets() {
	p.keepNames()
	for _, s := range p.sets {
		waiting := p.tidy(s, false)
		if waiting.None() && s.waitsUnprepared() {
			waiting = p.prepareIdle(s)
		}
		if p.starves(s) {
			p.prepare(s)
		}
		p.tidy(s, p.keepCopies(s))
		if s.Reason.Code == model.CodePaused && waiting.Code == model.CodePaused {
			s.Reason = waiting
		}
		s.untidy = waiting
	}
	p.seeOff()
}

// tidy says what keeps a set's own objects from being at rest, and with act makes the writes that have them follow its pin.
func (p *planner) tidy(s *Set, act bool) model.Reason {
	writes, waiting := s.Workload.Tidy(s.Set, s.pin().Revision)
	// A rollout that Kubernetes had begun would go on to whatever the owner has written since.
	if c := s.cluster; !s.OnDelete && (!c.Held.None() || c.course.Refused() != nil) && len(writes) > 0 && writes[0].Target == s.Object() {
		return model.Reason{}
	}
	if act {
		p.write(s, writes)
	}
	return waiting
}

// starves reports a set whose pin must move as for a repair, since Kubernetes makes no pod of it: the release may
// have taken away a service account that the good template names.
func (p *planner) starves(s *Set) bool {
	if !s.Pinnable() || s.Pin.Revision == s.Target.Revision {
		return false
	}
	long := slices.ContainsFunc(p.fleet.Down(s.Set), func(down safety.Down) bool {
		return s.At(down.Ordinal) == nil && !down.Excused && p.timers.Lasted(timer.NoProgress.Of(s.Pod(down.Ordinal).String(), s.pin().Revision), p.snap.Config.RepairAfter)
	})
	//guard:starved-set-is-repaired=true
	if !long {
		return false
	}
	return p.firstShut(repairs, s, nil).None() && !p.repairsInTurn(s.cluster) && p.fresh(s.Key)
}

// prepareIdle gives a set that has no pod to restart its template, at the moment when it would have had its turn.
func (p *planner) prepareIdle(s *Set) model.Reason {
	c := s.cluster
	no := p.firstShut(rollouts, s, nil).Or(p.waitsFor(s, true))
	// Pods that are up, or on their way back, begin the release by the ordinary way.
	stillUp := c.hasPod(func(s *Set, pod *model.Pod) bool { return pod.Ready && p.unsent(s.Set, pod.Ordinal) })
	awaited := !c.begun() && (c.rolls() || stillUp || !p.phase(c).is(setAside) && !p.away(c).None() && !c.hasPod(unproven))
	if p.current != nil && p.current != c || s.Role == model.Worker && c.coordinatorOutdated || awaited {
		no = no.Or(p.queued(s))
	}
	if !no.None() {
		return no
	}
	return p.prepare(s)
}
