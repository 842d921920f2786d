package simulation

import (
	"slices"
	"time"
)

const (
	// aftermath lets the last steps take effect before the faults stop.
	aftermath = 45 * time.Second
	// patience is how long the daemon then has. The longest fault is over within ten minutes.
	patience = time.Hour
	// maxCopies is how many of a ConfigMap the manual asks a quota to leave room for.
	maxCopies = 3
)

// converge stops the faults, and requires that everything ends well.
func (w *world) converge() {
	w.runFor(aftermath)
	for _, each := range w.worlds {
		each.stopFaults()
	}
	w.await("not-undone", (*world).notUndone)
	if w.Fleet.Repository {
		w.mendRepository()
		w.runFor(2*syncGap + slowestSync)
	} else {
		for _, each := range w.worlds {
			each.mendReleases()
		}
	}
	w.await("stuck", (*world).unfinished)
}

// await requires that no group is long left with something.
func (w *world) await(kind string, left func(*world) string) {
	has := func(each *world) bool { return each.fault == nil && left(each) != "" }
	for end := w.now + patience; slices.ContainsFunc(w.worlds, has) && w.advance(end); {
	}
	if i := slices.IndexFunc(w.worlds, has); i >= 0 {
		w.worlds[i].fail(kind, "%s, an hour after the last fault", left(w.worlds[i]))
	}
}

// notUndone names a pod of a bad release that the daemon is to take back with nobody's help.
func (w *world) notUndone() string {
	for _, c := range w.clusters {
		bad := func(p *pod) bool {
			return p.flawed() && p.version != c.sound[p.set.index] && p.version != c.before[p.set.index] && !p.inherited() && !p.found && !p.undated
		}
		if w.Rules.Undo && !c.coordinator.outside && w.judge.canGoBack(c) && c.hasPod(bad) && !w.judge.failsEverywhere(c) {
			return "cluster " + c.name + " has a pod of a bad release"
		}
	}
	return ""
}

func (w *world) mendReleases() {
	w.tell('>', "the owners mend their bad releases")
	for _, c := range w.clusters {
		w.mend(c)
	}
	for wait := time.Minute; wait < patience; wait += 5 * time.Minute {
		w.after(wait, w.shipAgain)
	}
}

// stopFaults also does what the daemon leaves to people: it lifts pauses and impossible budgets,
// and brings back the nodes whose volumes must be kept. Nobody promotes or expedites anything.
func (w *world) stopFaults() {
	w.tell('>', "the faults stop, and people mend what is theirs to mend")
	w.faultsOver, w.traps, w.slowStarts, w.slowAnswers, w.viewLag = true, nil, 0, 0, [views]time.Duration{}
	for _, s := range w.sets {
		for i := range s.slots {
			if slot := &s.slots[i]; slot.claim != nil && !w.Fleet.Releases {
				slot.claim.nodeGone = 0
				w.place(slot.pod)
			}
			if slot := &s.slots[i]; slot.scratch != nil && slot.scratch.byHand {
				w.dropScratch(s, slot)
			}
		}
		w.edit(s, func(spec *spec) {
			spec.paused, spec.suspended, spec.after = false, false, nil
			// A cluster without workers stands in for no other.
			if s.coordinator || w.Rules.Trino {
				spec.replicas = max(spec.replicas, 1)
			}
		})
	}
	w.budgets = slices.DeleteFunc(w.budgets, func(b budget) bool { return b.minAvailable > 0 })
	w.publishBudgets()
	w.Rules.After = false
	w.startAdopting(step{})
	for wait := time.Minute; wait < 2*patience && w.Rules.Stages; wait += 5 * time.Minute {
		w.after(wait, w.approve)
	}
	for _, r := range w.replicas {
		if r.lag = [kinds]time.Duration{}; r.rules != w.Rules {
			r.load(w.Rules)
		}
	}
	if first := w.replicas[0]; first.term != nil {
		w.elect(first)
	}
	w.after(patience/2, w.mendGateway)
	w.wakeAll()
}

// shipAgain is for a refusal that taking the flaw out does not answer. What was refused stays held, so the owners
// ship a release that has none of it.
func (w *world) shipAgain() {
	if w.damaged || len(w.judge.releases.Clusters) == 0 {
		return // Nobody can see what is held.
	}
	if w.judge.looksLikeRefused() {
		return
	}
	due := slices.ContainsFunc(w.clusters, func(c *cluster) bool {
		return slices.ContainsFunc(c.condemned, func(refused release) bool { return w.outlastsItsFix(c, refused) })
	})
	for _, c := range w.clusters {
		c.condemned = nil
	}
	if !due {
		return
	}
	w.tell('>', "the owners ship a release that has nothing of what was refused")
	fresh := 100 + int(w.now/time.Minute)
	for _, c := range w.clusters {
		w.retemplate(c, func(s *set, t *template) {
			*t = c.sound[s.index].mended()
			// To take out a flaw that passed for good may be the very change that was refused.
			t.image, t.cure = fresh, fresh*rank(c.sound[s.index].flaw != "" || s.found.flaw != "")
		})
		w.editCatalog(c, content{edit: fresh})
	}
}

// outlastsItsFix reports a refused release that had no flaw, or of which its cluster has dropped more than that. It also
// reports one whose flaw is in a place where another cluster has a different change, which a revert does not free.
func (w *world) outlastsItsFix(c *cluster, refused release) bool {
	bad := refused.badChanges()
	dropped := slices.ContainsFunc(c.sets, func(s *set) bool {
		v := refused[s.index]
		return s.wanted() != version{v.mended(), content{edit: v.content.edit}}
	})
	inConfigMap := slices.ContainsFunc(bad, func(bad change) bool { return bad.content.flaw != "" })
	return len(bad) == 0 || dropped || slices.ContainsFunc(w.clusters, func(other *cluster) bool {
		unlike := other != c && other.catalog.content != other.sound[other.coordinator.index].content || other.sets[0].found.content != c.sets[0].found.content
		return inConfigMap && unlike || other != c && len(other.sound.badChanges())+len(other.inherited) > 0
	})
}

// unfinished names something that is not yet as it should be.
func (w *world) unfinished() string {
	left := w.judge.entries
	switch {
	case w.damaged:
		return "the ledger is damaged"
	case len(left.Holds) > 0:
		return "a hold has not ended"
	case len(left.Turns) > 0:
		return "a turn has not ended"
	case len(left.Stalls) > 0:
		return "a stall has not ended"
	case len(left.Notes) > 0:
		return "a note has not lapsed"
	case left.Resize.Set != "" || left.Release.Pod != "":
		return "a resize or a release has not ended"
	case w.drains > 0:
		return "a drain has not finished"
	case len(w.replicas[0].tasks)+len(w.replicas[1].tasks) > 0:
		return "a pass has not returned"
	}
	if why := w.leftOver(); why != "" {
		return why
	}
	for _, s := range w.sets {
		if why := w.unfinishedIn(s); why != "" {
			return s.name + why
		}
	}
	for _, c := range w.clusters {
		if !c.active && c.by != somebody && !w.reportedStray(c) {
			return "cluster " + c.name + " is still out of the gateway"
		}
		if w.judge.releases.of(c).Attempt.State != "" {
			return "the release of cluster " + c.name + " has no verdict"
		}
	}
	return ""
}

func (w *world) unfinishedIn(s *set) string {
	switch {
	case s.outside && s.departs:
		return ""
	case s.exists != present || s.outside || s.departs || s.spec != s.desired || s.size < s.claims:
		return " is absent, or not as its owner wants it"
	}
	for ordinal := s.start; s.has(ordinal); ordinal++ {
		if c := s.slots[ordinal].claim; c != nil && c.capacity < s.claims {
			return " has a claim that has not grown"
		}
		if p := s.slots[ordinal].pod; !p.serving() || p.template != s.template || p.content != s.wanted().content && !p.undated || p.labelled {
			return " has a pod that is down, outdated or labelled"
		}
	}
	if s.deployed != nil {
		if d := s.deployment; d.Spec.Paused || d.Status.ObservedGeneration != d.Generation || int(d.Status.UpdatedReplicas) != s.replicas {
			return " is paused, or Kubernetes does not count its pods as up to date"
		}
	}
	if len(where(w.configMaps.all(), func(c *configMap) bool { return c.set == s })) > maxCopies ||
		len(where(w.revisions.all(), func(r *revision) bool { return r.set == s && r.ours })) > maxCopies {
		return " has a copy that nothing needs"
	}
	return ""
}

// inherited reports a pod with no flaw but those that its cluster was found with.
func (p *pod) inherited() bool {
	return !slices.ContainsFunc(p.badChanges(), func(bad change) bool { return !p.set.cluster.inherited[bad] })
}
