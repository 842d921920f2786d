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
	// ActionRemake is for a live ReplicaSet that somebody has deleted.
	ActionRemake = "remake"
)

// Makes implements model.Workload.
func (w *workload) Makes(revision string) bool {
	if w.live == nil || w.several || w.live.makes() != revision {
		return false
	}
	//guard:deployment-template-observed=true
	observed := w.live.Observed
	return observed
}

// Tidy implements model.Workload.
func (w *workload) Tidy(set *model.Set, pinned string) ([]model.SetWrite, model.Reason) {
	finishing := model.Because(model.CodeRestarting, "handing %s back to Kubernetes", set.Name)
	switch {
	case set.Deleting:
		return nil, model.Reason{}
	case w.Paused && !w.Held:
		if w.matches(w.live) {
			return nil, model.Reason{}
		}
		return nil, model.Because(model.CodePaused, "%s is paused by its owner, until `kubectl rollout resume`", set.Name)
	case w.Held && w.live == nil && pinned != set.Revision && (set.Replicas == 0 || !set.StatusCurrent):
		// Kubernetes may prune an empty one at once, and until it has seen the pause it may make one too.
		return nil, model.Reason{}
	//guard:deployment-is-remade
	case w.Held && w.live == nil && pinned != set.Revision:
		return []model.SetWrite{{
			Set: set, Action: ActionRemake, Text: fmt.Sprintf("make the ReplicaSet of %s again, with the template of revision %s", set.Name, pinned),
			Target: set.Object(), Source: set.Saved.Find(pinned).In, Revision: pinned,
		}}, model.Because(model.CodeRestarting, "making the ReplicaSet of %s again", set.Name)
	case w.Held && w.live == nil && set.Pin.Revision != set.Revision:
		// No copy of the pin's template has been seen. The owner's must wait for its go all the same.
		return nil, model.Reason{}
	case w.Held && len(w.revived(set)) > 0:
		return w.revived(set), model.Reason{}
	case w.Held && (w.live == nil || w.several):
		// A paused Deployment gets no first ReplicaSet, and finishes no rollout that Kubernetes had begun.
		return w.onDeployment(set, ActionResume, "resume %s, since Kubernetes was already rolling it"), finishing
	case !set.OnDelete || w.live == nil || !set.StatusCurrent:
		return nil, model.Reason{}
	}
	// These must be gone before a mark, which leaves an empty ReplicaSet that is to stay.
	if writes := w.prune(set, pinned); len(writes) > 0 {
		return writes, model.Reason{}
	}
	switch {
	case w.live.makes() != pinned && !w.Held:
		return w.onDeployment(set, ActionPause, "pause %s"), model.Reason{}
	//guard:deployment-follows-its-pin
	case w.live.makes() != pinned:
		return w.copyTemplate(set, pinned, ActionMark, "give ReplicaSet %s the template of revision %s"), model.Reason{}
	case !w.Held || w.live.makes() != set.Revision || set.Target.Revision != set.Revision:
		return nil, model.Reason{}
	//guard:deployment-no-old-pod
	case slices.ContainsFunc(set.Slots, set.Outdated) || slices.ContainsFunc(set.Surplus, set.Outdated):
		return nil, model.Reason{}
	case !w.live.Observed:
		return nil, finishing
	case w.live.marked():
		return w.copyTemplate(set, pinned, ActionUnmark, "take the mark off ReplicaSet %s, whose pods are all of revision %s"), finishing
	//guard:deployment-recognised
	case !w.Recognised:
		// Resumed now, Kubernetes would make a new ReplicaSet and restart every pod again.
		return nil, finishing.With("waiting for it to count the pods as up to date")
	}
	return w.onDeployment(set, ActionResume, "resume %s"), finishing
}

// prune removes the empty ReplicaSets that Kubernetes could scale up in place of the live one.
func (w *workload) prune(set *model.Set, pinned string) (writes []model.SetWrite) {
	// From zero it scales the newest. On resuming it moves every pod to the oldest that has the template.
	pending := w.Held && !w.live.marked() && w.live.Template.Hash != set.Revision
	for _, r := range w.sets {
		// Where no copy can be made, it may be all that is left of the good template.
		saved := set.Saved.Find(r.Template.Hash)
		source := saved != nil && saved.In == r.object() && (saved.Revision == pinned || saved.Revision == set.Target.Revision)
		//guard:deployment-prune
		risky := pending || set.Replicas == 0 || w.Held && (w.matches(r) || r.marked())
		// Should the live one be deleted after an undo, it would scale up one of a refused release.
		refused := set.Target.Revision != set.Revision && r.Template.Hash != pinned
		if r != w.live && !r.Active && !source && (risky || refused) {
			writes = append(writes, r.remove(set, "empty"))
		}
	}
	return writes
}

// revived removes the older ReplicaSets that Kubernetes has scaled up while the pinned one was gone, unless a pod of theirs serves.
func (w *workload) revived(set *model.Set) (writes []model.SetWrite) {
	if !w.several || w.live.makes() != set.Pin.Revision {
		return nil
	}
	for _, r := range w.sets {
		serves := slices.ContainsFunc(set.Pods(), func(pod *model.Pod) bool { return pod.OwnerUID == r.UID && pod.Ready })
		if r.Wanted && r.Number < w.live.Number && !serves {
			writes = append(writes, r.remove(set, "revived"))
		}
	}
	return writes
}

func (r *ReplicaSet) remove(set *model.Set, why string) model.SetWrite {
	return model.SetWrite{Set: set, Action: ActionPrune, Text: "remove the " + why + " ReplicaSet " + r.Name, Target: r.object(), ResourceVersion: r.ResourceVersion}
}

func (w *workload) onDeployment(set *model.Set, action, text string) []model.SetWrite {
	return []model.SetWrite{{Set: set, Action: action, Text: fmt.Sprintf(text, set.Name), Target: set.Object(), ResourceVersion: set.ResourceVersion}}
}

func (w *workload) copyTemplate(set *model.Set, revision, action, text string) []model.SetWrite {
	source := set.Object()
	if revision != set.Revision {
		source = set.Saved.Find(revision).In
	}
	return []model.SetWrite{{
		Set: set, Action: action, Text: fmt.Sprintf(text, w.live.Name, revision),
		Target: w.live.object(), Generation: w.live.Generation, Source: source, Revision: revision,
	}}
}
