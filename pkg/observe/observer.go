// Package observe joins the config, the API objects and what Trino and the gateway last said into one snapshot.
package observe

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/configmaps"
)

// Cache is the watched API objects, each kind of which may lag on its own. The slices that it returns are the caller's.
type Cache interface {
	configmaps.Cache
	// Version changes whenever a set or a pod does.
	Version() uint64
	// Unreadable says why something that is watched cannot be read. It is none once all is synced.
	Unreadable() model.Reason
	// Sets lists every set of the watched namespaces, in a group or not.
	Sets() []*model.SetObject
	// Pods lists the pods that are named after a set, by ascending ordinal.
	Pods(set model.Key) []*model.Pod
	// PodsOf lists the pods of a set that is not Numbered.
	PodsOf(set *model.SetObject) []*model.Pod
	// SavedOf returns what is left of a set's templates outside its own objects. Its list is not the caller's.
	SavedOf(set *model.SetObject) model.Saved
	Budgets() []*model.Budget
	Ledger(group string) model.Record
	LedgerGroups() []string
}

// API reads live.
type API interface {
	ReadLedger(ctx context.Context, group string) (model.Record, error)
	ListSets(ctx context.Context, group string) ([]*model.SetObject, error)
	// GetPod returns nil for a pod that does not exist.
	GetPod(ctx context.Context, pod model.Key) (*model.Pod, error)
	// GetConfigMap does so too.
	GetConfigMap(ctx context.Context, key model.Key) (*model.ConfigMap, error)
	// ReadSet returns a set as the objects that it controls show it now, with all of its pods.
	ReadSet(ctx context.Context, set *model.SetObject) (*model.SetObject, []*model.Pod, error)
}

// Standbys finds the pods of all standbys.
type Standbys interface {
	StandbyPods() []*model.StandbyPod
	// ReadStandbyPods reads live.
	ReadStandbyPods(ctx context.Context) ([]*model.StandbyPod, error)
}

// Options is what an Observer needs.
type Options struct {
	Cache Cache
	API   API
	// Standbys is nil where the daemon makes none.
	Standbys Standbys
	Now      func() time.Time
	// Parallel is how many live reads may run at once; with less than 2 they run in the caller's goroutine.
	Parallel int
	// Preview may stand another set in for each cached one. It is only for those who never act on a snapshot.
	Preview func(*model.SetObject) *model.SetObject
}

// Observer makes snapshots. From one to the next it remembers only the directory of a cache that has not changed.
type Observer struct {
	opts    Options
	ledgers ledger.Reader
	keeper  directoryKeeper
}

// New returns an Observer.
func New(opts Options) *Observer { return &Observer{opts: opts} }

func (o *Observer) directory() *directory {
	// A preview also changes with the config.
	if o.opts.Preview == nil {
		return o.keeper.of(o.opts.Cache, o.readDirectory)
	}
	return o.readDirectory()
}

func (o *Observer) readDirectory() *directory {
	sets := o.opts.Cache.Sets()
	if o.opts.Preview != nil {
		for i, set := range sets {
			sets[i] = o.opts.Preview(set)
		}
	}
	return newDirectory(sets, (&source{cache: o.opts.Cache}).podsOf)
}

// Groups lists the groups that have a set, or something left to finish.
func (o *Observer) Groups() []string {
	byGroup := o.directory().byGroup
	groups := slices.DeleteFunc(slices.Collect(maps.Keys(byGroup)), func(group string) bool { return group == "" })
	for _, group := range o.opts.Cache.LedgerGroups() {
		if len(byGroup[group]) > 0 {
			continue
		}
		if state, err := o.ledgers.Decode(o.opts.Cache.Ledger(group)); err != nil || state.Busy() {
			groups = append(groups, group)
		}
	}
	for _, pod := range o.standbyPods() {
		groups = append(groups, pod.Group)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// Ledgers lists those in the cache that can be read, by group. They are shared.
func (o *Observer) Ledgers() iter.Seq2[string, model.Ledger] {
	return func(yield func(string, model.Ledger) bool) {
		for _, group := range o.opts.Cache.LedgerGroups() {
			if state, err := o.ledgers.Decode(o.opts.Cache.Ledger(group)); err == nil && !yield(group, state) {
				return
			}
		}
	}
}

// Cached makes a snapshot without any API call.
func (o *Observer) Cached(cfg *config.Config, group string) *model.Snapshot {
	in := source{cache: o.opts.Cache, record: o.opts.Cache.Ledger(group), ledgers: &o.ledgers}
	in.watched, in.standbys = o.directory(), o.standbysOf(group, o.standbyPods())
	in.sets, in.own = in.watched.byGroup[group], func(set *model.SetObject) bool { return set.Group() == group }
	return in.snapshot(cfg, group, o.opts.Now())
}

// Live makes a snapshot in which the ledger, the group's sets and the given pods are read live.
func (o *Observer) Live(ctx context.Context, cached *model.Snapshot, pods []model.Key) (*model.Snapshot, error) {
	// The ledger comes first: a pod read before it could be older than a hold in it, and pass for its replacement.
	record, err := o.opts.API.ReadLedger(ctx, cached.Group)
	if err != nil {
		return nil, err
	}
	return o.live(ctx, record, cached, pods)
}

// LiveButLedger is Live with the cached ledger. Nothing may rest on it until that ledger has been swapped for another.
func (o *Observer) LiveButLedger(ctx context.Context, cached *model.Snapshot, pods []model.Key) (*model.Snapshot, error) {
	return o.live(ctx, o.opts.Cache.Ledger(cached.Group), cached, pods)
}

func (o *Observer) live(ctx context.Context, record model.Record, cached *model.Snapshot, pods []model.Key) (*model.Snapshot, error) {
	in := source{cache: o.opts.Cache, record: record, ledgers: &o.ledgers, live: map[model.Key]*model.Pod{}}
	reads := []func() error{func() (err error) {
		in.sets, err = o.opts.API.ListSets(ctx, cached.Group)
		return err
	}}
	reads = append(reads, func() (err error) {
		in.standbys, err = o.readStandbys(ctx, record, cached)
		return err
	})
	var mu sync.Mutex
	for _, key := range slices.Compact(slices.SortedFunc(slices.Values(pods), model.Key.Compare)) {
		if slot, _ := cached.Slot(key); counted(cached, key) != (model.Key{}) || slot == nil && cached.Set(key) != nil && cached.Ledger.Hold(key) == nil {
			continue
		}
		reads = append(reads, func() error {
			pod, err := o.opts.API.GetPod(ctx, key)
			mu.Lock()
			defer mu.Unlock()
			in.live[key] = pod
			return err
		})
	}
	if err := o.all(reads); err != nil {
		return nil, err
	}
	if err := o.readWhole(ctx, &in, cached, pods); err != nil {
		return nil, err
	}
	member := make(map[model.Key]bool, len(in.sets))
	for _, set := range in.sets {
		member[set.Key] = true
	}
	// A set that has gone may be being re-created, under an intent that was stored since the ledger was read.
	if slices.ContainsFunc(cached.Sets, func(set *model.Set) bool { return !member[set.Key] }) {
		if again, err := o.opts.API.ReadLedger(ctx, cached.Group); err != nil {
			return nil, err
		} else if again.ResourceVersion != record.ResourceVersion {
			return nil, model.ErrConflict
		}
	}
	in.watched = o.directory()
	in.own = func(set *model.SetObject) bool {
		return member[set.Key] && slices.ContainsFunc(in.sets, func(own *model.SetObject) bool { return own.Key == set.Key && own.Kind() == set.Kind() })
	}
	snap := in.snapshot(cached.Config, cached.Group, o.opts.Now())
	read, err := o.readChanged(ctx, snap)
	if err != nil {
		return nil, err
	}
	//guard:configmap-change-is-read-live
	if len(read) > 0 {
		in.cache = withConfigMaps{in.cache, read}
		snap = in.snapshot(cached.Config, cached.Group, o.opts.Now())
	}
	snap.Readings = cached.Readings
	return snap, nil
}

func (o *Observer) all(reads []func() error) error {
	var group errgroup.Group
	group.SetLimit(max(1, o.opts.Parallel))
	for _, read := range reads {
		if o.opts.Parallel > 1 {
			group.Go(read)
		} else if err := read(); err != nil {
			return err
		}
	}
	return group.Wait()
}
