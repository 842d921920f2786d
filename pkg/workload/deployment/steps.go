package deployment

import (
	"fmt"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// The writes, in the order in which a rollout makes them. The webhook usually sees to the pause.
const (
	ActionPause  = "pause"
	ActionPrune  = "prune"
	ActionMark   = "mark"
	ActionUnmark = "unmark"
	ActionResume = "resume"
)

// Prepare implements model.Workload.
func (w *workload) Prepare(set *model.Set) ([]model.SetWrite, bool) {
	switch {
	case w.live == nil || w.several:
		return nil, false
	case w.live.Template.Hash == set.Revision:
		//guard:deployment-template-observed=true
		observed := w.live.Observed
		return nil, observed
	case !w.Paused && set.Revision != w.Set.Template.Hash:
		return w.onDeployment(set, ActionPause, "pause %s"), false
	case !w.Held:
		return nil, false
	}
	// These must be gone first: the mark leaves an empty ReplicaSet that is to stay.
	if writes := w.prune(set); len(writes) > 0 {
		return writes, false
	}
	return w.copyTemplate(set, ActionMark, "give ReplicaSet %s the template of revision %s"), false
}

// Tidy implements model.Workload.
func (w *workload) Tidy(set *model.Set) ([]model.SetWrite, model.Reason) {
	finishing := model.Because(model.CodeRestarting, "handing %s back to Kubernetes", set.Name)
	switch {
	case set.Deleting:
		return nil, model.Reason{}
	case w.Paused && !w.Held:
		if w.matches(w.live) {
			return nil, model.Reason{}
		}
		return nil, model.Because(model.CodePaused, "%s is paused by its owner, until `kubectl rollout resume`", set.Name)
	case w.Held && (w.live == nil || w.several):
		// A paused Deployment gets no first ReplicaSet, and finishes no rollout that Kubernetes had begun.
		return w.onDeployment(set, ActionResume, "resume %s, since Kubernetes was already rolling it"), finishing
	case !set.OnDelete || w.live == nil || !set.StatusCurrent:
		return nil, model.Reason{}
	}
	if writes := w.prune(set); len(writes) > 0 || !w.Held {
		return writes, model.Reason{}
	}
	switch {
	case w.live.Template.Hash != set.Revision && w.live.Unmarked == set.Revision:
		// After a revert, no further pod may start on the abandoned template.
		writes, _ := w.Prepare(set)
		return writes, model.Reason{}
	case w.live.Template.Hash != set.Revision || set.Revision != w.Set.Template.Hash:
		return nil, model.Reason{}
	//guard:deployment-no-old-pod
	case slices.ContainsFunc(set.Slots, set.Outdated) || slices.ContainsFunc(set.Surplus, set.Outdated):
		return nil, model.Reason{}
	case !w.live.Observed:
		return nil, finishing
	case w.live.marked():
		return w.copyTemplate(set, ActionUnmark, "take the mark off ReplicaSet %s, whose pods are all of revision %s"), finishing
	//guard:deployment-recognised
	case !w.Recognised:
		// Resumed now, Kubernetes would make a new ReplicaSet and restart every pod again.
		return nil, finishing.With("waiting for it to count the pods as up to date")
	}
	return w.onDeployment(set, ActionResume, "resume %s"), finishing
}

// prune removes the empty ReplicaSets that Kubernetes could scale up in place of the live one.
func (w *workload) prune(set *model.Set) (writes []model.SetWrite) {
	// From zero it scales the newest. On resuming it moves every pod to the oldest that has the template.
	pending := w.Held && !w.live.marked() && w.live.Template.Hash != set.Revision
	for _, r := range w.sets {
		source := r.Template.Hash == set.Revision && set.Revision != w.Set.Template.Hash
		//guard:deployment-prune
		risky := pending || set.Replicas == 0 || w.Held && (w.matches(r) || r.marked())
		if r != w.live && !r.Active && !source && risky {
			writes = append(writes, model.SetWrite{
				Set: set, Action: ActionPrune, Text: "remove the empty ReplicaSet " + r.Name, Target: r.object(), ResourceVersion: r.ResourceVersion,
			})
		}
	}
	return writes
}

func (w *workload) onDeployment(set *model.Set, action, text string) []model.SetWrite {
	return []model.SetWrite{{Set: set, Action: action, Text: fmt.Sprintf(text, set.Name), Target: set.Object(), ResourceVersion: set.ResourceVersion}}
}

func (w *workload) copyTemplate(set *model.Set, action, text string) []model.SetWrite {
	source := set.Object()
	if set.Revision != w.Set.Template.Hash {
		source = w.withTemplate(set.Revision).object()
	}
	return []model.SetWrite{{
		Set: set, Action: action, Text: fmt.Sprintf(text, w.live.Name, set.Revision),
		Target: w.live.object(), Generation: w.live.Generation, Source: source, Revision: set.Revision,
	}}
}
