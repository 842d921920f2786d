// Package volumes decides which claims to grow or give up, and when to re-create a set around its pods.
package volumes

import (
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// The pause before the same step is tried again: after it had no effect, after it failed, and after a no.
const (
	repeatAfter  = time.Second
	retryAfter   = 5 * time.Second
	refusedAfter = 2 * time.Minute
)

// Decision is what to do about a group's volumes now.
type Decision struct {
	Steps []model.VolumeStep
	// Restart lists, by set, the ordinals whose pods must restart for their volumes to grow, highest first.
	Restart map[model.Key][]int
	// Replace lists the pods that are down, and need a new pod to get their claim or its new size.
	Replace []Stuck
	// Starting is the set whose re-creation this decision begins.
	Starting *model.Set
	// Reasons says, by set, what it waits for.
	Reasons  map[model.Key]model.Reason
	Warnings []model.Warning
}

type planner struct {
	Decision
	snap   *model.Snapshot
	ledger *model.Ledger
	timers timer.Set
	// acts is false where the snapshot is live and its storage is not. A plan from the caches is never carried out,
	// so it may assume what the live read will show.
	acts bool
}

// Decide plans a group's volumes. It changes the ledger's Resize and Release, which must be stored before any step.
func Decide(snap *model.Snapshot, ledger *model.Ledger, timers *model.Timers) Decision {
	p := &planner{snap: snap, ledger: ledger, timers: timer.On(timers), acts: snap.Fresh == nil || snap.Storage.Fresh}
	p.Reasons = map[model.Key]model.Reason{}
	needs := Needed(snap)
	p.checkSizes()
	p.resize(needs.Sets)
	p.endRelease()
	for _, pod := range needs.Pods {
		p.unstick(pod)
	}
	if !p.acts {
		ledger.Resize, ledger.DiskLoss = snap.Ledger.Resize, snap.Ledger.DiskLoss
		// Restart stays, since a turn begins and goes on for it. The restart itself waits for a fresh read.
		p.Steps, p.Replace, p.Starting = nil, nil, nil
	}
	return p.Decision
}

func (p *planner) wait(set *model.Set, reason model.Reason) {
	p.Reasons[set.Key] = p.Reasons[set.Key].Or(reason)
}

func (p *planner) warn(set *model.Set, reason model.Reason) {
	p.Warnings = append(p.Warnings, model.Warning{Set: set, Reason: reason})
}

func (p *planner) unknown(set *model.Set, problem string) {
	p.warn(set, model.Because(model.CodeStorageUnknown, "the volumes of %s are left as they are: %s", set.Name, problem))
}

// due reports whether a step may be tried now, and whether it failed the last time, of which it warns.
func (p *planner) due(step model.VolumeStep, code model.Code) (due, failed bool) {
	last, tried := p.snap.Storage.Tried[step.ID()]
	if !tried {
		return true, false
	}
	pause := repeatAfter
	if last.Err != "" {
		// An absent set replaces no pod, so its creation is never put off for long.
		if pause = retryAfter; !last.Refused {
			code = model.CodeStorageUnknown
		} else if step.Action != model.VolumeCreate {
			pause = refusedAfter
		}
		// The server's own words may count things, and so change.
		p.warn(step.Set, model.Because(code, "cannot %s", step).With("%s", last.Err))
	}
	return p.timers.Reached(last.At.Add(pause)), last.Err != ""
}

// try adds a step if it is due, and reports whether it failed the last time.
func (p *planner) try(step model.VolumeStep, code model.Code) (failed bool) {
	due, failed := p.due(step, code)
	if due {
		p.Steps = append(p.Steps, step)
	}
	return failed
}
