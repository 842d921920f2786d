package deployment

import (
	"cmp"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// seat is what goes into one slot. Without a hold it is named after its pod.
type seat struct {
	hold *model.Hold
	pod  *model.Pod
}

// Seat implements model.Workload. The pods are alike, so slots are only a count: a hold keeps its own pod until that has
// gone, and then gets a new one that is not up or else the newest, provided that every other slot has a pod too.
func (w *workload) Seat(set *model.Set, pods []*model.Pod, ledger *model.Ledger, now time.Time) {
	if w.Paused && !w.Held {
		set.Paused, set.NotResumable = true, "its owner has paused it, which `kubectl rollout resume` undoes"
	}
	pods = w.own(pods)
	ready := 0
	for _, pod := range pods {
		// This counts as a ReplicaSet does.
		if pod.Ready && !pod.Terminating {
			ready++
		}
	}
	set.Unseen = max(0, ready-set.ReadyReplicas)

	up := func(pod *model.Pod) bool { return set.Up(pod, now) }
	staying, replaced, free := sortHolds(set, pods, ledger)
	terminating := extract(&free, len(free), func(pod *model.Pod) bool { return pod.Terminating })
	slices.SortFunc(free, func(a, b *model.Pod) int {
		// Times are whole seconds, and of two pods from one second the later is not up yet.
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(rank(up(b)), rank(up(a))), cmp.Compare(a.Name, b.Name))
	})

	for _, s := range staying[min(len(staying), set.Replicas):] {
		set.Surplus = append(set.Surplus, s.pod)
	}
	staying = staying[:min(len(staying), set.Replicas)]
	open := set.Replicas - len(staying)
	replaced = replaced[:min(len(replaced), open)]
	// A ReplicaSet with too many drops those that are not up first, and then the newest.
	set.Surplus = append(set.Surplus, extract(&free, len(free)-open, func(pod *model.Pod) bool { return !up(pod) })...)
	set.Surplus = append(set.Surplus, free[min(len(free), open):]...)
	free = append(free[:min(len(free), open)], make([]*model.Pod, max(0, open-len(free)))...)

	// The slots that scaling has added take the pods that are not up, since the count before them is what must hold.
	isAdded := added(set, ledger)
	excused := extract(&staying, count(isAdded), func(s seat) bool { return s.hold.Excused })
	if room := min(count(isAdded)-len(excused), len(free)-len(replaced)); room > 0 {
		// They take the newest that no hold needs. The oldest would have one broken pod after another repaired unheld.
		down := slices.DeleteFunc(slices.Clone(free), up)
		down = down[max(0, len(down)-len(replaced)-room):]
		for _, pod := range extract(&free, room, func(pod *model.Pod) bool { return slices.Contains(down, pod) }) {
			excused = append(excused, seat{pod: pod})
		}
	}

	seats := staying
	for i, successor := range successors(&free, replaced, up) {
		s := replaced[i]
		//guard:deployment-terminating-is-down=true
		if s.pod == nil {
			s.pod = successor
		} else if successor != nil {
			set.Surplus = append(set.Surplus, successor)
		}
		seats = append(seats, s)
	}
	// The oldest come last, and so restart first.
	for _, pod := range slices.Backward(free) {
		seats = append(seats, seat{pod: pod})
	}
	place(set, seats, excused, isAdded, terminating)
	for _, pod := range terminating {
		if set.At(pod.Ordinal) != pod {
			set.Leaving = append(set.Leaving, pod)
		}
	}
}

// successors takes a pod for each hold, and reorders the holds. Those that are down go first, to a hold that can have led
// to them. Otherwise the newest pod would end one hold after another, while the rest are still down.
func successors(free *[]*model.Pod, replaced []seat, up func(*model.Pod) bool) []*model.Pod {
	// A hold whose own pod is still there would hide one. A rollout's has no deadline, so it is the one to keep.
	slices.SortStableFunc(replaced, func(a, b seat) int {
		return cmp.Or(rank(a.pod != nil)-rank(b.pod != nil), rank(b.hold.Rollout)-rank(a.hold.Rollout))
	})
	served := 0
	found := extract(free, len(replaced), func(pod *model.Pod) bool {
		//guard:down-successor-keeps-its-hold=true
		if up(pod) {
			return false
		}
		rest := replaced[served:]
		i := slices.IndexFunc(rest, func(s seat) bool { return pod == nil || pod.Created.After(s.hold.Since().Add(-timer.Skew)) })
		if i >= 0 {
			taker := rest[i]
			copy(rest[1:i+1], rest[:i])
			rest[0], served = taker, served+1
		}
		return i >= 0
	})
	newest := len(*free) - (len(replaced) - served)
	found, *free = append(found, (*free)[newest:]...), (*free)[:newest]
	return found
}

// own copies the pods of the Deployment's ReplicaSets, and gives each its revision.
func (w *workload) own(pods []*model.Pod) []*model.Pod {
	copies, own := make([]model.Pod, len(pods)), make([]*model.Pod, 0, len(pods))
	for i, pod := range pods {
		if j := slices.IndexFunc(w.sets, func(r *ReplicaSet) bool { return r.UID == pod.OwnerUID }); j >= 0 {
			copies[i] = *pod
			copies[i].Revision, copies[i].Ordinal = w.sets[j].revisionOf(pod), -1
			own = append(own, &copies[i])
		}
	}
	return own
}

// sortHolds splits the set's holds by whether the ReplicaSet still counts their pod, and lists the pods without a hold.
func sortHolds(set *model.Set, pods []*model.Pod, ledger *model.Ledger) (staying, replaced []seat, free []*model.Pod) {
	byUID := make(map[string]*model.Pod, len(pods))
	for _, pod := range pods {
		byUID[pod.UID] = pod
	}
	for i := range ledger.Holds {
		hold := &ledger.Holds[i]
		if hold.Set != set.Name || hold.Pod.Namespace != set.Namespace {
			continue
		}
		pod := byUID[hold.UID]
		delete(byUID, hold.UID)
		switch {
		case pod != nil && !pod.Terminating:
			staying = append(staying, seat{hold, pod})
		case !hold.Excused:
			replaced = append(replaced, seat{hold, pod})
		}
	}
	return staying, replaced, slices.DeleteFunc(pods, func(pod *model.Pod) bool { return byUID[pod.UID] == nil })
}

// added says for each slot whether scaling has added it and it has not been up since.
func added(set *model.Set, ledger *model.Ledger) []bool {
	isAdded := make([]bool, set.Replicas)
	if scale, known := ledger.Scales[set.Key]; known {
		for i := range isAdded {
			_, listed := slices.BinarySearch(scale.Added, i)
			isAdded[i] = listed || i >= scale.End
		}
	}
	return isAdded
}

// place numbers the seats. The excused take the highest added slots, and a terminating pod shows in an empty one.
func place(set *model.Set, seats, excused []seat, isAdded []bool, terminating []*model.Pod) {
	set.Slots, set.Names = make([]*model.Pod, set.Replicas), make([]string, set.Replicas)
	for i := set.Replicas - 1; i >= 0; i-- {
		var s seat
		if isAdded[i] && len(excused) > 0 {
			s, excused = excused[0], excused[1:]
		} else {
			s, seats = seats[len(seats)-1], seats[:len(seats)-1]
		}
		if s.hold == nil && s.pod == nil && len(terminating) > 0 {
			s.pod, terminating = terminating[0], terminating[1:]
		}
		if set.Slots[i], set.Names[i] = s.pod, set.Key.Pod(i).Name; s.pod != nil {
			s.pod.Ordinal, set.Names[i] = i, s.pod.Name
		}
		if s.hold != nil {
			set.Names[i] = s.hold.Pod.Name
		}
	}
}

// extract takes the first matches out of a list, at most limit of them.
func extract[T any](from *[]T, limit int, match func(T) bool) (taken []T) {
	*from = slices.DeleteFunc(*from, func(item T) bool {
		if len(taken) >= limit || !match(item) {
			return false
		}
		taken = append(taken, item)
		return true
	})
	return taken
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

func count(flags []bool) (n int) {
	for _, flag := range flags {
		n += rank(flag)
	}
	return n
}
