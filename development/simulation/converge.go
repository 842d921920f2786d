package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// aftermath lets the last steps take effect before the faults stop.
	aftermath = 45 * time.Second
	// patience is how long the daemon then has. The longest fault is over within ten minutes.
	patience = time.Hour
)

// converge stops the faults, and requires that everything ends well.
func (w *world) converge() {
	w.runFor(aftermath)
	for _, each := range w.worlds {
		each.stopFaults()
	}
	unfinished := func(each *world) bool { return each.unfinished() != "" }
	for end := w.now + patience; slices.ContainsFunc(w.worlds, unfinished) && w.advance(end); {
	}
	if i := slices.IndexFunc(w.worlds, unfinished); i >= 0 {
		w.worlds[i].fail("stuck", "%s, an hour after the last fault", w.worlds[i].unfinished())
	}
}

// stopFaults also does what the daemon leaves to people: it mends bad templates,
// lifts pauses and impossible budgets, and brings back the nodes whose volumes must be kept.
func (w *world) stopFaults() {
	w.tell('>', "the faults stop, and people mend what is theirs to mend")
	w.faultsOver, w.traps, w.slowStarts, w.slowAnswers, w.watching = true, nil, 0, 0, false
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
			spec.template, spec.paused, spec.after = spec.template.mended(), false, nil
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
	for wait := time.Minute; wait < patience && w.Rules.Stages; wait += 5 * time.Minute {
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
	w.after(patience/2, w.finishByHand)
	for _, wait := range []time.Duration{patience / 4, patience / 2} {
		w.after(wait-time.Minute, w.syncAgain)
		w.after(wait, w.promoteByHand)
	}
	w.wakeAll()
}

// finishByHand mends what a gateway without compare-and-swap can leave behind: it puts back a stray that was
// warned of, and deletes the held pods of a cluster that somebody put back in mid-turn and that could not leave again.
func (w *world) finishByHand() {
	for _, c := range w.clusters {
		if !c.active && w.reportedStray(c) {
			w.setActive(c, true, somebody)
		}
	}
	w.eachPod(func(p *pod) {
		if c := p.set.cluster; w.judge.open(p) != nil && c.active && c.by == somebody && c.switched.tick > c.turnBegan.tick {
			w.terminate(p)
		}
		// Only a person can tell that a release which passed for good is why the probe fails.
		if (w.unchecked || p.set.cluster.unproven) && w.Rules.Stages && p.template.failsProbe {
			w.expedite(step{Set: p.set.index, N: 1, For: seconds(patience / time.Second)})
		}
	})
}

// unfinished names something that is not yet as it should be.
func (w *world) unfinished() string {
	left := w.judge.entries
	switch {
	case w.fault != nil:
		return ""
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
	for _, s := range w.sets {
		if s.exists != present || s.outside || s.spec != s.desired || s.size < s.wanted {
			return "a set is absent, or not as its owner wants it: " + s.name
		}
		for ordinal := s.start; s.has(ordinal); ordinal++ {
			if c := s.slots[ordinal].claim; c != nil && c.capacity < s.wanted {
				return "a claim of " + s.name + " has not grown"
			}
			if p := s.slots[ordinal].pod; !p.serving() || p.template != s.template || p.content != s.cluster.configMap.content || p.labelled {
				return "a pod of " + s.name + " is down, outdated or labelled"
			}
		}
	}
	for _, c := range w.clusters {
		if !c.active && c.by != somebody && !w.reportedStray(c) {
			return fmt.Sprintf("cluster %s is still out of the gateway", c)
		}
	}
	return ""
}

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
