package simulation

// leaves reports a cluster whose turns take it out of the gateway.
func (h hearing) leaves(c *cluster) bool {
	return h.contacts(c) && h.rules.Gateway && (len(h.clusters) > 1 || h.shared() || h.rules.Standby == standbyAskedFor && (!c.active || h.hasStandIn(c, h.serves)))
}

func (h hearing) takenOut(c *cluster) bool {
	// Without a turn, only a config that has the gateway can tell.
	return !c.active && c.by == daemon && c.switched.tick < h.began.tick && (h.rules.Trino || entryOf(h.entries.Turns, c) != nil)
}

// inUse says why a cluster may not lose its coordinator, or a worker without a preStop hook.
func (h hearing) inUse(c *cluster) *fault {
	ours := c.by == daemon && c.switched.tick < h.began.tick
	if h.leaves(c) && c.active && (c.switched.tick == 0 || ours || h.known(c, c.switched)) {
		return breach("routed", "a pod that %s needs goes while it is routed", c)
	}
	head := c.head()
	forced := (h.Rules.Proceed || c.mayCut > 0 && c.turnBegan.at < c.mayCut+maxSkew) && h.now-c.turnBegan.at >= idleTimeout-h.skew()
	if head == nil || head.since.tick > h.pods || forced || h.wasBroken(h.sight, head) && !h.answered() {
		return nil
	}
	for _, q := range c.queries {
		sent := !c.active && ours && q.began.tick < c.switched.tick
		if h.runs(c, q) && !h.stranded(c) && (sent || h.known(c, q.began)) {
			return breach("busy", "a pod that %s needs goes with a query that began at %s", c, q.began.at)
		}
	}
	return nil
}

// relieved reports a cluster whose users a standby has.
func (h hearing) relieved(c *cluster) bool {
	return h.hasStandIn(c, func(b *standIn) bool { return h.serves(b) || b.active && (h.lostLately(b.id) || h.useless(c)) })
}
