package observe

import (
	"context"
	"slices"
	"sync"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// counted finds the set without ordinals that a name belongs to: a slot's, a pod's, a hold's or its own.
func counted(cached *model.Snapshot, key model.Key) model.Key {
	if seat, ok := cached.Seats[key]; ok {
		return seat.Set.Key
	}
	if hold := cached.Ledger.Hold(key); hold != nil && hold.Set != "" && cached.Set(hold.Owner()) != nil {
		return hold.Owner()
	}
	if set := cached.Set(key); set != nil && !set.Numbered() {
		return key
	}
	return model.Key{}
}

// readWhole reads every pod of each set that is named, and of each without ordinals that a name to confirm may belong to.
// Where slots are a count, no single pod proves anything.
func (o *Observer) readWhole(ctx context.Context, in *source, cached *model.Snapshot, names []model.Key) error {
	wanted, strangers := map[model.Key]bool{}, []model.Key(nil)
	for _, name := range names {
		if set := counted(cached, name); set != (model.Key{}) {
			wanted[set] = true
		} else if cached.Set(name) != nil {
			wanted[name] = true
		} else {
			strangers = append(strangers, name)
		}
	}
	in.whole = map[*model.SetObject][]*model.Pod{}
	var mu sync.Mutex
	var reads []func() error
	for i, set := range in.sets {
		owns := func(pod model.Key) bool {
			return pod.Namespace == set.Namespace && set.Workload.MayOwn(pod.Name)
		}
		if !wanted[set.Key] && !slices.ContainsFunc(strangers, owns) {
			continue
		}
		reads = append(reads, func() error {
			read, pods, err := o.opts.API.ReadSet(ctx, set)
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				in.sets[i], in.whole[read] = read, pods
			}
			return err
		})
	}
	return o.all(reads)
}

func (in *source) podsOf(set *model.SetObject) []*model.Pod {
	if set.Numbered() {
		return in.pods(set.Key)
	}
	//guard:live-count
	if pods, read := in.whole[set]; read {
		return pods
	}
	return in.cache.PodsOf(set)
}

// fill has a set's pods put into its slots, and notes the names that those have been given.
func (in *source) fill(snap *model.Snapshot, set *model.Set) {
	set.Saved = in.cache.SavedOf(set.SetObject)
	_, fresh := in.whole[set.SetObject]
	pods := in.podsOf(set.SetObject)
	var state *model.ClusterState
	// One that only shares a budget with the group has no cluster.
	if set.Cluster != nil {
		state = snap.Ledger.Cluster(set.Cluster.Key)
	}
	if named := set.Workload.Named(snap.Ledger.Revisions[set.Key], state); named != nil {
		set.SetObject = named
	}
	set.Saved.Templates = append(slices.Clip(set.Saved.Templates), set.Workload.Templates()...)
	if set.Workload.Seat(set, pods, &snap.Ledger, snap.Now); fresh {
		snap.Fresh[set.Key] = true
	}
	if set.Numbered() {
		return
	}
	if snap.Seats == nil {
		snap.Seats = map[model.Key]model.Seat{}
	}
	for ordinal := range set.Slots {
		for _, key := range []model.Key{set.Pod(ordinal), {Namespace: set.Namespace, Name: set.PodName(ordinal)}} {
			if snap.Seats[key] = (model.Seat{Set: set, Ordinal: ordinal}); fresh {
				snap.Fresh[key] = true
			}
		}
	}
}

// findHeldWithoutOrdinal finds a hold's own pod, and else the pod that has taken its slot.
func (in *source) findHeldWithoutOrdinal(snap *model.Snapshot, hold model.Hold) *model.Pod {
	if seat, ok := snap.Seats[hold.Pod]; ok {
		return seat.Set.At(seat.Ordinal)
	}
	var set *model.SetObject
	for _, other := range slices.Concat(in.others(), in.sets) {
		if !other.Numbered() && other.Key == hold.Owner() {
			set = other
		}
	}
	if _, fresh := in.whole[set]; fresh {
		snap.Fresh[hold.Pod] = true
	}
	if pod, read := in.live[hold.Pod]; read || set == nil {
		return pod
	}
	pods := in.podsOf(set)
	if i := slices.IndexFunc(pods, func(pod *model.Pod) bool { return pod.UID == hold.UID }); i >= 0 {
		return pods[i]
	}
	return nil
}

// sameName says why a group cannot have two sets of one name, which only their kinds tell apart.
func sameName(sets []*model.SetObject) model.Reason {
	if !slices.ContainsFunc(sets, func(set *model.SetObject) bool { return !set.Numbered() }) {
		return model.Reason{}
	}
	seen := make(map[model.Key]bool, len(sets))
	for _, set := range sets {
		if seen[set.Key] {
			return model.Because(model.CodeSameName, "a StatefulSet and a Deployment of group %s are both named %s", set.Group(), set.Key)
		}
		seen[set.Key] = true
	}
	return model.Reason{}
}
