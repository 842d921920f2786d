package simulation

import (
	"strconv"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const ephemeralVolume = "scratch"

// scratch is the claim of a slot's ephemeral volume. It goes with the pod that owns it, and blocks any other.
type scratch struct {
	uid, owner string
	created    time.Duration
	// byHand marks one that a person has made, whose data is theirs.
	byHand bool
}

func (w *world) hasScratch(s *set) bool {
	return w.Fleet.Ephemeral && !s.coordinator && s.deployed == nil
}

func (w *world) provideScratch(p *pod) {
	if slot := p.slot(); w.hasScratch(p.set) && slot.scratch == nil && !p.terminating {
		w.uids++
		slot.scratch = &scratch{uid: "scratch" + strconv.Itoa(w.uids), owner: p.uid, created: w.now}
	}
}

// leaveScratch deletes a pod and orphans its claim. In variant 1 that then stands for one that a person has made.
func (w *world) leaveScratch(s step) {
	if p := w.podOf(s); p.alive() && p.slot().scratch != nil {
		p.slot().scratch.owner, p.slot().scratch.byHand = "", s.N == 1
		w.terminate(p)
	}
}

func (w *world) dropScratch(s *set, slot *slot) {
	slot.scratch = nil
	w.after(adoption, func() { w.reconcile(s) })
}

// scratchSlot finds the slot that a claim of this name would be the ephemeral one of.
func (w *world) scratchSlot(name string) (*set, *slot) {
	pod, ok := strings.CutSuffix(name, "-"+ephemeralVolume)
	if !ok {
		return nil, nil
	}
	return w.claimSlot(pod)
}

func (c *scratch) object(key model.Key) *model.Claim {
	if c == nil {
		return nil
	}
	found := &model.Claim{Key: key, UID: c.uid, ResourceVersion: c.owner, Created: epoch.Add(c.created), Generated: !c.byHand}
	if c.owner != "" {
		found.Owners = []model.Object{{Kind: "Pod", UID: c.owner}}
	}
	if c.byHand {
		found.ResourceVersion = "by hand"
	}
	return found
}

func (w *world) clearScratch(step model.VolumeStep) bool {
	s, slot := w.scratchSlot(step.Target.Name)
	if c := slot.scratch.object(step.Target); c == nil || c.UID != step.UID || c.ResourceVersion != step.ResourceVersion {
		return false
	}
	if slot.scratch.owner != "" || slot.scratch.byHand {
		w.fail("claim-lost", "claim %s is deleted, which is no leftover", step.Target.Name)
	}
	w.dropScratch(s, slot)
	return true
}
