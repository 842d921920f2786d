package controller

import (
	"context"
	"errors"
	"maps"

	"github.com/trino-rollout/trino-rollout/pkg/controller/action"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// StandbyAPI writes the pods of standbys.
type StandbyAPI interface {
	// Write reports false, and no error, if the objects have changed since the write was decided. A handover calls quiet
	// once it has read all that it needs. The error is model.ErrRefused where trying again would not help.
	Write(ctx context.Context, write model.StandbyWrite, quiet func(context.Context) bool) (bool, error)
}

// standbyWrites has a chain for each standby. The next plan finds how they went in Readings.StandbyTries.
func (g *Group) standbyWrites(result *Result) []action.Action {
	p := result.Plan
	g.tries = maps.Clone(g.tries)
	maps.DeleteFunc(g.tries, func(id string, _ model.StepTry) bool { return p.Ledger.Standby(id) == nil })
	actions := make([]action.Action, len(p.Standbys))
	for i, write := range p.Standbys {
		actions[i] = action.Action{Chain: "standby " + write.Standby.ID, Remembered: true, Do: func(ctx context.Context) error {
			done, err := g.writeStandby(ctx, p.Snapshot, write)
			try := model.StepTry{At: g.storage.Now(), Refused: errors.Is(err, model.ErrRefused)}
			if err != nil {
				try.Err = err.Error()
			}
			if g.tries = model.With(g.tries, write.Standby.ID, try); done {
				result.Standbys = append(result.Standbys, write)
			}
			if done && write.Action == model.StandbyHandOver {
				result.Deleted = append(result.Deleted, write.Replaces)
			}
			return err
		}}
	}
	return actions
}

func (g *Group) writeStandby(ctx context.Context, snap *model.Snapshot, write model.StandbyWrite) (bool, error) {
	if write.Action == model.StandbySwitch {
		err := g.servers.Switch(ctx, snap.Rules.Trino.Gateway, write.Switch)
		return err == nil, err
	}
	return g.world.Standbys.Write(ctx, write, func(ctx context.Context) bool { return write.Look.Topic == "" || g.servers.AwaitLull(ctx, write.Look) })
}
