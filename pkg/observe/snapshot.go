package observe

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/configmaps"
)

// The largest group: what fits a ledger, and a pass that stays quick.
const (
	maxSets  = 1000
	maxSlots = 50_000
)

// source is the objects that one snapshot is made from.
type source struct {
	cache   Cache
	record  model.Record
	ledgers *ledger.Reader
	// sets are in the group. watched has every cached set, and own tells those that sets stands for from the rest.
	sets    []*model.SetObject
	watched *directory
	own     func(*model.SetObject) bool
	// live has the pods that were read live, with nil for one that does not exist.
	live map[model.Key]*model.Pod
	// whole has the pods of the sets that were read live as a whole.
	whole    map[*model.SetObject][]*model.Pod
	standbys model.Standbys
}

func (in *source) snapshot(cfg *config.Config, group string, now time.Time) *model.Snapshot {
	snap := &model.Snapshot{
		Now: now, Group: group, Config: cfg, Rules: cfg.Group(group),
		Unknown: in.cache.Unreadable(), LedgerVersion: in.record.ResourceVersion, Standbys: in.standbys,
	}
	var err error
	if snap.Ledger, err = in.ledgers.Decode(in.record); err != nil {
		snap.Unknown = model.Because(model.CodeLedgerUnreadable, "the ledger of group %s cannot be read, and is left as it is: %v", group, err)
	}
	slots := 0
	for _, set := range in.sets {
		slots += set.Replicas
	}
	if len(in.sets) > maxSets || slots > maxSlots {
		snap.Unknown = model.Because(model.CodeTooLarge, "group %s is past the limit of %d sets and %d pods; split it", group, maxSets, maxSlots)
		return snap
	}

	if clash := sameName(in.sets); !clash.None() {
		snap.Unknown = clash
		return snap
	}
	if in.live != nil {
		snap.Fresh = make(map[model.Key]bool, len(in.live))
		for key := range in.live {
			snap.Fresh[key] = true
		}
	}

	sets := make([]*model.Set, len(in.sets))
	for i, set := range in.sets {
		sets[i] = &model.Set{SetObject: set, Role: role(set)}
	}
	arrange(snap, withIntent(snap.Ledger.Resize, sets))
	for _, set := range snap.Sets {
		configure(snap, set)
		in.fill(snap, set)
		findRequests(snap, set)
		configmaps.Follow(snap, set, in.cache)
		findRestart(set)
		aim(snap, set)
	}
	for _, cluster := range snap.Clusters {
		if cluster.Backends == nil {
			cluster.Backends = []string{cluster.Name}
		}
	}
	in.cover(snap)
	in.findClaimed(snap)
	in.findHeld(snap)
	return snap
}

func role(set *model.SetObject) model.Role {
	if strings.EqualFold(cmp.Or(set.Labels[model.LabelRole], set.Labels[model.LabelComponent]), string(model.Coordinator)) {
		return model.Coordinator
	}
	return model.Worker
}

// arrange puts the sets into clusters, and both into their order.
func arrange(snap *model.Snapshot, sets []*model.Set) {
	named := func(set *model.Set) model.Key {
		return model.Key{Namespace: set.Namespace, Name: cmp.Or(set.Labels[model.LabelCluster], set.Labels[model.LabelInstance])}
	}
	clusters := map[model.Key]*model.Cluster{}
	join := func(set *model.Set, key model.Key) {
		if clusters[key] == nil {
			clusters[key] = &model.Cluster{Key: key}
			snap.Clusters = append(snap.Clusters, clusters[key])
		}
		set.Cluster = clusters[key]
		set.Cluster.Sets = append(set.Cluster.Sets, set)
	}
	for _, set := range sets {
		if key := named(set); key.Name != "" {
			join(set, key)
		}
	}
	for _, set := range sets {
		if key := set.Key; set.Cluster == nil {
			if clusters[key] != nil {
				key.Name += ":set" // No label's value has a colon, so it stays a cluster of its own.
			}
			join(set, key)
		}
	}
	slices.SortFunc(snap.Clusters, func(a, b *model.Cluster) int { return a.Compare(b.Key) })
	for _, cluster := range snap.Clusters {
		slices.SortFunc(cluster.Sets, func(a, b *model.Set) int { return cmp.Or(cmp.Compare(b.Role, a.Role), a.Compare(b.Key)) })
		for _, set := range cluster.Sets {
			set.Index, snap.Sets = len(snap.Sets), append(snap.Sets, set)
		}
	}
}

// pods lists the pods named after a set, with the live reads in place of the cached.
func (in *source) pods(set model.Key) []*model.Pod {
	pods := in.cache.Pods(set)
	for read, whole := range in.whole {
		//guard:live-list
		if read.Key == set && read.Numbered() {
			pods = slices.Clone(whole)
		}
	}
	for key, pod := range in.live {
		//guard:live-pod
		if of, ordinal, _ := key.Slot(); of == set {
			pods = slices.DeleteFunc(pods, func(cached *model.Pod) bool { return cached.Ordinal == ordinal })
			if pod != nil {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// others lists the sets outside the group.
func (in *source) others() []*model.SetObject {
	return slices.DeleteFunc(slices.Clone(in.watched.all), in.own)
}

func (in *source) findHeld(snap *model.Snapshot) {
	snap.Held = make(map[model.Key]*model.Pod, len(snap.Ledger.Holds))
	listed := map[model.Key][]*model.Pod{}
	for _, hold := range snap.Ledger.Holds {
		if hold.Set != "" {
			if pod := in.findHeldWithoutOrdinal(snap, hold); pod != nil {
				snap.Held[hold.Pod] = pod
			}
			continue
		}
		set, ordinal, _ := hold.Pod.Slot()
		if _, ok := listed[set]; !ok {
			listed[set] = in.pods(set)
		}
		if i := slices.IndexFunc(listed[set], func(pod *model.Pod) bool { return pod.Ordinal == ordinal }); i >= 0 {
			snap.Held[hold.Pod] = listed[set][i]
		}
	}
}
