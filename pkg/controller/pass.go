// Package controller runs one synchronous pass for a group (observe, plan, act), and the loop that calls it.
package controller

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller/action"
	"github.com/trino-rollout/trino-rollout/pkg/kube/dryrun"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/ledger/backup"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// Servers is a group's coordinators and gateway. Only Switch and AwaitLull wait for them.
type Servers interface {
	Readings(cfg *config.Config) model.Readings
	Ask(ctx context.Context, cfg *config.Trino, questions []model.Question) (next time.Time)
	Switch(ctx context.Context, cfg *config.Gateway, change model.Switch) error
	AwaitLull(ctx context.Context, q model.Question) bool
}

// World is all that a pass reaches, apart from a group's Servers.
type World struct {
	Config   func() *config.Config
	Observer *observe.Observer
	Ledger   *ledger.Ledger
	// Storage is asked only about the sets that need it. With none, volumes are left alone.
	Storage observe.StorageAPI
	// Standbys is needed where the Observer has them.
	Standbys StandbyAPI
	DryRun   bool
	// Sharing may be nil, where nobody else uses the gateway.
	Sharing *Sharing
	// Backup keeps what must outlive the ledger, and TryDelete sends a dry run. Either may be nil.
	Backup    backup.Store
	TryDelete dryrun.Try
}

// Group runs the passes of one rollout group, one at a time. All that it remembers is timers, and what it last read of storage.
type Group struct {
	name    string
	world   World
	servers Servers
	storage *observe.Storage
	share   *share
	seen    model.Seen
	backup  *backup.Keeper
	dryRuns *dryrun.Asker
	tries   map[string]model.StepTry
	past    lingering
	lag     lag
	// fruitless counts the passes, from fruitlessSince on, that read live and changed only the ledger, if that.
	fruitless      int
	fruitlessSince time.Time
}

// NewGroup returns a Group that has seen nothing yet.
func NewGroup(name string, world World, servers Servers) *Group {
	storage := world.Observer.NewStorage(world.Storage)
	return &Group{
		name: name, world: world, servers: servers, share: newShare(name, world), storage: storage,
		backup: backup.New(world.Backup, name, storage.Now), dryRuns: dryrun.New(world.TryDelete, storage.Now), past: lingering{},
	}
}

// Result is what a pass saw and did.
type Result struct {
	Plan *plan.Plan
	// Acted means that the plan was carried out, so its reasons are out of date and another pass follows at once.
	Acted bool
	// Rest means that passes follow each other to no effect, as when a cache lags or two replicas lead. The next must wait.
	Rest    bool
	DryRun  bool
	Deleted []model.Restart
	// Written lists the volume steps that were carried out.
	Written []model.VolumeStep
	// Changed lists the writes to the objects of sets that took effect.
	Changed []model.SetWrite
	// Standbys lists the writes for standbys that took effect.
	Standbys []model.StandbyWrite
	// Switched lists the switches that the gateway has made.
	Switched []model.Switch
	Err      error
	// Wake is when the next pass is due, short of any change; zero for none.
	Wake time.Time
}

// Pass observes, plans and acts, once.
func (g *Group) Pass(ctx context.Context) Result {
	cfg := g.world.Config()
	// A plan that the live read overrules must leave no trace in the timers.
	result, seen := Result{DryRun: g.world.DryRun}, g.seen
	decide := func(snap *model.Snapshot) model.Change {
		snap.Readings = g.servers.Readings(cfg)
		g.share.fill(ctx, snap)
		snap.Readings.Groups = g.earlierGroups(snap)
		snap.Readings.Verdicts = func() map[string]model.Verdicts { return g.otherVerdicts(cfg) }
		g.backup.Fill(ctx, snap)
		snap.Readings.DryRuns, snap.Readings.StandbyTries = g.dryRuns.Answers(), g.tries
		if snap.Fresh != nil && touchesVolumes(result.Plan) {
			snap.Storage = g.storage.Fresh(ctx, snap, result.Plan.Volumes)
		} else {
			snap.Storage = g.storage.Recent(ctx, snap)
		}
		result.Plan = plan.Next(snap, seen)
		g.seen = result.Plan.Seen
		return result.Plan.Change
	}
	cached := g.world.Observer.Cached(cfg, g.name)
	change := decide(cached)
	live := (ledger.Pending(cached, change) || cached.Unknown.None() && g.lag.lasts(cached)) && !g.world.DryRun
	switch {
	case !live:
		g.backup.Keep(ctx, result.Plan.OffBackends, &result.Plan.Ledger)
	case !cached.Unknown.None():
		result.Err = g.switchWithoutLedger(ctx, &result, decide)
	default:
		change.Confirm = slices.Concat(change.Confirm, g.lag.keys())
		if _, result.Err = g.world.Ledger.Store(ctx, cached, change, decide); result.Err == nil {
			g.lag = lagOf(cached, result.Plan.Snapshot)
			result.Acted = ledger.Pending(result.Plan.Snapshot, result.Plan.Change)
			g.backup.Keep(ctx, result.Plan.OffBackends, &result.Plan.Ledger)
			_, result.Err = action.Run(ctx, g.actions(&result))
		}
	}
	result.Rest = live && g.spins(&result)
	g.past.addTo(result.Plan)
	result.Wake = result.Plan.Wake
	for _, next := range []time.Time{g.servers.Ask(ctx, cached.Rules.Trino, result.Plan.Questions), g.storage.Due(), g.dryRuns.Ask(ctx, result.Plan.DryRuns), g.share.keep(ctx, cached, result.Plan.Lock)} {
		if !next.IsZero() && (result.Wake.IsZero() || next.Before(result.Wake)) {
			result.Wake = next
		}
	}
	return result
}

// maxFruitless is more passes than a second's bookkeeping takes.
const maxFruitless, maxOverruled = 14, 10

func (g *Group) spins(result *Result) bool {
	now := g.storage.Now()
	if len(result.Deleted)+len(result.Written)+len(result.Changed)+len(result.Switched)+len(result.Standbys) > 0 {
		g.fruitless = 0
		return false
	}
	if g.fruitless == 0 || now.Sub(g.fruitlessSince) >= time.Second {
		g.fruitless, g.fruitlessSince = 0, now
	}
	// A pass that the live read has overruled sets off several more, which ask their questions again.
	g.fruitless++
	return g.fruitless >= maxFruitless || !result.Acted && result.Err == nil && g.fruitless >= maxOverruled
}

// touchesVolumes reports a plan that rests on storage, which must then be read again before it is carried out.
func touchesVolumes(p *plan.Plan) bool {
	before, after := p.Snapshot.Ledger, p.Ledger
	restarts := slices.ContainsFunc(p.Restarts, func(r model.Restart) bool {
		_, stuck := p.Snapshot.Storage.Pods[r.Key()]
		_, grows := p.Snapshot.Storage.Sets[r.Set.Key]
		return stuck || grows && r.Cause != model.CauseRollout
	})
	return restarts || len(p.Volumes) > 0 || !reflect.DeepEqual(before.Resize, after.Resize) || !reflect.DeepEqual(before.DiskLoss, after.DiskLoss)
}
