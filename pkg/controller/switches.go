package controller

import (
	"context"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller/action"
	"github.com/trino-rollout/trino-rollout/pkg/gateway"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// lateTries is how often a call that mends a late deactivation is made: no later pass knows of it.
const lateTries = 3

// switchingServers adds the one write to what is observed of the servers.
type switchingServers struct{ *observe.Servers }

func (s switchingServers) Switch(ctx context.Context, cfg *config.Gateway, change model.Switch) error {
	err := gateway.Switch(ctx, cfg, change)
	s.Switched(change, err)
	return err
}

// switchWithoutLedger carries out a plan that has only switches, since the ledger or a cache cannot be read. The backup is then
// the only record of them.
func (g *Group) switchWithoutLedger(ctx context.Context, result *Result, decide func(*model.Snapshot) model.Change) error {
	live, err := g.world.Observer.Live(ctx, result.Plan.Snapshot, nil)
	// Once all can be read again, the next pass goes by the ledger.
	if err != nil || live.Unknown.None() {
		return err
	}
	decide(live)
	//guard:backup-before-the-switch
	if !g.backup.Keep(ctx, result.Plan.OffBackends, &live.Ledger) {
		result.Plan.Switches = slices.DeleteFunc(result.Plan.Switches, func(change model.Switch) bool { return !change.Active })
	}
	result.Acted = len(result.Plan.Switches) > 0
	_, err = action.Run(ctx, g.switches(result))
	return err
}

// switches leaves failures to the next plan, which finds them in the readings.
func (g *Group) switches(result *Result) []action.Action {
	p := result.Plan
	actions := make([]action.Action, len(p.Switches))
	for i, change := range p.Switches {
		actions[i] = action.Action{Chain: "backend " + change.Backend, Remembered: true, Do: func(ctx context.Context) error {
			limited, cancel, err := g.share.limit(ctx, p.Snapshot, change)
			if err != nil {
				return err
			}
			defer cancel()
			err = g.servers.Switch(limited, p.Snapshot.Rules.Trino.Gateway, change)
			if g.backup.Switched(ctx, change, err); err == nil {
				result.Switched = append(result.Switched, change)
			}
			// A deactivation that has failed may have taken effect all the same.
			//guard:undo-late-deactivation
			if !change.Active && p.Snapshot.Unknown.None() && !g.leftToTurn(ctx, p.Snapshot, change) {
				g.undo(ctx, p, change)
			}
			return err
		}}
	}
	return actions
}

// undo puts a backend back. A gateway has no compare-and-swap, so a replica that was frozen can only notice afterwards.
func (g *Group) undo(ctx context.Context, p *plan.Plan, change model.Switch) {
	settings := p.Snapshot.Rules.Trino.Gateway
	change.Active = true
	reason := model.Because(model.CodeLateSwitch, "backend %q was deactivated after the turn of cluster %s had moved on, and is put back", change.Backend, change.Cluster.Name)
	err := g.servers.Switch(ctx, settings, change)
	for try := 1; err != nil && try < lateTries; try++ {
		err = g.servers.Switch(ctx, settings, change)
	}
	if err != nil {
		reason = reason.With("that failed: %v", err)
	}
	p.Warnings = append(p.Warnings, model.Warning{Reason: reason})
}

// leftToTurn reports whether a turn will put back a backend that was just deactivated. A later turn than the one
// that asked would take it for somebody else's doing, and is told otherwise.
func (g *Group) leftToTurn(ctx context.Context, snap *model.Snapshot, change model.Switch) bool {
	wanted := false
	claim := func(live *model.Snapshot) model.Change {
		next := live.Ledger.Clone()
		turn := next.Turn(change.Cluster)
		wanted = turn != nil && turn.Step != model.StepRejoin && turn.Step != model.StepRouted && slices.Contains(turn.Backends, change.Backend)
		if wanted && !slices.Contains(turn.Ours, change.Backend) {
			turn.Ours = append(slices.Clone(turn.Ours), change.Backend)
		}
		return model.Change{Ledger: next}
	}
	for range lateTries {
		if outcome, _ := g.world.Ledger.Commit(ctx, snap, nil, claim); outcome.Stored {
			return wanted
		}
	}
	// In doubt it stays out: its cluster may be restarting.
	return true
}
