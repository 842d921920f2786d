package history

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// judge puts each verdict on the rollout that it is about, which may have ended long ago.
func judge(rollouts []Rollout, states []model.ClusterState, refusals []model.Refusal) {
	about := func(cluster model.Key, release string, reached time.Time) *Rollout {
		for i, r := range slices.Backward(rollouts) {
			// A later eviction restarts pods onto the same release, and is not judged.
			if r.Cluster == cluster && r.Release == release && r.Restarted && !r.Started.After(stamp(reached)) {
				return &rollouts[i]
			}
		}
		return nil
	}
	for _, refusal := range refusals {
		if r := about(refusal.By, refusal.Release.ID, refusal.Since); r != nil {
			r.Result, r.Note = Bad, clip(refusal.Why, maxNote)
		}
	}
	for _, state := range states {
		switch a := state.Attempt; a.State {
		case model.StateGood:
			if r := about(state.Cluster, state.Good.ID, state.Since); r != nil && state.Basis == model.BasisPromoted {
				r.Result, r.Note = Good, "promoted"
			} else if r != nil && !r.open() && r.broughtRelease() {
				r.Result, r.Note = Good, clip(state.Findings(), maxNote)
			}
		case model.StateUndone:
			if r := about(state.Cluster, undoOf(a.Wanted.ID), a.Since); r != nil && !r.open() {
				r.Result = Undone
			}
		}
	}
}

// broughtRelease is false for pods that were restarted for another reason, and came back as they were.
func (r *Rollout) broughtRelease() bool {
	return len(r.Changed) > 0 || r.Cause == model.CauseRollout
}
