package plan

import (
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/volumes"
)

// planVolumes takes the steps on claims and sets, and hands the restarts that they need to the rule.
func (p *planner) planVolumes(timers *model.Timers) {
	// A replica that froze before it read the storage must not count that time towards a claim's deletion.
	timers.Earliest = p.snap.Storage.At
	defer func() { timers.Earliest = time.Time{} }()
	decision := volumes.Decide(p.snap, p.ledger, timers)
	p.Volumes, p.resized = decision.Steps, decision.Restart
	p.Warnings = append(p.Warnings, decision.Warnings...)
	if released := p.snap.Ledger.DiskLoss.Pod; released != (model.Key{}) {
		p.fresh(released) // Its release ends only on a live read.
	}
	if set := decision.Starting; set != nil {
		// The rule learns of it from the next snapshot. Until then, leave no room for a restart that would call it off.
		for slot := range min(set.Replicas, set.MaxUnavailable+1) {
			p.fleet.Reserve(set, set.Start+slot)
		}
	}
	for _, stuck := range decision.Replace {
		j := job{set: p.sets[stuck.Set.Index], pod: stuck.Pod, cause: model.CauseRepair}
		down, _ := p.fleet.Slot(stuck.Set, stuck.Pod.Ordinal)
		// repair sees to a pod that has its hold already, or that is due for another reason.
		due := stuck.Set.Outdated(stuck.Pod) && stuck.Set.OnDelete && p.snap.Broken(stuck.Pod)
		if !due && !p.unsent(stuck.Set, stuck.Pod.Ordinal) && stuck.Set.Observed() && p.askRepair(j).None() {
			j.set.Reason = p.restart(j, down.Excused)
		}
	}
	for _, s := range p.sets {
		// A rollout's own reason says more than that a resize waits for it.
		if reason := decision.Reasons[s.Key]; s.Recreating || !s.rolls() && len(s.Requested) == 0 {
			s.Reason = s.Reason.Or(reason)
		}
	}
}
