package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// This file has all that the judge excuses. Each allowance is for something that Kubernetes, Trino or the gateway does
// not tell, or does not let a client do. The daemon's own disruptions always count, from the moment their hold is stored.

// A watch lags, and an answer ages on its way.

// How old a live read may be, and an answer from Trino or the gateway, the leader's word that a coordinator may be
// evicted, and a probe.
const (
	readLife    = 10 * time.Second
	readingLife = 20 * time.Second
	clearedLife = 15 * time.Second
	probeLife   = time.Minute + readingLife
)

// shows reports whether the reads could have shown a slot that is down. A StatefulSet's status is only a count, so another
// pod that has turned Ready hides the loss. A Deployment's comes by way of two controllers, and is not counted on.
func (s *sight) shows(set *set, slot *slot) bool {
	unready := slot.pod == nil || !slot.pod.ready
	return slot.down <= cmp.Or(s.read[slot], s.pods) || unready && slot.unready <= s.counted[set.index] && set.gained <= s.pods
}

// sawUp reports a pod that the reads must have shown to be up.
func (s *sight) sawUp(p *pod) bool {
	return p.serving() && s.specs[p.set.index].has(p.ordinal) && max(p.since.tick, p.set.owned) <= s.pods && p.since.tick < s.began.tick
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

// useless reports a cluster that could run no query, and so costs nothing by leaving.
func (h hearing) useless(c *cluster) bool {
	return c.unfit > 0 && c.unfit >= h.decided-probeLife
}

// stranded reports a cluster whose queries could only wait, since it had no active worker.
func (h hearing) stranded(c *cluster) bool {
	return c.unstaffed > 0 && c.unstaffed >= h.decided-readingLife
}

// answered reports that Trino could be asked throughout the time in which a reading counts. An unready coordinator
// that does not answer is taken to have no queries.
func (h hearing) answered() bool { return h.trinoDown == 0 || h.trinoDown < h.decided-probeLife }

// seemsUnusable reports a cluster that could run no query, or was losing workers, at a moment that the reads may still show.
func (h hearing) seemsUnusable(c *cluster) bool {
	return h.useless(c) || c.hasPod(func(p *pod) bool {
		return !h.sawUp(p) && !p.serving() || h.wasBroken(h.sight, p) || p.mended > h.pods || !p.set.coordinator && h.seemsUncounted(p)
	})
}

func (h hearing) seemsUncounted(p *pod) bool {
	head := p.set.cluster.coordinator.slots[0].pod
	return p.inactiveUntil > 0 && p.inactiveUntil >= h.decided-probeLife || head == nil || head.image != p.image
}

// canSwitch reports that nothing outside the daemon's logic keeps it from ending an outage: it leads alone, is not held
// up, sees the present, and gets answers.
func (j *judge) canSwitch() bool {
	leaders := where(j.replicas[:], func(r *replica) bool { return r.term != nil })
	if len(leaders) != 1 || j.now < max(j.gatewayDown, j.gatewayRefuses, j.trinoDown, j.slowAnswers) || j.now == j.trapped {
		return false
	}
	r := leaders[0]
	return r.present() && r.fresh() && !r.term.running && r.rules.Trino && j.now >= r.term.rests
}

// seemsToWork goes by the gateway's health check for a cluster outside the group. That runs no query, and is all that it tells.
func (j *judge) seemsToWork(c *cluster) bool {
	return j.works(c) || (!slices.Contains(j.clusters, c) || c.coordinator.outside) && c.head() != nil
}

// A webhook that fails closed would stop every pod while the daemon is down, so the pin fails open.

// knowsPin reports a replica that can tell what a set's new pod should get: from the ledger, or else from its other pods.
func (j *judge) knowsPin(r *replica, s *set) bool {
	if j.releases.of(s.cluster).Cluster != "" && !j.damaged {
		return true
	}
	return r.fresh() && slices.ContainsFunc(s.pods(), (*pod).alive) && !slices.ContainsFunc(s.pods(), func(p *pod) bool { return !s.given(p.version) })
}

// answersLate hears which replica answers for a new pod. One whose caches lag may take it for a pod of the last release,
// which is safe, and costs one more restart.
func (j *judge) answersLate(r *replica, s *set) {
	if !r.fresh() && j.keepsConfigMaps() {
		s.aim = nil
	}
}

// couldChoose says which parts of a new pod were the daemon's to choose. A Deployment's template is by its ReplicaSet,
// and the rest needs the webhook. All need their copies, and the ledger or the right to read those.
func (j *judge) couldChoose(p *pod, pinned bool) (template, content bool) {
	kept := !p.set.copyLost
	// The pods of a set that is leaving must mount the original, since they outlive its copies.
	early := p.set.departs && p.undated
	blind := j.now < p.set.cluster.catalog.unreadable && (j.damaged || !j.entries.watches(p.set))
	return kept && (pinned || p.set.deployed != nil), kept && pinned && j.keepsConfigMaps() && p.set.watched && !early && !blind
}

// canGoBack reports a cluster whose pods can be given their good release again.
func (j *judge) canGoBack(c *cluster) bool {
	return !slices.ContainsFunc(c.sets, func(s *set) bool {
		return j.Fleet.NoWebhook && s.deployed == nil || j.Rules.ConfigMaps && !j.keepsConfigMaps() || s.copyLost
	})
}

// midway reports a cluster that is out of order or out of service with pods that can only go forward.
func (h hearing) midway(c *cluster) bool {
	turn := entryOf(h.entries.Turns, c)
	return (h.seemsUnusable(c) || turn != nil && turn.Restarted) && !c.runs(c.sound) && (!h.canGoBack(c) || h.missedLately())
}

// parks hears that a set is scaled to zero. Kubernetes then gives a Deployment's next pods to its newest ReplicaSet,
// which may be the spare with the good template.
func (j *judge) parks(s *set) {
	if s.deployed != nil {
		s.aim = nil
	}
}

// missedLately reports that a pod has missed the webhook, after which the daemon cannot count on it for a while.
func (j *judge) missedLately() bool {
	return j.lastUnpinned > 0 && j.now < j.lastUnpinned+2*progressDeadline
}

// losesCopies hears that somebody has deleted a set's copies. What the original no longer holds is then gone for good.
func (j *judge) losesCopies(s *set) { s.copyLost = true }

// findsCopies ends that, once a set at rest has the copies of what it runs.
func (j *judge) findsCopies(s *set) {
	if !s.copyLost || j.releases.of(s.cluster).Attempt.State != "" {
		return
	}
	sound := s.cluster.sound[s.index]
	content := slices.ContainsFunc(j.configMaps.all(), func(c *configMap) bool { return c.set == s && contentOf(c) == sound.content })
	template := slices.ContainsFunc(j.revisions.all(), func(r *revision) bool {
		return r.set == s && r.ours && r.converted.Template.Hash == j.manifestOf(s, sound.template).converted.Hash
	})
	s.copyLost = !template || !content && j.keepsConfigMaps()
}

// dropsLate is for a delete that was held up. It has a precondition on the copy, and can have none on its being unwanted.
func (j *judge) dropsLate(by *sight, s *set) { s.copyLost = s.copyLost || by.delayed }

// A pod does not say which content of a ConfigMap it has read.

// undated reports a pod that reads the original at a moment which the API's times cannot place: within the second of an
// edit, or before a watch has brought that edit, since a watch may skip versions and a ConfigMap keeps no past times.
func (w *world) undated(p *pod) bool {
	c := p.set.cluster
	if p.mounts != c.name || c.catalog.edited.tick == 0 {
		return false
	}
	return stamp(w.now).Equal(stamp(c.catalog.edited.at)) || !w.judge.seenEdit(c)
}

// seenEdit reports that a leader has made a pass since its cache got a cluster's last edit.
func (j *judge) seenEdit(c *cluster) bool { return c.catalog.seen >= c.catalog.edited.tick }

// undate is for the pods that read an original which is about to change, or to be seen anew: those of this very second,
// or all if the daemon does not see it happen.
func (j *judge) undate(c *cluster, unseen bool) {
	for _, s := range c.sets {
		for _, p := range s.pods() {
			p.undated = p.undated || p.mounts == c.name && (unseen || stamp(p.created).Add(p.waited).Equal(stamp(j.now)))
		}
	}
}

// Kubernetes calls a pod unready whose sidecar fails, while Trino works on.

// sidecars reports that some pod may lately have looked down, and been at work. The daemon may go by either.
func (h hearing) sidecars() bool {
	return slices.ContainsFunc(h.clusters, func(c *cluster) bool { return c.sidecarUntil > 0 && c.sidecarUntil >= h.decided-10*time.Minute })
}

// Nothing says why a pod does not turn Ready, or a probe fails.

// looksBad reports a release whose pod has had a node and its ConfigMaps for progressDeadline, and has never been of use.
// That is just what a bad release does. Its owner then ships another.
func (j *judge) looksBad(s *sight, c *cluster) bool {
	seemsFlawed := func(p *pod) bool {
		useless := wasUnready(s, p) && !p.unschedulable && !p.unmounted || p.inactiveUntil > s.decided-readingLife
		return useless && s.decided-p.created >= progressDeadline-j.skew() || p.undated && p.flawed()
	}
	return c.hasPod(seemsFlawed) || slices.ContainsFunc(j.spares, func(p *pod) bool { return p.set.cluster == c && !p.seenReady && seemsFlawed(p) })
}

// failsEverywhere reports a probe that fails on a cluster and on a routed peer with none that passes. An outage of what
// they all query looks the same.
func (j *judge) failsEverywhere(c *cluster) bool {
	routed := where(j.allClusters(), func(peer *cluster) bool { return peer != c && peer.active })
	return c.hasPod(func(p *pod) bool { return p.has(failsProbe) }) && len(routed) > 0 && !slices.ContainsFunc(routed, j.works)
}

// Anybody with the right can delete the ledger, and a pod does not say whether it was checked.

// firstSight takes what a set runs for good, as the daemon must when it has no record of it.
func (j *judge) firstSight(by *sight, s *set) {
	found := by.release(s.cluster)[s.index]
	pods := where(s.pods(), (*pod).alive)
	slices.SortStableFunc(pods, func(a, b *pod) int { return cmp.Compare(b.created, a.created) })
	for _, p := range pods {
		p.found = true
		if s.give(p.version); p.template != by.specs[s.index].template {
			found.template = p.template
		}
	}
	s.found.template, s.templates = found.template, with(s.templates, found.template)
	s.inherits(version{template: found.template}, s.recorded)
	s.recorded = true
}

// firstContent does the same for its ConfigMap, which its pods are taken to have read as it is. What a lagging cache
// shows of it can no longer be copied.
func (j *judge) firstContent(by *sight, s *set) {
	s.found.content = by.contents[s.index]
	s.contents = with(s.contents, s.found.content)
	s.copyLost = s.copyLost || s.found.content != s.cluster.catalog.content && !s.watched
	s.inherits(version{content: s.found.content}, s.watched)
	if s.watched = true; j.now > 0 {
		j.undate(s.cluster, true)
	}
}

// inherits excuses the flaws that a set is found with. What a ledger has once kept from it is on record elsewhere too.
func (s *set) inherits(found version, known bool) {
	for _, bad := range found.badChanges() {
		if c := s.cluster; !known || !c.barred[bad] {
			c.inherited[bad] = true
			delete(c.barred, bad)
		}
	}
}

// scalesUnseen hears of scaling. Whoever has no record of a set may never have seen it smaller, and takes a new slot for down.
func (j *judge) scalesUnseen(s *set) {
	if _, sized := j.entries.Scales[namespace+"/"+s.name]; !sized {
		j.trouble(s.cluster)
	}
}

// losesLedger forgets the holds, whose deletes may still arrive, and the soaks. A set that was being re-created is left
// to its owner's next sync.
func (j *judge) losesLedger(onlyDamaged bool) {
	for _, s := range j.sets {
		s.aim = nil
	}
	if onlyDamaged {
		return
	}
	for _, c := range j.clusters {
		j.trouble(c)
		c.turnLost = c.turnLost || entryOf(j.entries.Turns, c) != nil
	}
	for _, s := range where(j.sets, j.entries.resizes) {
		j.after(5*time.Minute, func() {
			if s.exists == absent && j.entries.Resize.Set == "" {
				j.create(s, s.desired, s.size)
			}
		})
	}
	j.entries, j.releases = entries{}, releaseEntries{}
	for _, s := range j.sets {
		for i := range s.slots {
			if s.slots[i].taken = nil; s.slots[i].pod != nil && s.slots[i].pod.grant != nil {
				s.slots[i].pod.grant.forgotten = true
			}
		}
		for _, p := range s.pods() {
			p.deniedTo = nil
		}
		if last := latest(s.cluster.passages); last != nil {
			last.landed, last.lost = 0, true
		}
	}
}

// A set does not say which commit it is from.

// mayMistakeFix reports that a cluster has passed over a commit. A fix with a checksum of its own then looks just like
// the refused release, and stays held until the next.
func (j *judge) mayMistakeFix() bool { return j.skipped }

// looksLikeRefused reports a time at which a change to a refused field is taken for the same commit. Owners wait that out.
func (j *judge) looksLikeRefused() bool { return j.lastRefusal > 0 && j.now < j.lastRefusal+syncSkew }

// Clocks differ.

// maxSkew is how far the replicas' clocks are apart at most. They do not jump.
const maxSkew = 20 * time.Second

func (j *judge) skew() time.Duration { return j.Fleet.Skew.duration().Abs() }

// fastest is the time by the clock that is furthest ahead. minReadySeconds and repairAfter may be judged by it.
func (j *judge) fastest() time.Duration { return j.now + max(0, j.Fleet.Skew.duration()) }

// longUp reports a pod that was up at some time by the slowest clock too, even with its timestamp cut to seconds.
func (j *judge) longUp(p *pod, at time.Duration) bool {
	return p.serving() && (j.Fleet.MinReady == 0 || at-j.skew() > p.since.at+j.Fleet.MinReady.duration()+time.Second)
}

// A request that was held up may arrive at any later time. A pod's delete is fenced by its UID, but not by its hold.

// setAside reports a pod of a stalled cluster whose delete was lost. That may still come, or never, so it cannot hold up
// the restart of another cluster that can run no query.
func (h hearing) setAside(held *pod) bool {
	g := h.open(held)
	return g != nil && !g.eviction() && h.subject != nil && h.subject != held.set.cluster && h.useless(h.subject) && h.stalled(held.set.cluster)
}

// lateForClaim reports a claim's delete that arrives after its release was called off.
func (j *judge) lateForClaim(t *task, slot *slot) bool {
	return t.delayed && (slot.pod == nil || j.entries.Release.Pod != namespace+"/"+slot.pod.name)
}

// A gateway has no compare-and-swap, so nothing can fence a switch that was held up.

// late reports such a switch, which counts as from outside. A late deactivation must be undone, or be warned of.
func (t *task) late() bool { return t.delayed }

// reportedStray accepts the one case that nothing can mend: a late deactivation whose sender then failed
// to undo it. It looks like somebody else's, so the leader must leave it, and warn.
func (w *world) reportedStray(c *cluster) bool {
	if c.by != lateDaemon || !c.lateRun.failed {
		return false
	}
	return slices.ContainsFunc(w.replicas[:], func(r *replica) bool {
		return r.term != nil && r.term.plan != nil && slices.ContainsFunc(r.term.plan.Warnings, func(warning model.Warning) bool {
			return warning.Code == model.CodeBackendInactive && warning.Set.Cluster.Name == c.name
		})
	})
}

// mendGateway puts back such a backend.
func (w *world) mendGateway() {
	for _, c := range w.clusters {
		if !c.active && w.reportedStray(c) {
			w.setActive(c, true, somebody)
		}
	}
}

// A standby needs room, and can lose a pod at any moment.

// lostLately reports a standby that has lost a pod, which the reads may not show yet.
func (h hearing) lostLately(id string) bool {
	at, lost := h.spareLost[id]
	return lost && at >= h.decided-probeLife
}

// withoutStandby reports a cluster whose standby may have had no node, or nothing that works to be compared with.
func (h hearing) withoutStandby(c *cluster) bool {
	arrived := c.arrivals[h.release(c)]
	return h.Fleet.NoWebhook || max(h.noRoom, h.trinoDown, c.unfit) > max(0, arrived-probeLife) || h.seemsUnusable(c)
}

// freshFor reports a run whose caches show the present.
func (j *judge) freshFor(t *task) bool { return t.replica.fresh() }

// A worker's version is known from its coordinator's last answer.

// turnedAway reports a worker that a coordinator of another image has lately given no work.
func (h hearing) turnedAway(p *pod) bool {
	return p.outversioned > 0 && p.outversioned >= h.decided-probeLife
}
