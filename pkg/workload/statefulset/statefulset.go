// Package statefulset seats the pods of a StatefulSet, whose names say where they sit. Nothing is written around
// their restarts: an OnDelete set makes every pod from its newest template.
package statefulset

import "github.com/trino-rollout/trino-rollout/pkg/model"

// Seat fills the set's Slots, Leaving, Unowned and Unseen from the pods that are named after it.
func Seat(set *model.Set, pods []*model.Pod) {
	set.Slots = make([]*model.Pod, set.Replicas)
	ready := 0
	for _, pod := range pods {
		if pod.OwnerUID != set.UID && !set.Recreating {
			if pod.Ready && !pod.Terminating {
				set.Unowned = append(set.Unowned, pod.Ordinal)
			}
			continue
		}
		// This counts as the StatefulSet controller does: terminating and surplus pods too.
		if pod.Ready {
			ready++
		}
		if set.Has(pod.Ordinal) {
			set.Slots[pod.Ordinal-set.Start] = pod
		} else {
			set.Leaving = append(set.Leaving, pod)
		}
	}
	//guard:ready-count
	if !set.Recreating {
		set.Unseen = max(0, ready-set.ReadyReplicas)
	}
}
