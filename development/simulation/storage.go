package simulation

import (
	"cmp"
	"strconv"
	"time"
)

const (
	// These are how long the garbage collector, the StatefulSet controller, the storage driver and an owner's next sync take.
	collection = time.Second
	adoption   = 2 * time.Second
	expansion  = 5 * time.Second
	resync     = 30 * time.Second
)

// existence is where a set stands in being re-created.
type existence int

const (
	present existence = iota
	dying
	absent
)

// claim is the one claim of a worker's slot. Sizes are in bytes, and start at 1.
type claim struct {
	uid, owner        string
	version           int
	request, capacity int64
	// awaits is when the driver left the rest of a resize to the next mount; nodeGone is when its node was deleted.
	awaits, nodeGone time.Duration
	// nodeBack is until when its node exists, and cannot run a pod.
	nodeBack time.Duration
	// cordoned is when its node was first cordoned, and uncordoned when that last ends.
	cordoned, uncordoned time.Duration
}

func (w *world) hasClaims(s *set) bool { return w.Fleet.Volumes && !s.coordinator && s.deployed == nil }

// blocked reports a pod that its claims keep from being scheduled.
func (w *world) blocked(p *pod) bool {
	if own := p.slot().scratch; w.hasScratch(p.set) && (own == nil || own.owner != p.uid) {
		return true
	}
	c := p.slot().claim
	return w.hasClaims(p.set) && (c == nil || c.nodeGone > 0 || w.now < max(c.nodeBack, c.uncordoned))
}

// provide is the StatefulSet controller making a pod's claim.
func (w *world) provide(p *pod) {
	w.provideScratch(p)
	if slot := p.slot(); w.hasClaims(p.set) && slot.claim == nil {
		w.uids++
		slot.claim = &claim{uid: "claim" + strconv.Itoa(w.uids), owner: p.set.uid, request: p.set.size, capacity: p.set.size}
		slot.claimMended = w.moment().tick
	}
}

// place is the scheduler.
func (w *world) place(p *pod) {
	if p.alive() && p.unschedulable && !w.blocked(p) {
		w.logf("%s gets a node", p)
		p.unschedulable, p.waited = false, stamp(w.now).Sub(stamp(p.created))
		w.startPod(p)
	}
}

func (w *world) mount(p *pod) {
	if c := p.slot().claim; p.alive() && c != nil && c.awaits > 0 {
		c.capacity, c.awaits, p.slot().claimMended = c.request, 0, w.moment().tick
		c.version++
		w.wakeAll()
	}
}

func (w *world) expand(c *claim, size int64) {
	c.request = size
	c.version++
	w.after(expansion, func() {
		if c.version++; w.Fleet.Offline {
			c.awaits = w.now
		} else {
			c.capacity = c.request
		}
		w.wakeAll()
	})
}

// loseNode takes a worker's node away, for a while or for good. Its volume is local.
func (w *world) loseNode(p *pod, d time.Duration) {
	if p == nil || p.slot().claim == nil {
		return
	}
	c, slot := p.slot().claim, p.slot()
	if d == never && c.nodeGone == 0 {
		c.nodeGone = w.now
	} else if d != never {
		c.nodeBack = w.now + d
		w.after(d, func() { w.place(slot.pod) })
	}
	w.remove(p)
}

// cordon closes a worker's node for a while, and has somebody delete the pod.
func (w *world) cordon(s step) {
	p := w.podOf(s)
	if p == nil || p.slot().claim == nil {
		return
	}
	c, slot := p.slot().claim, p.slot()
	c.cordoned, c.uncordoned = cmp.Or(c.cordoned, w.now), max(c.uncordoned, w.outage(s))
	w.after(s.For.duration(), func() { w.place(slot.pod) })
	w.terminate(p)
}

// own hands a set's pods and claims to an owner, or to none.
func (w *world) own(s *set, owner string) {
	for i := range s.slots {
		if slot := &s.slots[i]; slot.claim != nil {
			slot.claim.owner = owner
			slot.claim.version++
		}
		if p := s.slots[i].pod; p != nil {
			p.owner = owner
		}
	}
	w.revisions.own(s, owner)
	w.configMaps.own(s, owner)
	s.adopted, s.gained = owner != "", w.moment().tick
	s.owned = s.gained
	w.publishPods(s)
}

// orphan deletes a set and leaves its pods and claims.
func (w *world) orphan(s *set) {
	s.exists, s.deleted = dying, w.moment().tick
	w.publishSet(s)
	w.after(collection, func() { w.own(s, "") })
	w.after(2*collection, func() {
		w.logf("%s is absent", s)
		s.exists = absent
		w.publishSet(s)
	})
}

// create makes an absent set again. Its owner's next sync brings back any change that went with the old one.
func (w *world) create(s *set, from spec, size int64) {
	w.uids++
	s.exists, s.uid, s.size = present, s.name+strconv.Itoa(w.uids), size
	s.generation, s.status = 1, status{}
	w.logf("%s is created with claims of %d", s, size)
	w.apply(s, from)
	w.publishSet(s)
	w.after(adoption, func() {
		if s.exists == present {
			w.own(s, s.uid)
			w.reconcile(s)
		}
	})
	w.after(resync, func() {
		if s.exists != absent {
			w.apply(s, s.desired)
		}
	})
}
