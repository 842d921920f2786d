package volumes

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

const (
	// quiet is how long a set must have been at rest before it is deleted, so that no controller is still at work on it.
	quiet = time.Second
	// adoptionPatience is how long a new set may keep its group waiting.
	adoptionPatience = time.Minute
)

// begin stores the intent for a set whose claims have grown. It reports whether the other sets must wait.
func (p *planner) begin(set *model.Set, found model.SetStorage, sizes map[string]int64) bool {
	if set.Paused {
		p.wait(set, model.Because(model.CodePaused, "%s is paused", set.Name))
		return false
	}
	if finalizers := found.Set.Finalizers; len(finalizers) > 0 {
		p.refuse(set, "the claims of %s have grown, but it is not re-created: whoever set its finalizer %s would take that for its end; remove the finalizer", set.Name, finalizers[0])
		return false
	}
	if !p.atRest(set, found) {
		return !slices.ContainsFunc(set.Slots, p.snap.Broken) && !p.timers.Lasted(timer.SetRestless.Of(set.UID), p.snap.RulesOf(set.Cluster.Key).ProgressDeadline)
	}
	intent, ok := p.save(set, sizes)
	if ok && intent.UID == set.UID && intent.ResourceVersion == found.Set.ResourceVersion {
		p.ledger.Resize, p.Starting = intent, set
	}
	_, failed := p.snap.Storage.Tried[saveStep(set, sizes).ID()]
	return !failed
}

func saveStep(set *model.Set, sizes map[string]int64) model.VolumeStep {
	return model.VolumeStep{Action: model.VolumeSave, Set: set, Target: set.Key, UID: set.UID, Sizes: sizes}
}

// save asks for the whole set in a plan from the caches, and finds it in the live one that follows.
func (p *planner) save(set *model.Set, sizes map[string]int64) (model.Resize, bool) {
	step, saved := saveStep(set, sizes), p.snap.Storage.Saved
	if due, _ := p.due(step, model.CodeResizeRefused); due && p.snap.Fresh == nil {
		p.Steps = append(p.Steps, step)
	}
	if saved == nil || saved.Set != set.Key || !maps.Equal(saved.Sizes, sizes) {
		return model.Resize{}, false
	}
	return *saved, true
}

// atRest reports that a set can be deleted without loss. Whatever Kubernetes hands to a set while the garbage
// collector is orphaning it ends up with a dead owner, and is deleted; so nothing may be left to hand over.
func (p *planner) atRest(set *model.Set, found model.SetStorage) bool {
	why := p.unrest(set, found)
	if why == "" {
		state := []string{set.UID, fmt.Sprint(set.Generation)}
		for _, pod := range set.Slots {
			state = append(state, pod.UID)
		}
		switch {
		case !p.timers.Lasted(timer.SetAtRest.Of(state...), quiet):
			why = "it has only just come to rest"
		//guard:set-at-rest
		case p.snap.Fresh != nil && found.Set.ResourceVersion != set.ResourceVersion:
			// It is only read again. To start the quiet anew would keep in step with an owner that writes every second.
			why = "it has just changed"
			p.timers.Reached(p.snap.Now.Add(quiet / 10))
		default:
			p.wait(set, recreating(set))
			return true
		}
	}
	p.wait(set, model.Because(model.CodeResizing, "waiting for %s to be at rest, to re-create it with larger claim templates", set.Name).With("%s", why))
	return false
}

func recreating(set *model.Set) model.Reason {
	return model.Because(model.CodeResizing, "%s is being re-created with larger claim templates", set.Name)
}

func (p *planner) unrest(set *model.Set, found model.SetStorage) string {
	live := found.Set
	switch {
	//guard:set-at-rest
	case live.UID != set.UID || live.Generation != set.Generation || !live.StatusCurrent || live.Revision == "" || live.Deleting:
		return "Kubernetes has not caught up with its last change"
		//guard:set-at-rest
	case p.ledger.Turn(set.Cluster.Key) != nil:
		return "its cluster is taking a turn"
	}
	for slot, pod := range set.Slots {
		key := set.Pod(set.Start + slot)
		if pod == nil {
			return "pod " + key.Name + " is not up"
		}
		//guard:set-at-rest
		if !set.Up(pod, p.snap.Now) || p.ledger.Hold(key) != nil {
			return "pod " + key.Name + " is not up"
		}
		//guard:set-at-rest
		if pod.OwnerUID != live.UID {
			return "it has not adopted pod " + key.Name
		}
		for _, template := range set.Volumes {
			//guard:set-at-rest
			if claim := template.Claim(key); !template.Ephemeral && !settled(found.Claims[claim], live) {
				return "claim " + claim.Name + " is not bound, or its owner is about to change"
			}
		}
	}
	//guard:set-at-rest
	if live.Pods != live.Replicas || live.ReadyReplicas != live.Replicas {
		return fmt.Sprintf("it has %d pods, %d of them Ready, and wants %d", live.Pods, live.ReadyReplicas, live.Replicas)
	}
	return ""
}

// settled reports a claim whose owners are as the set's retention policy would have them.
func settled(claim *model.Claim, set *model.LiveSet) bool {
	if claim == nil || claim.Deleting || claim.Volume == "" {
		return false
	}
	owned := false
	for _, owner := range claim.Owners {
		if owner.UID == set.UID {
			owned = true
		} else if owner.Kind == "StatefulSet" || owner.Kind == "Pod" {
			return false
		}
	}
	return owned == set.OwnsClaims
}

// resume takes up a stored intent from wherever the set shows it to be.
func (p *planner) resume(set *model.Set) {
	intent := &p.ledger.Resize
	found := p.snap.Storage.Sets[set.Key]
	if found.Err != "" {
		p.unknown(set, found.Err)
	}
	switch live := found.Set; {
	case !found.SetKnown:
	case intent.Restored != "" && (live == nil || live.UID != intent.Restored):
		*intent = model.Resize{}
	case live == nil:
		p.create(set, found)
	case live.UID != intent.UID:
		p.finish(set, found)
	case live.Deleting:
		p.keepUp(set, live)
	case live.ResourceVersion != intent.ResourceVersion:
		// No delete under this intent can succeed any more, whoever sends it. The next plan starts afresh.
		*intent = model.Resize{}
	default:
		p.orphan(set, found)
	}
	if !intent.Shelved {
		p.wait(set, recreating(set))
	}
}

func (p *planner) step(action model.VolumeAction, set *model.Set, uid string) model.VolumeStep {
	intent := p.ledger.Resize
	return model.VolumeStep{Action: action, Set: set, Target: intent.Set, UID: uid, ResourceVersion: intent.ResourceVersion, Intent: intent}
}

// orphan deletes the set if all is still as it was. Otherwise the intent stays, and stops holding up the group.
func (p *planner) orphan(set *model.Set, found model.SetStorage) {
	intent := &p.ledger.Resize
	step := p.step(model.VolumeOrphan, set, intent.UID)
	due, failed := p.due(step, model.CodeResizeRefused)
	wanted := found.Err == "" && !set.Paused && p.grow(set, found, intent.Sizes) == grown
	rested := wanted && p.atRest(set, found)
	switch {
	case !wanted || p.unrest(set, found) != "" || failed && !due:
		intent.Shelved = true
	case !rested:
		// A new leader waits out its own moment of quiet. Shelving for that would undo a step at every crash.
	case intent.Shelved:
		intent.Shelved, p.Starting = false, set
	case due:
		p.Steps = append(p.Steps, step)
	}
}

// keepUp saves a change that was applied to the dying set, and would otherwise go with it.
func (p *planner) keepUp(set *model.Set, live *model.LiveSet) {
	intent := &p.ledger.Resize
	intent.Shelved = false
	if len(live.Finalizers) > 0 && p.timers.Lasted(timer.SetDying.Of(live.UID), adoptionPatience) {
		p.unknown(set, "its deletion waits for the finalizer "+live.Finalizers[0])
	}
	if live.Template.Hash == intent.Outline.TemplateHash && live.Replicas == intent.Outline.Replicas {
		return
	}
	if saved, ok := p.save(set, intent.Sizes); ok && saved.UID == intent.UID {
		// The revision that tells an orphaning delete from a real one must be one that exists.
		saved.Outline.Revision = intent.Outline.Revision
		intent.Outline, intent.Manifest = saved.Outline, saved.Manifest
	}
}

// create brings the absent set back, unless somebody has really deleted it.
func (p *planner) create(set *model.Set, found model.SetStorage) {
	intent := &p.ledger.Resize
	intent.Shelved = false
	switch {
	case found.Err != "":
	case HasOrphan(set) || found.Orphaned:
		p.try(p.step(model.VolumeCreate, set, intent.UID), model.CodeResizeRefused)
	case p.timers.Lasted(timer.SetDeleted.Of(intent.UID), quiet):
		*intent = model.Resize{}
	}
}

// finish completes a new set, ours or one that its owner was quicker to make.
func (p *planner) finish(set *model.Set, found model.SetStorage) {
	intent, live := &p.ledger.Resize, found.Set
	overdue := p.timers.Lasted(timer.SetRecreated.Of(live.UID), adoptionPatience)
	intent.Shelved = intent.Shelved && intent.Restored != "" || overdue
	if live.Deleting {
		*intent = model.Resize{}
		return
	}
	if intent.Restored == "" {
		step := p.step(model.VolumeRestore, set, live.UID)
		if last, tried := p.snap.Storage.Tried[step.ID()]; !tried || last.Err != "" {
			p.try(step, model.CodeResizeRefused)
			// A set that has left the group is rebuilt from the intent, and would hold the group up for ever.
			if overdue && tried && live.Group() != p.snap.Group {
				*intent = model.Resize{}
			}
			return
		}
		intent.Restored, intent.Manifest = live.UID, nil
	}
	if live.Group() != p.snap.Group {
		*intent = model.Resize{}
		return
	}
	if !overdue && (set.UID != live.UID || !live.StatusCurrent || slices.ContainsFunc(set.Slots, func(pod *model.Pod) bool {
		return pod != nil && !pod.Terminating && pod.OwnerUID != live.UID
	})) {
		return
	}
	// An owner that made the set itself may have asked for still more, which no annotation records.
	sizes := map[string]int64{}
	for _, template := range live.Volumes {
		if intent.Sizes[template.Name] > 0 && !template.Ephemeral {
			sizes[template.Name] = template.Size
		}
	}
	state := held
	if found.Err == "" {
		state = p.grow(set, found, sizes)
	}
	if intent.Shelved = true; state == grown || state == held && p.timers.Lasted(timer.SetHeldSmall.Of(live.UID), p.snap.RulesOf(set.Cluster.Key).ProgressDeadline) {
		*intent = model.Resize{}
	}
}
