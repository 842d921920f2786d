package volumes

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// unwell are the taints of a node that may well come back. They never count as maintenance, whatever the config lists.
var unwell = []string{"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}

// unstick looks for what in its claims keeps a pod from being scheduled.
func (p *planner) unstick(pod Stuck) {
	found, read := p.snap.Storage.Pods[pod.Key()]
	// Most such pods only wait for a claim or a node, and most installs have no right to claims.
	if found.Err != "" && (pod.Set.GivesUpDisks != "" || p.timers.Reached(pod.Pod.Since.Add(p.snap.RulesOf(pod.Set.Cluster.Key).ProgressDeadline))) {
		p.unknown(pod.Set, found.Err)
	}
	if !read {
		return
	}
	var lost []model.Mount
	doomed := false
	for _, mount := range found.Mounts {
		switch {
		case mount.Claim == nil:
			p.replace(pod, mount)
		case Blocks(mount, pod.Pod):
			p.clear(pod, mount)
		case mount.Claim.Deleting:
			p.wait(pod.Set, model.Because(model.CodeLocalVolume, "pod %s waits for its old claim %s to go", pod.Pod.Name, mount.Claim.Name).With("it has the finalizers %q", mount.Claim.Finalizers))
		case p.stranded(pod, mount):
			if doomed = true; p.timers.Lasted(timer.Stranded.Of(mount.Claim.UID, pod.Pod.UID), p.snap.Config.Volumes.ReleaseAfter) {
				lost = append(lost, mount)
			}
		}
	}
	if len(lost) > 0 && found.Err == "" {
		p.release(pod, lost)
	} else if !doomed && p.ledger.DiskLoss.Pod == pod.Key() && found.Err == "" && intact(found.Mounts, p.ledger.DiskLoss.Claims) {
		// The release was called off before it had cost anything. A new leader that only waits again leaves it be.
		p.ledger.DiskLoss = p.ledger.DiskLoss.Ended()
	}
}

func intact(mounts []model.Mount, uids []string) bool {
	return !slices.ContainsFunc(uids, func(uid string) bool {
		return !slices.ContainsFunc(mounts, func(m model.Mount) bool { return m.Claim != nil && m.Claim.UID == uid && !m.Claim.Deleting })
	})
}

// replace asks for a new pod where Kubernetes has not noticed that the present one's claim has gone.
func (p *planner) replace(pod Stuck, mount model.Mount) {
	if !mount.Template.Ephemeral && !pod.Set.Paused && p.timers.Lasted(timer.Claimless.Of(pod.Pod.UID), schedulingPatience) && !slices.Contains(p.Replace, pod) {
		p.Replace = append(p.Replace, pod)
	}
}

// stranded says why a local volume keeps its pod Pending, and reports whether the set has agreed to give it up.
func (p *planner) stranded(pod Stuck, mount model.Mount) bool {
	tie, set := mount.Tie, pod.Set
	if tie == nil {
		return false
	}
	gone := len(tie.Nodes) == 0
	state, needs := "no longer exists", model.DisksOfGoneNode
	if !gone {
		state, needs = "is cordoned or under maintenance", model.DisksOfCordonedNode
	}
	if slices.ContainsFunc(tie.Nodes, func(node model.Host) bool { return !p.underMaintenance(node) }) {
		state, needs = "cannot take it now", ""
	}
	agreed := needs != "" && (set.GivesUpDisks == needs || set.GivesUpDisks == model.DisksOfCordonedNode)
	outcome := "the claim is kept"
	switch after := p.snap.Config.Volumes.ReleaseAfter; {
	case agreed && set.Paused:
		outcome += " while " + set.Name + " is paused"
	case agreed:
		outcome = "the claim is deleted after " + after.String() + " of that"
	case needs != "" && set.GivesUpDisks == model.DisksOfGoneNode:
		outcome += " until the node is deleted"
	case needs != "":
		outcome += "; to give up its data, annotate " + set.Name + " with " + model.AnnotationReleaseVolumes + "=" + string(needs)
	}
	reason := model.Because(model.CodeLocalVolume, "pod %s is Pending: claim %s is local to node %s, which %s; %s", pod.Pod.Name, mount.Claim.Name, tie.Place, state, outcome)
	p.warn(set, reason)
	p.wait(set, reason)
	//guard:release-needs-consent
	if !agreed {
		return false
	}
	return !set.Paused
}

func (p *planner) underMaintenance(node model.Host) bool {
	return node.Unschedulable || slices.ContainsFunc(node.Taints, func(taint string) bool {
		return slices.Contains(p.snap.Config.Volumes.MaintenanceTaints, taint) && !slices.Contains(unwell, taint)
	})
}

// release deletes the claims of one pod of the group. The ledger names that pod until it runs again.
func (p *planner) release(pod Stuck, lost []model.Mount) {
	record := &p.ledger.DiskLoss
	if record.Pod != (model.Key{}) && record.Pod != pod.Key() && !holdsUp(pod, record.Pod) {
		p.warn(pod.Set, model.Because(model.CodeLocalVolume, "no other pod loses its claims until pod %s is up", record.Pod.Name))
		return
	}
	if pod.Set.Recreating {
		return
	}
	var steps []model.VolumeStep
	for _, mount := range lost {
		step, ok := p.deletion(model.VolumeRelease, pod, mount.Claim, model.CodeLocalVolume)
		if !ok {
			return
		}
		steps = append(steps, step)
	}
	if record.Pod != pod.Key() {
		last := *record
		if *record = (model.DiskLoss{Pod: pod.Key(), At: p.snap.Now}); last.Pod != (model.Key{}) {
			record.Then = &last
		}
	}
	for _, step := range steps {
		if !slices.Contains(record.Claims, step.UID) {
			record.Claims = append(slices.Clip(record.Claims), step.UID)
		}
	}
	p.Steps = append(p.Steps, steps...)
}

// holdsUp reports that Kubernetes makes neither a claim nor a pod for another slot while this pod is down.
func holdsUp(pod Stuck, other model.Key) bool {
	set, ordinal, _ := other.Slot()
	return pod.Set.OrderedReady && set == pod.Set.Key && pod.Pod.Ordinal < ordinal
}

// deletion returns the step that deletes a claim, and whether it may be taken: only if no pod but the waiting one names it.
func (p *planner) deletion(action model.VolumeAction, pod Stuck, claim *model.Claim, code model.Code) (model.VolumeStep, bool) {
	step := model.VolumeStep{Action: action, Set: pod.Set, Target: claim.Key, UID: claim.UID, ResourceVersion: claim.ResourceVersion}
	due, _ := p.due(step, code)
	users, known := p.snap.Storage.Users[claim.Key]
	for _, user := range users {
		if user.Name != pod.Pod.Name {
			p.warn(pod.Set, model.Because(code, "claim %s is kept: pod %s uses it", claim.Name, user.Name))
		}
		if user.Name != pod.Pod.Name || user.Scheduled {
			return step, false
		}
	}
	return step, due && (known || p.snap.Fresh == nil)
}

// endRelease lets the next pod have its go once the last one is up. One that runs and never gets Ready may be
// waiting for the next, so it has a deadline. One that finds no node has none: the next would fare no better.
func (p *planner) endRelease() {
	record := &p.ledger.DiskLoss
	// A lagging cache may still show the pod that was up before the node went.
	if record.Pod == (model.Key{}) || !p.snap.Confirmed(record.Pod) {
		return
	}
	if set, ordinal := p.snap.Slot(record.Pod); set != nil {
		pod := set.At(ordinal)
		runs := pod != nil && !pod.Pending && !pod.Terminating
		if !set.Up(pod, p.snap.Now) && (!runs || !p.timers.Lasted(timer.Released.Of(pod.UID), p.snap.RulesOf(set.Cluster.Key).ProgressDeadline)) {
			return
		}
	}
	*record = record.Ended()
}
