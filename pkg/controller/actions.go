package controller

import (
	"context"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/controller/action"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// actions lists every write of a stored plan, in the order in which they are made. Each notes its effect in the result.
func (g *Group) actions(result *Result) []action.Action {
	return slices.Concat(
		g.deletes(result),
		g.world.Ledger.Writes(result.Plan.Change, &result.Changed),
		g.volumeSteps(result),
		g.switches(result),
		g.standbyWrites(result),
	)
}

// deletes passes refusals on to the next plan, which finds them among the dry runs.
func (g *Group) deletes(result *Result) []action.Action {
	actions := g.world.Ledger.Deletes(result.Plan.Change, &result.Deleted)
	for i, plain := range actions {
		actions[i].Do = func(ctx context.Context) error {
			restart, sent := result.Plan.Restarts[i], g.storage.Now()
			err := plain.Do(ctx)
			g.dryRuns.Deleted(ctx, restart, result.Plan.Ledger.Hold(restart.Set.Pod(restart.Pod.Ordinal)), sent, err)
			return err
		}
	}
	return actions
}

// volumeSteps has one action for each set, whose steps depend on each other. The next plan finds failures in Storage.Tried.
func (g *Group) volumeSteps(result *Result) []action.Action {
	var actions []action.Action
	volumes := action.Volumes{API: g.world.Storage, Now: g.storage.Now, Tried: g.storage.Tried}
	bySet := map[*model.Set][]model.VolumeStep{}
	for _, step := range result.Plan.Volumes {
		if bySet[step.Set] = append(bySet[step.Set], step); len(bySet[step.Set]) > 1 {
			continue
		}
		actions = append(actions, action.Action{Chain: "volumes of " + step.Set.String(), Do: func(ctx context.Context) error {
			result.Written = append(result.Written, volumes.Write(ctx, result.Plan.Snapshot, bySet[step.Set])...)
			return nil
		}})
	}
	return actions
}
