package simulation

import (
	"cmp"
	"fmt"
	"slices"
)

// hearing applies the rule to the true state, as far as one run could see it.
type hearing struct {
	*judge
	*sight
	eviction bool
	// subject is the cluster that is to lose something.
	subject *cluster
	// finishing leaves out the loop's open grants, and what has happened under them since the run began.
	finishing bool
}

func breach(kind, format string, args ...any) *fault {
	return &fault{kind: kind, text: fmt.Sprintf(format, args...)}
}

// allows judges a new grant: that it has a reason, that it is its time, and the rule.
func (j *judge) allows(g *grant) *fault {
	p, s := g.pod, g.sight
	h, spec := hearing{judge: j, sight: s, eviction: g.eviction()}, s.specs[p.set.index]
	// The eviction of an unready pod needs no room; its hold only keeps the slot down.
	if h.eviction && wasUnready(s, p) && (!p.set.coordinator || !h.contacts(p.set.cluster)) {
		g.tolerated = s.rules.Tolerate > 0 || p.slot().added
		return nil
	}
	if j.overdue(g) {
		return nil
	}
	if h.eviction {
		return h.disruption(p)
	}
	labelled := p.labelled || p.unlabelled > s.began.tick
	switch {
	case p.version == s.release(p.set.cluster)[p.set.index] && !labelled && !j.needsNewPod(s, p) && !p.undated && j.releases.of(p.set.cluster).Attempt.Purpose != "undo":
		return breach("needless", "%s is restarted, though up to date, not labelled, and with its claim in order", p)
	case spec.paused || s.rules.Paused:
		return breach("paused", "%s is restarted while paused", p)
	case g.cause == "repair":
		g.tolerated = s.rules.Tolerate > 0 || p.slot().added
		return h.repair(p)
	case !p.ready && p.slot().down <= s.pods && p.since.tick < s.began.tick:
		return breach("needless", "%s is restarted while down, and not as a repair", p)
	}
	if p.deniedTo == s.of && s.decided < p.set.cluster.deniesUntil && s.decided < p.deniedAt+interval && s.rules.DryRuns {
		return breach("undeletable", "%s is held again, though its delete is denied", p)
	}
	if s.missing[p.set.index] && (g.forward || !j.keepsConfigMaps()) {
		return breach("unmountable", "%s is restarted while its ConfigMap is missing", p)
	}
	if g.cause == "rollout" && g.forward {
		c, next := p.set.cluster, s.release(p.set.cluster)[p.set.index]
		stuck := func(other *pod) bool {
			return other.set == p.set && other.version == next && !other.undated && c.stalledOn(other)
		}
		if h.stalled(c) && c.hasPod(stuck) && next != c.sound[p.set.index] {
			return breach("stalled-template", "%s is restarted for the release on which its set has stalled", p)
		}
		if no := cmp.Or(h.order(p), h.unproved(p)); no != nil {
			return no
		}
	}
	return h.disruption(p)
}

// ours reports a slot that we have taken down or still may. No lag excuses overlooking it.
func (h hearing) ours(slot *slot) bool {
	if g := h.open(slot.pod); g != nil && !g.tolerated && !g.forgotten && !h.setAside(slot.pod) {
		return !h.finishing || g.eviction() && g.given.tick < h.began.tick
	}
	g := slot.taken
	if g == nil || h.up(slot.pod) && g.pod.gone || h.finishing && g.used.tick > h.began.tick {
		return false
	}
	return g.cause == "rollout" || h.now < g.used.at+progressDeadline
}

func (h hearing) down(s *set, ordinal int) bool {
	slot := &s.slots[ordinal]
	return h.ours(slot) || !h.up(slot.pod) && h.shows(s, slot)
}

// count counts a set's slots that are down, all and unexcused, leaving one pod's aside.
func (h hearing) count(s *set, except *pod) (down, unexcused int) {
	spec, tolerate := h.specs[s.index], h.rules.Tolerate
	for ordinal := spec.start; spec.has(ordinal); ordinal++ {
		slot := &s.slots[ordinal]
		if except != nil && slot.pod == except || !h.down(s, ordinal) {
			continue
		}
		switch down++; {
		case h.ours(slot):
			unexcused++
		case slot.added:
		case tolerate > 0:
			tolerate--
		default:
			unexcused++
		}
	}
	return down, unexcused
}

func (h hearing) stalled(c *cluster) bool { return entryOf(h.entries.Stalls, c) != nil }

func (h hearing) repair(p *pod) *fault {
	if !h.wasBroken(h.sight, p) && (!wasUnready(h.sight, p) || !h.needsNewPod(h.sight, p)) {
		return breach("needless", "%s is repaired, though not broken", p)
	}
	if no := h.stillRuns(p); no != nil {
		return no
	}
	held := 0
	for ordinal := range p.set.slots {
		slot := &p.set.slots[ordinal]
		if h.specs[p.set.index].has(ordinal) && h.ours(slot) && !h.unsent(slot) && (ordinal < p.ordinal || !p.set.ordered) {
			held++
		}
	}
	if held >= h.limit(p.set) && !h.entries.holds(p) {
		return breach("repair-limit", "%s is repaired with %d slots held already", p, held)
	}
	return h.recreatable(p, h.unsent)
}

// unsent reports an earlier pass's hold whose pod still serves. It may be waiting for a repair, so it holds up none.
func (h hearing) unsent(slot *slot) bool {
	g := h.open(slot.pod)
	return g != nil && !g.eviction() && g.sight != h.sight || slot.taken != nil && slot.taken.used.tick > h.began.tick
}

// order requires that the sets which go first have no outdated pod that has been up for long.
func (h hearing) order(p *pod) *fault {
	after := h.specs[p.set.index].after
	if after == nobody {
		return breach("order", "%s is rolled, though its set is to wait for one that does not exist", p)
	}
	for _, s := range h.sets {
		spec := h.specs[s.index]
		own := s.cluster == p.set.cluster
		implied := own && p.set.coordinator && !s.coordinator && !h.stalled(s.cluster) &&
			!slices.ContainsFunc(s.cluster.sets, func(s *set) bool { return h.specs[s.index].after != nil })
		// A turn that has begun to restart finishes, whatever happens to other clusters.
		named := s == after && (own || entryOf(h.entries.Turns, p.set.cluster) == nil)
		for ordinal := spec.start; spec.has(ordinal) && (implied || named); ordinal++ {
			other := s.slots[ordinal].pod
			if other.serving() && other.template != spec.template && max(other.since.tick, s.owned) <= h.pods && other.since.at < h.decided-readingLife-h.skew() {
				return breach("order", "%s is rolled before %s", p, other)
			}
		}
	}
	return nil
}

// disruption is the rule for a pod that is up.
func (h hearing) disruption(p *pod) *fault {
	s, c := p.set, p.set.cluster
	h.subject = c
	inUse, idle := h.inUse(c), h.turnedAway(p)
	if inUse != nil && (s.coordinator || h.Fleet.Hookless && !idle) && h.contacts(c) {
		return inUse
	}
	drained := idle || inUse == nil && h.leaves(c) && entryOf(h.entries.Turns, c) != nil
	unlimited := drained && h.rules.AllAtOnce && !s.coordinator
	if _, unexcused := h.count(s, p); unexcused >= h.limit(s) && !unlimited {
		return breach("max-unavailable", "%s goes with %d of its set down already", p, unexcused)
	}
	if no := h.withinBudgets(p, unlimited); no != nil {
		return no
	}
	if no := h.recreatable(p, nil); no != nil {
		return no
	}
	if drained {
		if !c.restarted && !h.eviction && !c.active && c.by == daemon {
			return h.spare(c)
		}
		return nil
	}
	if no := h.lastActive(p); no != nil {
		return no
	}
	if bySet := h.eviction && !s.coordinator && h.rules.BySet; !bySet {
		if no := h.otherSets(p, func(other *set) bool { return other != s }); no != nil {
			return no
		}
	}
	return h.enoughClusters(p)
}

func (h hearing) otherSets(subject fmt.Stringer, counts func(*set) bool) *fault {
	for _, other := range h.sets {
		if _, unexcused := h.count(other, nil); counts(other) && unexcused > 0 && !h.stalled(other.cluster) {
			return breach("other-set-down", "%s goes while %s has a slot down", subject, other)
		}
	}
	return nil
}

// whole reports a cluster with a pod up of each role that it has replicas for, even without one pod.
func (h hearing) whole(c *cluster, without *pod) bool {
	return h.hasRoles(c, func(s *set, ordinal int) bool {
		return !h.down(s, ordinal) && (without == nil || s.slots[ordinal].pod != without)
	})
}

func (h hearing) hasRoles(c *cluster, up func(*set, int) bool) bool {
	workers, coordinators := h.replicas(c)
	worker, coordinator := workers == 0, coordinators == 0
	for _, s := range c.sets {
		spec := h.specs[s.index]
		for ordinal := spec.start; spec.has(ordinal); ordinal++ {
			if up(s, ordinal) {
				worker, coordinator = worker || !s.coordinator, coordinator || s.coordinator
			}
		}
	}
	return worker && coordinator && workers+coordinators > 0
}

// need is how many clusters must stay available.
func (h hearing) need() int {
	clusters := 0
	for _, c := range h.clusters {
		if workers, coordinators := h.replicas(c); coordinators > 0 || workers > 0 && h.specs[c.coordinator.index].outside {
			clusters++
		}
	}
	return min(h.rules.MinAvailable, clusters-1)
}

func (h hearing) enoughClusters(p *pod) *fault {
	own := p.set.cluster
	// The rule does not bind a pod whose cluster is unavailable already.
	serves := h.hasRoles(own, func(s *set, ordinal int) bool {
		other := s.slots[ordinal].pod
		if !h.longUp(other, h.decided) || h.entries.holds(other) || other != p && h.open(other) != nil {
			return false
		}
		return other.since.tick < h.began.tick && (other.since.tick <= h.pods || h.began.at >= h.controllerBack)
	})
	if head := h.specs[own.coordinator.index]; head.replicas == 0 && !head.outside {
		return nil
	}
	if turn := entryOf(h.entries.Turns, own); !serves || h.takenOut(own) || turn != nil && (len(turn.Backends) > 0 || h.useless(own)) {
		return nil
	}
	available := 0
	for _, c := range h.clusters {
		if h.whole(c, p) && !h.takenOut(c) {
			available++
		}
	}
	if available < h.need() {
		return breach("min-available", "%s goes, and leaves %d clusters available", p, available)
	}
	return nil
}

// spare requires that the other clusters suffice, counting only routed ones.
func (h hearing) spare(own *cluster) *fault {
	available := 0
	for _, c := range h.clusters {
		if c != own && (h.whole(c, nil) || c.sidecarUntil > 0 && h.sidecars()) && h.routed(c) {
			available++
		}
	}
	if available < h.need() && !h.useless(own) {
		return breach("min-available", "cluster %s goes, and leaves %d clusters available and routed", own, available)
	}
	return nil
}

func (h hearing) withinBudgets(p *pod, unlimited bool) *fault {
	for _, b := range h.budgets {
		if !b.selects(p.set) || unlimited && !b.coordinators {
			continue
		}
		total, down := 0, 1
		for _, s := range h.sets {
			if b.selects(s) {
				others, _ := h.count(s, p)
				total, down = total+h.specs[s.index].replicas, down+others
				if h.specs[s.index].outside {
					return nil // It is then counted from the cache alone.
				}
			}
		}
		room := 1
		if b.minAvailable > 0 {
			room = total - b.minAvailable
		} else if b.half {
			room = (total + 1) / 2
		}
		if down > room {
			return breach("budget", "%s goes, as number %d under a budget with room for %d", p, down, room)
		}
	}
	return nil
}

func (h hearing) recreatable(p *pod, exempt func(*slot) bool) *fault {
	if p.set.exists != present && p.set.deleted < h.began.tick {
		return breach("set-absent", "%s goes while its set could not replace it", p)
	}
	for ordinal := h.specs[p.set.index].start; ordinal < p.ordinal && p.set.ordered; ordinal++ {
		if h.down(p.set, ordinal) && (exempt == nil || !exempt(&p.set.slots[ordinal])) {
			return breach("ordered-ready", "%s goes, and cannot be re-created while slot %d is down", p, ordinal)
		}
	}
	return nil
}
