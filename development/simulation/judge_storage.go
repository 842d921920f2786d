package simulation

import "cmp"

// orphans judges the deletion of a set. Whatever is being handed to a set just then is collected with it.
func (j *judge) orphans(s *set) {
	j.trouble(s.cluster)
	if !j.entries.resizes(s) {
		j.fail("set-lost", "%s is deleted with no intent in the ledger to bring it back", s)
	}
	if !s.adopted {
		j.fail("claim-lost", "%s is deleted while it is adopting its pods and claims", s)
	}
	for ordinal := s.start; s.has(ordinal) && j.now >= j.controllerBack; ordinal++ {
		if p := s.slots[ordinal].pod; p == nil || !p.ready {
			j.fail("claim-lost", "%s is deleted while slot %d is still being filled", s, ordinal)
		}
	}
}

// losesClaim judges the deletion of a claim.
func (j *judge) losesClaim(t *task, s *set, slot *slot) {
	c := slot.claim
	gone := c.nodeGone
	if j.Fleet.Cordons && c.cordoned > 0 && (gone > 0 || c.uncordoned >= t.began.at) {
		gone = min(c.cordoned, cmp.Or(gone, never))
		j.reached["release under a cordon"]++
	}
	if !j.Fleet.Releases || gone == 0 || j.now < gone+releaseAfter {
		j.fail("claim-lost", "a claim of %s is deleted, though its set has not agreed, or its node has not been gone for long", s)
	}
	if j.lateForClaim(t, slot) {
		return
	}
	for _, other := range j.sets {
		for i := range other.slots {
			// Under OrderedReady, a higher slot cannot be back before this one.
			waits := s.ordered && other == s && slot.pod != nil && i > slot.pod.ordinal
			if last := &other.slots[i]; last != slot && !waits && last.released > 0 && j.now < last.released+progressDeadline {
				j.fail("claim-lost", "a claim of %s is deleted before slot %d of %s is back from losing its own", s, i, other)
			}
		}
	}
	slot.released = j.now
}

// needsNewPod reports a pod whose claim, at some moment of a run, was missing or waited for a new mount.
func (j *judge) needsNewPod(s *sight, p *pod) bool {
	slot := p.slot()
	return j.hasClaims(p.set) && (slot.claim == nil || slot.claim.awaits > 0 || slot.claimMended > s.began.tick)
}
