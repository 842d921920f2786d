package simulation

// leaves reports a cluster whose turns take it out of the gateway.
func (h hearing) leaves(c *cluster) bool {
	return h.contacts(c) && h.rules.Gateway && (len(h.clusters) > 1 || h.shared())
}

func (h hearing) takenOut(c *cluster) bool {
	return !c.active && c.by == daemon && c.switched.tick < h.began.tick
}

// routed is false for a backend that we took out, or that every reading still in date shows inactive.
func (h hearing) routed(c *cluster) bool {
	return c.active || !h.takenOut(c) && c.switched.at >= h.decided-readingLife
}

// known reports whether something in a cluster happened early enough for its restart to have to know of it:
// before any reading still in date, or before the end of the last wave, since each wave is confirmed anew.
func (h hearing) known(c *cluster, event moment) bool {
	if h.eviction {
		return event.at < h.decided-readingLife-clearedLife-h.skew()
	}
	if event.at < h.decided-readingLife {
		return true
	}
	for _, s := range c.sets {
		for _, slot := range s.slots {
			if g := slot.taken; g != nil && g.cause == "rollout" && g.given.tick > c.turnBegan.tick && !h.finishing && event.at < g.given.at {
				return true
			}
		}
	}
	return false
}

// inUse says why a cluster may not lose its coordinator, or a worker without a preStop hook.
func (h hearing) inUse(c *cluster) *fault {
	ours := c.by == daemon && c.switched.tick < h.began.tick
	if h.leaves(c) && c.active && (c.switched.tick == 0 || ours || h.known(c, c.switched)) {
		return breach("routed", "a pod that %s needs goes while it is routed", c)
	}
	head := c.head()
	forced := (h.Rules.Proceed || c.mayCut) && h.now-c.turnBegan.at >= idleTimeout-h.skew()
	if head == nil || head.since.tick > h.pods || forced || h.wasBroken(h.sight, head) && !h.answered() {
		return nil
	}
	for _, q := range c.queries {
		sent := !c.active && ours && q.began.tick < c.switched.tick
		if h.now < q.ends && (sent || h.known(c, q.began)) {
			return breach("busy", "a pod that %s needs goes with a query that began at %s", c, q.began.at)
		}
	}
	return nil
}

// useless reports a cluster that could run no query, and so costs nothing by leaving.
func (h hearing) useless(c *cluster) bool {
	return c.unfit > 0 && c.unfit >= h.decided-probeLife
}
