package simulation

import (
	"slices"
	"time"
)

// evictionLife is how long an allowed eviction must count as a disruption that may yet happen.
const evictionLife = 2 * time.Minute

// judge holds the daemon to its promises. It imports none of the daemon's code.
//
// A disruption is judged when its hold is stored, since nothing can stop it after that. From then on
// the judge counts the pod as down by its own books, whatever becomes of the ledger.
type judge struct {
	*world
	// entries and releases are the ledger as last stored, and refusals all that it has ever had.
	entries  entries
	releases releaseEntries
	refusals []refusalEntry
	// lastStep is when the schedule last did anything.
	lastStep time.Duration
	// outageSince is when the present outage could first have been ended, trapped when a request last had a mishap, and
	// lastUnpinned when a new pod last missed the webhook.
	outageSince, trapped, lastUnpinned time.Duration
	// lastRefusal is when one was last stored.
	lastRefusal time.Duration
	// standbys has all that the ledger has ever had, and spareLost when each last lost a pod.
	standbys  []standbyEntry
	spareLost map[string]time.Duration
}

// grant is the daemon's licence to disrupt one pod.
type grant struct {
	pod   *pod
	cause string
	sight *sight
	given moment
	// used is when the pod was disrupted; zero until then.
	used moment
	// tolerated marks the repair of a slot that may have been excused, and stays so.
	tolerated bool
	// forgotten means that its hold has gone with the ledger.
	forgotten bool
	// unasked marks a restart of the daemon's own accord, and forward one for the owner's release, which it names.
	unasked, forward bool
	release          string
	// barred is what its cluster had to be kept from.
	barred map[change]bool
}

func (g *grant) eviction() bool { return g.cause == "eviction" }

// history is what the judge remembers of a cluster.
type history struct {
	// troubled is since when it has had a slot down or held, a turn or a release; zero while it has none.
	troubled time.Duration
	// These are when its coordinator was last asked while it could run no query, while it had an active worker, and while it had none.
	unfit, staffed, unstaffed time.Duration
	// sidecarUntil is when the last of its sidecars stops failing.
	sidecarUntil time.Duration
	// turnBegan and restarted describe its latest turn.
	turnBegan moment
	restarted bool
	// turnLost means that this has gone with the ledger.
	turnLost bool
	// stalledAt is when it was last set aside.
	stalledAt moment
	// mayCut is until when somebody has agreed to lose its queries.
	mayCut time.Duration
	// heads has the UID of each coordinator that it has had.
	heads []string
	course
	// lateRun is the pass that last switched its backend late.
	lateRun *sight
}

func (j *judge) up(p *pod) bool {
	return p.serving() && j.fastest() >= p.since.at+j.Fleet.MinReady.duration()
}

func (j *judge) broken(p *pod) bool { return !p.ready && j.fastest() >= p.since.at+repairAfter }

// wasBroken and wasUnready ask about any moment since a run began.
func (j *judge) wasBroken(s *sight, p *pod) bool { return j.broken(p) || p.mended > s.began.tick }
func wasUnready(s *sight, p *pod) bool           { return !p.ready || p.since.tick > s.began.tick }

// open returns the grant under which a pod may still be disrupted, or nil.
func (j *judge) open(p *pod) *grant {
	if !p.alive() || p.grant == nil || p.grant.eviction() && j.now >= p.grant.given.at+evictionLife {
		return nil
	}
	return p.grant
}

func (j *judge) trouble(c *cluster) {
	if c.troubled == 0 {
		c.troubled = j.now
	}
}

func (j *judge) stopsServing(p *pod) {
	if j.up(p) {
		p.slot().taken = nil
	}
	if p.serving() {
		p.slot().down = j.moment().tick
	}
	j.trouble(p.set.cluster)
}

// leaderSawAll ends the excuses that rest on what a leader may not have seen yet.
func (j *judge) leaderSawAll() {
	for _, c := range j.clusters {
		whole := j.releases.of(c).Attempt.State == "" && entryOf(j.entries.Turns, c) == nil && len(j.entries.Holds) == 0 && !c.coordinator.outside && len(j.entries.Scales) > 0
		for _, s := range c.sets {
			for ordinal := range s.slots {
				slot := &s.slots[ordinal]
				up := j.longUp(slot.pod, j.now) && !slot.pod.unadopted()
				slot.added, whole = slot.added && !up, whole && (up || !s.has(ordinal))
			}
			j.findsCopies(s)
		}
		if whole && !slices.ContainsFunc(j.replicas[:], func(r *replica) bool { return !r.fresh() || len(r.tasks) > 1 }) {
			c.troubled = 0
		}
	}
}

func (j *judge) newHolds(next entries) []holdEntry {
	return slices.DeleteFunc(slices.Clone(next.Holds), func(h holdEntry) bool { return slices.Contains(j.entries.Holds, h) })
}

// stored judges what a write adds to the ledger.
func (j *judge) stored(s *sight, next entries, releases string) {
	holds, before := j.newHolds(next), j.entries
	for _, set := range j.sets {
		if next.watches(set) {
			if set.cluster.catalog.shown = s.contents[set.index]; !before.watches(set) {
				j.firstContent(s, set)
			}
		}
		if set.deployed != nil {
			j.seat(set)
		}
	}
	if j.entries.Stalls = next.Stalls; releases != latest(j.ledgers).Releases {
		j.storedReleases(s, parse[releaseEntries](releases))
	}
	var grants []*grant
	j.eachPod(func(p *pod) {
		if i := slices.IndexFunc(holds, func(h holdEntry) bool { return h.UID == p.uid }); i >= 0 && p.alive() {
			c, attempt := p.set.cluster, j.releases.of(p.set.cluster).Attempt
			g := &grant{pod: p, cause: holds[i].Cause, sight: s, given: j.moment(), forward: attempt.goes(), release: attempt.Wanted.ID, barred: j.forbidden(c)}
			g.unasked = g.cause == "rollout" || g.cause == "repair" && !p.labelled && p.unlabelled < s.began.tick && !j.needsNewPod(s, p)
			grants = append(grants, g)
			j.trouble(p.set.cluster)
		}
		if p.denied && !next.holds(p) {
			p.grant, p.denied = nil, false
		}
	})
	for _, c := range j.clusters {
		if entryOf(next.Stalls, c) != nil && entryOf(before.Stalls, c) == nil {
			j.reached["stall"]++
			// A turn that stays out for a refused release is set aside at once.
			refused := c.ailing || len(c.barred) > 0
			c.stalledAt = j.moment()
			c.ailing = c.ailing || j.releases.of(c).Attempt.State != ""
			if !refused && (c.troubled == 0 || j.now-c.troubled < idleTimeout-j.skew()) {
				j.fail("early-stall", "cluster %s is set aside before any deadline can have passed", c)
			}
		}
	}
	for _, c := range j.clusters {
		if turn := entryOf(next.Turns, c); turn != nil && entryOf(before.Turns, c) == nil {
			j.beginsTurn(s, c, turn)
		} else if turn != nil && turn.Step == "rejoin" {
			j.givesUpTurn(s, c, entryOf(before.Turns, c))
		}
	}
	if no := j.inSomeOrder(grants); no != nil {
		j.fail(no.kind, "%s", no.text)
	}
	for _, g := range grants {
		j.reached["hold for "+g.cause]++
		g.pod.set.cluster.restarted = true
		// A slot has one hold, and only a rollout's outlasts the eviction's that takes its place.
		if slot := g.pod.slot(); g.eviction() && slot.taken != nil && slot.taken.cause != "rollout" {
			slot.taken = nil
		}
	}
	for _, sb := range next.Standbys {
		j.standbys = with(j.standbys, sb)
	}
	j.entries = next
}

// inSomeOrder gives the grants of one write, if there is an order in which each is allowed after those before it.
func (j *judge) inSomeOrder(grants []*grant) (no *fault) {
	for i, g := range grants {
		if refusal := j.allows(g); refusal != nil {
			if no == nil {
				no = refusal
			}
			continue
		}
		old := g.pod.grant
		g.pod.grant = g
		if no = j.inSomeOrder(slices.Delete(slices.Clone(grants), i, i+1)); no == nil {
			return nil
		}
		g.pod.grant = old
	}
	return no
}

// sendsDelete asks the rule again where a pass finishes a hold that another has made.
func (j *judge) sendsDelete(t *task, p *pod) {
	g := j.open(p)
	if g == nil || g.sight == t.sight || wasUnready(t.sight, p) {
		return
	}
	j.reached["hold finished by a later pass"]++
	if no := (hearing{judge: j, sight: t.sight, finishing: true}).disruption(p); no != nil {
		j.fail(no.kind, "finishing a hold: %s", no.text)
	}
	p.set.cluster.restarted = true
}

// needsNoHold reports an eviction that costs nothing: of a pod without a slot, or of one that is not Ready.
func (j *judge) needsNoHold(t *task, p *pod) bool {
	costless := !t.specs[p.set.index].has(p.ordinal) || j.wasBroken(t.sight, p)
	if no := (hearing{judge: j, sight: t.sight, eviction: true}).stillRuns(p); no != nil && j.open(p) == nil && t.specs[p.set.index].has(p.ordinal) {
		j.fail(no.kind, "%s", no.text)
	}
	if g := j.open(p); g != nil {
		return g.eviction() && costless
	}
	guarded := p.set.coordinator && t.contacts(p.set.cluster)
	return costless || !guarded && wasUnready(t.sight, p)
}

// disrupt carries out a delete or an eviction of ours.
func (j *judge) disrupt(p *pod) {
	g, c := j.open(p), p.set.cluster
	if g == nil {
		j.fail("no-hold", "%s is disrupted without a hold of its own", p)
		return
	}
	if p.set.coordinator && p.ready && c.active && c.by == daemon && c.switched.tick > g.given.tick && g.sight.contacts(c) && !j.overdue(g) && g.cause != "repair" && !g.forgotten {
		j.fail("routed", "%s goes after we have put its cluster back", p)
	}
	j.replaces(g)
	slot := p.slot()
	counts := p.set.has(p.ordinal) && !g.tolerated && !g.forgotten
	j.terminate(p)
	if g.used = j.moment(); counts {
		slot.taken = g
	}
}

func (j *judge) overdue(g *grant) bool {
	return g.eviction() && g.sight.rules.MaxWait && g.pod.refused > 0 && j.now-g.pod.refused >= maxWait-j.skew()
}

func (j *judge) beginsTurn(s *sight, c *cluster, turn *clusterEntry) {
	j.reached["turn"]++
	// Its clocks run from the decision, however long the write took.
	j.trouble(c)
	if c.turnLost && (!c.active || turn.Parked) {
		c.turnLost, c.restarted = false, true
		return // It goes on with the turn that went with the ledger.
	}
	c.turnLost = false
	c.troubled, c.turnBegan, c.restarted = min(c.troubled, s.decided), moment{tick: j.moment().tick, at: s.decided}, false
	if !c.active && c.by != somebody && turn.Step != "leave" {
		c.restarted = true
		return // It only takes over a cluster that is out already.
	}
	if turn.Restarted && (c.ailing || !c.runs(c.sound) && len(j.refusals) > 0) {
		j.reached["turn for a bad release"]++
		c.restarted = true
		return // It only leaves, which is judged at the switch.
	}
	h := hearing{judge: j, sight: s, subject: c}
	// A turn that is to finish a hold asks as that would.
	j.eachPod(func(p *pod) { h.finishing = h.finishing || p.set.cluster == c && p.grant != nil && !p.grant.eviction() })
	if h.sidecars() {
		return // A repair's turn needs no room.
	}
	// Neither of these waits for other sets in order to leave. Each pod is still judged when it goes.
	alone := turn.Cause == "eviction" && s.rules.BySet || turn.Cause == "repair"
	no := h.otherSets(c, func(other *set) bool { return other.cluster != c && !alone && !j.besides(s, other.cluster) })
	if slices.ContainsFunc(j.clusters, func(other *cluster) bool { return j.besides(s, other) && !h.stalled(other) }) {
		j.reached["turn beside another"]++
	}
	if no == nil && len(turn.Backends) > 0 && c.active && c.switched.at < s.decided-readingLife {
		no = h.spare(c)
	}
	if no != nil {
		j.fail("turn-start", "a turn begins, but %s", no.text)
	}
}

// givesUpTurn keeps a cluster out that has outwaited a long query, and has only another's verdict left to wait for.
// Back in the gateway it would get the next such query.
func (j *judge) givesUpTurn(s *sight, c *cluster, turn *clusterEntry) {
	waited := (turn.Step == "drain" || turn.Step == "restart") && turn.Cause == "rollout" && !turn.Restarted && j.now-c.turnBegan.at > idleTimeout
	quiet := j.lastStep < c.turnBegan.at && j.outageSince == 0 && len(j.releases.Refusals)+len(j.entries.Stalls) == 0 && c.troubled == c.turnBegan.at
	served := slices.ContainsFunc(j.clusters, func(other *cluster) bool { return other.active && j.works(other) })
	if waited && quiet && served && !s.delayed && slices.ContainsFunc(j.clusters, func(other *cluster) bool { return other != c && other.unproved }) {
		j.fail("turn-in-vain", "cluster %s goes back into the gateway, and throws away its wait", c)
	}
}

// switches judges a change of a backend's state, and says whose it counts as.
func (j *judge) switches(t *task, c *cluster) actor {
	if c.active {
		j.deactivates(t, c)
	}
	if t.late() {
		j.reached["late switch"]++
		c.lateRun = t.sight
		return lateDaemon
	}
	if !c.active {
		j.reached["rejoin"]++
		if c.by == somebody && c.switched.tick < c.turnBegan.tick {
			j.fail("not-ours", "backend %s is put back, which somebody else took out", c)
		}
		return daemon
	}
	h := hearing{judge: j, sight: t.sight}
	if !h.neighbourRouted() && !h.relieved(c) && !slices.ContainsFunc(j.clusters, func(peer *cluster) bool {
		return peer != c && h.routed(peer) && (h.standsIn(peer) || h.useless(c) || h.stranger(peer))
	}) {
		j.fail("last-routed", "cluster %s leaves the gateway as the last one that is routed and works", c)
	}
	return daemon
}

// stalledOn reports a pod that has been down since long before its cluster last stalled.
func (c *cluster) stalledOn(p *pod) bool {
	return !p.ready && p.since.tick < c.stalledAt.tick && p.since.at+progressDeadline/2 < c.stalledAt.at
}
