// Package safety is the one rule that every disruption of a pod must pass.
package safety

import (
	"maps"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Down is a slot that does not serve, or soon will not.
type Down struct {
	Ordinal int
	Held    bool
	// Excused slots block nobody.
	Excused bool
	// Reserved slots are up, but kept for whoever goes next.
	Reserved bool
}

// Fleet is the down slots of a group. Each pod taken from it counts against the next.
type Fleet struct {
	snap   *model.Snapshot
	ledger *model.Ledger
	// down is indexed like Snapshot.Sets, and sorted by ordinal. Forks share the inner slices.
	down     [][]Down
	unrouted map[*model.Cluster]bool
}

// Assess finds the down slots. It follows later changes to the ledger's stalls and turns, but not to its holds.
func Assess(snap *model.Snapshot, ledger *model.Ledger) *Fleet {
	held := map[model.Key][]int{}
	for _, hold := range ledger.Holds {
		if set, ordinal := snap.Slot(hold.Pod); set != nil {
			held[set.Key] = append(held[set.Key], ordinal)
		}
	}
	fleet := &Fleet{snap: snap, ledger: ledger, down: make([][]Down, len(snap.Sets))}
	for i, set := range snap.Sets {
		tolerate, holds, added := set.Tolerate, held[set.Key], ledger.Scales[set.Key].Added
		slices.Sort(holds)
		for slot, pod := range set.Slots {
			down := Down{Ordinal: set.Start + slot}
			down.Held = len(holds) > 0 && has(holds, down.Ordinal)
			switch {
			//guard:held-is-down
			case down.Held:
			case set.Up(pod, snap.Now):
				continue
			case has(added, down.Ordinal):
				down.Excused = true
			case tolerate > 0:
				down.Excused = true
				tolerate--
			}
			fleet.down[i] = append(fleet.down[i], down)
		}
	}
	return fleet
}

func has(sorted []int, ordinal int) bool {
	_, found := slices.BinarySearch(sorted, ordinal)
	return found
}

// Down lists a set's down slots, lowest ordinal first.
func (f *Fleet) Down(set *model.Set) []Down { return f.down[set.Index] }

// Slot returns a slot's entry, and whether it is down at all.
func (f *Fleet) Slot(set *model.Set, ordinal int) (Down, bool) {
	if i, found := f.search(set, ordinal); found {
		return f.down[set.Index][i], true
	}
	return Down{}, false
}

func (f *Fleet) search(set *model.Set, ordinal int) (int, bool) {
	return slices.BinarySearchFunc(f.down[set.Index], ordinal, func(d Down, ordinal int) int { return d.Ordinal - ordinal })
}

// Take counts a slot as held from now on.
func (f *Fleet) Take(set *model.Set, ordinal int) { f.put(set, Down{Ordinal: ordinal, Held: true}) }

// Reserve keeps room for a slot's pod, without disrupting it.
func (f *Fleet) Reserve(set *model.Set, ordinal int) {
	if _, down := f.Slot(set, ordinal); !down {
		f.put(set, Down{Ordinal: ordinal, Reserved: true})
	}
}

func (f *Fleet) put(set *model.Set, down Down) {
	i, found := f.search(set, down.Ordinal)
	list := slices.Clone(f.down[set.Index])
	if found {
		list[i] = down
	} else {
		list = slices.Insert(list, i, down)
	}
	f.down[set.Index] = list
}

// Suppose returns a fleet in which the chosen down slots are up.
func (f *Fleet) Suppose(up func(*model.Set, Down) bool) *Fleet {
	fork := &Fleet{snap: f.snap, ledger: f.ledger, down: slices.Clone(f.down), unrouted: maps.Clone(f.unrouted)}
	for i, set := range f.snap.Sets {
		if len(f.down[i]) > 0 {
			fork.down[i] = slices.DeleteFunc(slices.Clone(f.down[i]), func(d Down) bool { return up(set, d) })
		}
	}
	return fork
}

// Unroute counts a cluster as unavailable, whatever its pods say.
func (f *Fleet) Unroute(cluster *model.Cluster) {
	if f.unrouted == nil {
		f.unrouted = map[*model.Cluster]bool{}
	}
	f.unrouted[cluster] = true
}

// unexcused counts the down slots of a set that block others.
func (f *Fleet) unexcused(set *model.Set) int {
	count := set.Unseen
	for _, down := range f.down[set.Index] {
		if !down.Excused {
			count++
		}
	}
	return count
}

// Up counts a cluster's slots of one role that are not down.
func (f *Fleet) Up(cluster *model.Cluster, role model.Role) int {
	up := 0
	for _, set := range cluster.Sets {
		if set.Role == role {
			up += max(0, set.Replicas-len(f.down[set.Index])-set.Unseen)
		}
	}
	return up
}

// Available reports a cluster that can run a query.
func (f *Fleet) Available(cluster *model.Cluster) bool {
	return !f.out(cluster) && inUse(cluster) && !f.lacks(cluster, model.Coordinator) && !f.lacks(cluster, model.Worker)
}

func (f *Fleet) out(cluster *model.Cluster) bool {
	turn := f.ledger.Turn(cluster.Key)
	return f.unrouted[cluster] || turn != nil && len(turn.Backends) > 0
}

// drained reports a cluster whose turn has taken all of it out of the gateway, and has yet to put it back.
func (f *Fleet) drained(cluster *model.Cluster) bool {
	turn := f.ledger.Turn(cluster.Key)
	return turn != nil && !turn.Exposed && slices.Contains([]model.Step{model.StepDrain, model.StepRestart, model.StepVerify}, turn.Step)
}

// servesNobody is not the opposite of Available: both are false where there is doubt.
func (f *Fleet) servesNobody(cluster *model.Cluster) bool {
	none := func(role model.Role) bool {
		return cluster.Replicas(role) > 0 && !slices.ContainsFunc(cluster.Sets, func(set *model.Set) bool { return set.Role == role && f.mayServe(set) })
	}
	// A turn leaves in the gateway any backend that is alone in its routing group.
	turn := f.ledger.Turn(cluster.Key)
	unreachable := f.unrouted[cluster] || f.out(cluster) && !turn.Exposed
	return unreachable || none(model.Coordinator) || none(model.Worker)
}

// mayServe leaves Unseen aside, which can count a held slot twice, and believes a status that is ahead of the pod cache.
// A Ready pod that is on its way out explains nothing in that status: its successor would count the same.
func (f *Fleet) mayServe(set *model.Set) bool {
	downs := f.down[set.Index]
	if len(downs) < set.Replicas || slices.ContainsFunc(downs, func(d Down) bool { return d.Reserved }) {
		return true
	}
	explained := 0
	for _, pod := range set.Slots {
		if pod != nil && pod.Ready && !pod.Terminating {
			explained++
		}
	}
	return set.ReadyReplicas > explained && slices.ContainsFunc(downs, func(d Down) bool { return !d.Held })
}

func (f *Fleet) lacks(cluster *model.Cluster, role model.Role) bool {
	return cluster.Replicas(role) > 0 && f.Up(cluster, role) == 0
}

// inUse is false for a cluster that is scaled to zero, or whose coordinator is: it takes no query, and nothing will bring it back.
func inUse(cluster *model.Cluster) bool {
	coordinated := cluster.HasCoordinatorSet()
	return cluster.Replicas(model.Coordinator) > 0 || !coordinated && cluster.Replicas(model.Worker) > 0
}
