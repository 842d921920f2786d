package plan

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// restoreEvery is the time between two attempts to write a StatefulSet's good template.
const restoreEvery = 10 * time.Second

// toUndo reports a set that has the template of a bad release, and had another before.
func (s *Set) toUndo(v *model.Verdict) bool {
	good, known := v.Good[s.Name]
	return known && s.Revision != good.Revision && s.Revision == v.Bad.Sets[s.Name].Revision
}

// onGoodTemplates reports that each set is on its last good template, where it had one.
func onGoodTemplates(c *Cluster, v *model.Verdict) bool {
	return !slices.ContainsFunc(c.Sets, func(s *Set) bool { good, known := v.Good[s.Name]; return known && s.Revision != good.Revision })
}

// undoing reports a cluster whose templates an undo has put back.
func undoing(c *Cluster, v *model.Verdict) bool {
	changed := slices.ContainsFunc(c.Sets, func(s *Set) bool {
		bad := v.Bad.Sets[s.Name]
		_, known := v.Good[s.Name]
		return known && (s.Revision != bad.Revision || s.Config != bad.Config && s.Undone)
	})
	return v.Bad.Stands() && !v.Bad.Undo.IsZero() && changed && onGoodTemplates(c, v)
}

// unchangedSinceBad reports that the cluster has had nothing from its owner since its bad release.
func unchangedSinceBad(c *Cluster, v *model.Verdict) bool {
	return !slices.ContainsFunc(c.Sets, func(s *Set) bool {
		return s.Revision != v.Bad.Sets[s.Name].Revision && s.Revision != v.Good[s.Name].Revision
	})
}

// halfUndone reports a cluster with some good templates back and some not. That mixture is no release to roll out.
func halfUndone(c *Cluster, v *model.Verdict) bool {
	return v.Refused() && !v.Bad.Undo.IsZero() && !v.Bad.Restored && unchangedSinceBad(c, v) && !onGoodTemplates(c, v) &&
		!slices.ContainsFunc(c.Sets, func(s *Set) bool {
			return s.Config != v.Sets[s.Name].Config || s.Wanted().Restart > v.Sets[s.Name].Restart
		})
}

// ownerWentBack reports that the owner of an undone cluster has given up the bad release too. A StatefulSet that we
// wrote cannot show that, so there it takes the other clusters, which no longer have that release waiting.
func ownerWentBack(c *Cluster, v *model.Verdict) bool {
	return !slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Undone }) && (v.Bad.Tried.IsZero() || len(v.Bad.Waiting) > 0)
}

// undo has the last good templates put back. The observer does that for a Deployment, with no write to it.
func (p *planner) undo(c *Cluster) {
	v := c.verdict
	if !v.Bad.Stands() || v.Bad.Undo.IsZero() || c.superseded || c.unsure {
		return
	}
	cannot := func(format string, args ...any) {
		c.notUndone = model.Because(model.CodeUndoFailed, "the bad release of cluster %s is not undone: "+format, append([]any{c.Name}, args...)...)
	}
	configChanged := slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Config != v.Good[s.Name].Config })
	if onGoodTemplates(c, v) {
		switch v.Bad.Restored = true; {
		case !undoing(c, v):
			cannot("it has no earlier template to go back to, and no copy of an earlier ConfigMap or Secret")
		case v.Refused():
			cannot("its last good templates fail too, as they do when a ConfigMap or a Secret has changed in place")
		case configChanged:
			p.warn(c.Sets[len(c.Sets)-1].Set, model.Because(model.CodeUndoFailed, "cluster %s has its last good templates back, but not its ConfigMaps", c.Name))
		}
		return
	}
	mark, due := v.Bad.Undo.UTC().Format(time.RFC3339Nano), p.timers.Reached(v.Bad.Tried.Add(restoreEvery))
	retried := !v.Bad.Tried.IsZero() && p.timers.Reached(v.Bad.Undo.Add(restoreEvery))
	for _, s := range c.Sets {
		good := v.Good[s.Name].Revision
		switch {
		case !s.toUndo(v):
		case s.Workload != nil:
			if s.Workload.Aim(good) == nil {
				cannot("no ReplicaSet of %s has its last good template any more", s.Name)
			}
		//guard:undo-writes-once
		case v.Bad.Restored || s.Annotations[model.AnnotationUndone] == mark:
			cannot("the owner of %s has written the bad template again", s.Name)
		default:
			if retried {
				cannot("the template of %s cannot be written; its Events say why", s.Name)
			}
			if due {
				v.Bad.Tried = p.snap.Now
				p.Writes = append(p.Writes, model.SetWrite{
					Set: s.Set, Action: model.ActionRestore, Text: "put the template of revision " + good + " back into " + s.Name,
					Target: s.Object(), Generation: s.Generation, Revision: good, Mark: mark,
				})
			}
		}
	}
}
