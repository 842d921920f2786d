package simulation

import "slices"

// Here Kubernetes' Ready and Trino's active come apart, and the judge goes by Trino.

func (w *world) failSidecar(s step) {
	if p := w.podOf(s); p.serving() && w.announced(p) && w.Rules.Trino {
		w.sicken(p, s.For.duration())
		p.sidecar, p.set.cluster.sidecarUntil = true, max(p.set.cluster.sidecarUntil, p.sick)
	}
}

func (w *world) deactivateWorker(s step) {
	if p := w.podOf(s); p.serving() && !p.set.coordinator && w.now >= p.inactiveUntil {
		p.inactiveFrom, p.inactiveUntil = w.now, w.outage(s)
		w.wakeAll()
	}
}

// announced reports a pod whose Trino has had the time to register.
func (w *world) announced(p *pod) bool {
	return p.sidecar || p.ready && w.now >= p.since.at+registration
}

// standsIn reports a cluster that another may rely on.
func (h hearing) standsIn(c *cluster) bool {
	workers, _ := h.replicas(c)
	if workers == 0 && h.contacts(c) && c.staffed < h.decided-probeLife {
		return false
	}
	return h.whole(c, nil) || h.sidecars() && (c.sidecarUntil > 0 || h.atWork(c))
}

// atWork reports a cluster that runs queries, if only on a pod that is Ready for less than minReadySeconds.
func (h hearing) atWork(c *cluster) bool {
	return h.hasRoles(c, func(s *set, ordinal int) bool {
		p := s.slots[ordinal].pod
		return p.serving() && h.announced(p) && h.now >= p.inactiveUntil
	})
}

// stillRuns keeps an unready coordinator that answers from losing its queries.
func (h hearing) stillRuns(p *pod) *fault {
	if !p.sidecar || !p.set.coordinator || !h.contacts(p.set.cluster) || !h.answered() {
		return nil
	}
	h.reached["unready coordinator that runs"]++
	if no := h.inUse(p.set.cluster); no != nil && no.kind == "busy" {
		return no
	}
	return nil
}

// lastActive keeps in service the one worker that works, while all others have long been Ready and inactive.
func (h hearing) lastActive(p *pod) *fault {
	c := p.set.cluster
	head := c.head()
	if p.set.coordinator || !h.contacts(c) || head == nil || !h.answered() || entryOf(h.entries.Turns, c) != nil {
		return nil
	}
	long := h.decided - readingLife - registration
	if !p.serving() || p.inactiveUntil > long || max(p.since.at, head.since.at) > long || p.image != head.image {
		return nil
	}
	if slices.ContainsFunc(h.spares, func(lent *pod) bool { return lent.follows == head.ip }) || head.spare != nil && h.lostLately(head.id) {
		return nil
	}
	others := 0
	for _, s := range c.sets {
		for _, slot := range s.slots {
			switch other := slot.pod; {
			case s.coordinator || other == p || other == nil && slot.down <= h.pods:
			case other == nil || other.inactiveUntil <= h.now || other.inactiveFrom > long:
				return nil
			default:
				others++
			}
		}
	}
	if others == 0 {
		return nil
	}
	return breach("last-active", "%s goes in service as the only active worker", p)
}
