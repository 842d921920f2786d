package volumes

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// Blocks reports an ephemeral claim that bears a pod's name and is not that pod's.
func Blocks(mount model.Mount, pod *model.Pod) bool {
	return mount.Template.Ephemeral && mount.Claim != nil &&
		!slices.ContainsFunc(mount.Claim.Owners, func(owner model.Object) bool { return owner.UID == pod.UID })
}

// clear names a claim that blocks its pod, and deletes it if it is plainly what an earlier pod of the slot left.
func (p *planner) clear(pod Stuck, mount model.Mount) {
	claim := mount.Claim
	// The garbage collector gets the first go: it removes a claim whose owner has gone.
	if !p.timers.Lasted(timer.ClaimBlocks.Of(claim.UID), schedulingPatience) {
		return
	}
	kept := doubt(pod, claim)
	reason := model.Because(model.CodeStaleClaim, "pod %s is Pending: claim %s is the leftover of an earlier pod, and is to be deleted", pod.Pod.Name, claim.Name)
	if kept != "" {
		reason = model.Because(model.CodeStaleClaim, "pod %s is Pending: claim %s is not its own, and is kept because %s", pod.Pod.Name, claim.Name, kept)
	}
	p.warn(pod.Set, reason)
	p.wait(pod.Set, reason)
	if kept != "" {
		return
	}
	// One at a time, since each takes a list of the namespace's pods.
	first := !slices.ContainsFunc(p.Steps, func(step model.VolumeStep) bool { return step.Action == model.VolumeClear })
	if step, ok := p.deletion(model.VolumeClear, pod, claim, model.CodeStaleClaim); ok && first {
		p.Steps = append(p.Steps, step)
	}
}

// doubt says why a claim is not ours to delete, or is empty.
func doubt(pod Stuck, claim *model.Claim) string {
	const remedy = "; delete it if its data is not needed"
	_, _, ofASet := claim.Slot()
	switch {
	case claim.Deleting && len(claim.Finalizers) > 0:
		return "the finalizer " + claim.Finalizers[len(claim.Finalizers)-1] + " holds up its deletion"
	case claim.Deleting:
		return "it is being deleted already"
	case len(claim.Owners) > 0:
		return "it belongs to " + claim.Owners[0].Kind + " " + claim.Owners[0].Key.Name + remedy
	case !claim.Generated:
		return "Kubernetes did not make it from a template" + remedy
	case claim.Created.After(pod.Pod.Created):
		return "it is newer than the pod" + remedy
	case ofASet:
		return "its name could be that of another StatefulSet's claim" + remedy
	case pod.Set.Paused:
		return pod.Set.Name + " is paused"
	}
	return ""
}
