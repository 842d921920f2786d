package history

import (
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// judge puts each verdict on the rollout that it is about, which may have ended long ago.
func judge(rollouts []Rollout, ledger *model.Ledger) {
	about := func(cluster model.Key, release string, reached time.Time) *Rollout {
		for i, r := range slices.Backward(rollouts) {
			// A later eviction restarts pods onto the same release, and is not judged.
			if r.Cluster == cluster && r.Release == release && (r.Restarted || r.triedOnStandby()) && !r.Started.After(stamp(reached)) {
				return &rollouts[i]
			}
		}
		return nil
	}
	for _, refusal := range ledger.Refusals {
		r, state := about(refusal.By, refusal.Release.ID, refusal.Since), ledger.Cluster(refusal.By)
		switch {
		case r == nil || r.Result == Bad && r.Checks != nil:
		case state != nil && state.Latest().ID == refusal.Release.ID && state.Checks != nil:
			r.Result, r.Note, r.Checks = Bad, clip(refusal.Why+"; "+state.Summary(), maxNote), state.Checks
		default:
			r.Result, r.Note = Bad, clip(refusal.Why, maxNote)
		}
	}
	for _, state := range ledger.Clusters {
		switch r := about(state.Cluster, state.Good.ID, state.Since); {
		case r == nil || r.Undo || state.Attempt.State != model.StateGood:
		case state.Basis == model.BasisPromoted:
			r.Result, r.Note, r.Checks = Good, clip(strings.TrimSuffix("promoted; "+state.Summary(), "; "), maxNote), state.Checks
		case !r.open() && r.broughtRelease():
			r.Result, r.Note, r.Checks = Good, findings(state.CheckReport), state.Checks
		}
	}
}

// findings leaves out what the passed checks saw, rather than cut off their names.
func findings(report model.CheckReport) string {
	if whole := report.Findings(); len(whole) <= maxNote {
		return clip(whole, maxNote)
	}
	return clip(report.Summary(), maxNote)
}

// broughtRelease is false for pods that were restarted for another reason, and came back as they were.
func (r *Rollout) broughtRelease() bool {
	return len(r.Changed) > 0 || r.Cause == model.CauseRollout
}

func (r *Rollout) triedOnStandby() bool {
	return r.Step == stepStandby || slices.ContainsFunc(r.Steps, func(s Spent) bool { return s.Step == stepStandby })
}
