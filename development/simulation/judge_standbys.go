package simulation

import (
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Here the judge follows standbys. Users may be on one once it has taken over, or is a backend.

// spareBirth requires an entry in the ledger, and keeps a refused release from being tried again.
func (j *judge) spareBirth(p *pod) {
	c := p.set.cluster
	if !slices.ContainsFunc(j.standbys, func(e standbyEntry) bool { return e.ID == p.id }) {
		j.fail("no-entry", "%s is made for a standby that no ledger has had", p)
	}
	for _, bad := range p.badChanges() {
		if !c.inherited[bad] && slices.Contains(c.wanted().badChanges(), bad) {
			c.shown[bad] = true
		}
	}
}

// handsOver judges the write after which a cluster's Service leads to the successor.
func (j *judge) handsOver(t *task, p *pod) {
	c, s, h := p.set.cluster, t.sight, hearing{judge: j, sight: t.sight, subject: p.set.cluster}
	old := c.coordinator.slots[0].pod
	if j.trouble(c); !old.alive() {
		return // It costs nobody anything.
	}
	attempt := j.releases.of(c).Attempt
	g := &grant{pod: old, cause: "label", sight: s, given: j.moment(), forward: attempt.goes(), release: attempt.Wanted.ID, barred: j.forbidden(c)}
	// Without copies, the successor of a pod that is asked for reads the ConfigMap as it is now, as any new pod does.
	asked := (old.refused > 0 || old.labelled) && p.template == old.template && !j.keepsConfigMaps()
	if g.unasked = p.version != old.version && !asked; g.unasked {
		g.cause = "rollout"
	}
	old.relieved = true
	j.replaces(g)
	_, works := j.workers(p)
	switch {
	case !g.unasked && !old.labelled && old.unlabelled < s.began.tick && old.refused == 0 && !old.undated && attempt.Purpose != "undo":
		j.fail("needless", "%s takes over from %s, which is up to date and not asked for", p, old)
	case s.specs[p.set.index].paused && old.refused == 0 || s.rules.Paused && old.refused == 0:
		j.fail("paused", "%s takes over while paused", p)
	case !works && j.works(c) && !h.lostLately(p.id) && !t.late():
		j.fail("successor", "%s takes over from a cluster that works, and can run no query", p)
	case !h.stranded(c) && slices.ContainsFunc(c.queries, func(q query) bool { return j.runs(c, q) && (s.lull.tick < s.began.tick || q.began.tick < s.lull.tick) }):
		j.fail("busy", "%s takes over from a coordinator that has a query", p)
	}
	if no := h.otherSets(old, func(other *set) bool { return other.cluster != c }); no != nil && !t.late() {
		j.fail(no.kind, "%s", no.text)
	}
}

// endsPredecessor carries out the delete that ends a handover.
func (j *judge) endsPredecessor(t *task, old *pod) {
	if j.logf("%s deletes %s", t, old); !old.relieved {
		j.fail("no-hold", "%s is deleted, and nothing has taken over from it", old)
	}
	j.terminate(old)
}

// dropsSpare judges the delete of a standby's pod.
func (j *judge) dropsSpare(t *task, p *pod, graceful bool) {
	c, h := p.set.cluster, hearing{judge: j, sight: t.sight}
	head := c.head()
	switch b := first(j.standIns, func(b *standIn) bool { return b.id == p.id }); {
	case t.late() || !p.ready:
	case b != nil && j.serves(b) && h.known(c, b.switched) && (t.rules.Gateway || h.takenOut(c)):
		j.fail("routed", "%s goes while the gateway routes to its standby", p)
	case p.joined && !c.hasPod(func(other *pod) bool { return other.set.coordinator && other != p }) && p.set.replicas > 0 && j.freshFor(t):
		j.fail("successor", "%s goes, and is its cluster's only coordinator", p)
	case p.set.coordinator || head == nil || p.follows != head.ip || !t.contacts(c):
	case !graceful && head.since.at < t.decided:
		j.fail("cut", "%s works for cluster %s, and gets no grace period", p, c)
	case j.Fleet.Hookless && slices.ContainsFunc(c.queries, func(q query) bool { return j.runs(c, q) && h.known(c, q.began) }):
		j.fail("busy", "%s has no preStop hook, and goes with a query", p)
	case h.needsLoan(c, head):
		j.fail("last-active", "%s goes before a worker of cluster %s has joined its new coordinator", p, c)
	}
}

// evictsSpare excuses a replica that cannot know the pod.
func (j *judge) evictsSpare(t *task, p *pod) {
	if j.freshFor(t) {
		j.dropsSpare(t, p, true)
	}
	j.spareChanges(p)
}

// needsLoan reports a cluster that has workers, none of which has ever been of use to its coordinator, and which are to follow.
func (h hearing) needsLoan(c *cluster, head *pod) bool {
	workers, _ := h.replicas(c)
	outdated := c.hasPod(func(p *pod) bool { return !p.set.coordinator && p.serving() && p.born < head.born })
	return workers > 0 && outdated && !c.hasPod(func(p *pod) bool { return !p.set.coordinator && (p.image == head.image || p.born > head.born) })
}

func (j *judge) addsStandIn(t *task, b *standIn, address string) {
	head := j.spareHead(b.id)
	switch h := (hearing{judge: j, sight: t.sight}); {
	case t.late() || h.lostLately(b.id):
	case head == nil || !strings.Contains(address, "//"+head.ip+":"):
		j.fail("stand-in", "backend %s leads to %s, which is not its standby's coordinator", b.name, address)
	case !j.serves(b) && j.works(b.cluster):
		j.fail("stand-in", "backend %s gets users, and can run no query", b.name)
	}
}

// endsStandIn judges its deactivation, or its removal, after which the gateway no longer finds its queries.
func (j *judge) endsStandIn(t *task, b *standIn, removes bool) {
	c, h := b.cluster, hearing{judge: j, sight: t.sight}
	switch {
	case t.late() || !t.contacts(c) || j.spareHead(b.id) == nil || h.lostLately(b.id):
	case j.serves(b) && h.takenOut(c) && !j.hasStandIn(c, func(other *standIn) bool { return other != b && other.active }):
		j.fail("last-routed", "backend %s leaves the gateway while cluster %s is out", b.name, c)
	case removes && (b.active && j.Fleet.Tail > 0 || slices.ContainsFunc(b.queries, func(q query) bool { return j.now < q.ends })):
		j.fail("busy", "backend %s is removed with a query", b.name)
	}
}

// unproved keeps a release that a standby would show to be bad from the first pod of a sound cluster.
func (h hearing) unproved(p *pod) *fault {
	c := p.set.cluster
	implied := h.rules.Standby == standbyByDefault && !h.rules.Gateway && c.coordinator.deployed != nil
	if h.rules.Standby != standbyAskedFor && !implied || !h.contacts(c) || !c.runs(c.sound) || c.unproved && c.restarted || h.withoutStandby(c) {
		return nil
	}
	for _, s := range c.sets {
		for _, bad := range h.release(c)[s.index].badChanges() {
			if h.specs[s.index].replicas > 0 && !c.ran[bad] && !c.inherited[bad] && !slices.Contains(c.sound.badChanges(), bad) && (bad.flaw.stopsPods() || bad.flaw == failsProbe) {
				return breach("unproved", "%s is restarted for a release that %s, which a standby would have shown", p, bad.flaw)
			}
		}
	}
	return nil
}

// leftOver names something of a standby that is still there.
func (w *world) leftOver() string {
	switch {
	case len(w.spares) > 0:
		return "pod " + w.spares[0].name + " of a standby is left"
	case len(w.standIns) > 0:
		return "backend " + w.standIns[0].name + " is left"
	case len(w.judge.entries.Standbys) > 0:
		return "a standby has not ended"
	}
	return ""
}

// spareChanges hears that a pod which is aside turns unready, or goes.
func (j *judge) spareChanges(p *pod) {
	if p.ready && !p.terminating {
		p.seenReady = p.seenReady || j.now > p.since.at && j.canSwitch()
		j.spareLost = model.With(j.spareLost, p.id, j.now)
	}
}
