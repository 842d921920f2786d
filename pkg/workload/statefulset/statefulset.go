// Package statefulset seats the pods of a StatefulSet, whose names say where they sit. Nothing is written around
// their restarts: an OnDelete set makes every pod from its newest template.
package statefulset

import (
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Workload is that of every StatefulSet.
type Workload struct{}

// Kind implements model.Workload.
func (Workload) Kind() string { return model.KindStatefulSet }

// Numbered implements model.Workload.
func (Workload) Numbered() bool { return true }

// MayOwn is false, since each of its pods is read by its own name.
func (Workload) MayOwn(string) bool { return false }

// Makes is true, since the pin is applied as a pod is admitted.
func (Workload) Makes(string) bool { return true }

// Tidy has nothing to write.
func (Workload) Tidy(*model.Set, string) ([]model.SetWrite, model.Reason) { return nil, model.Reason{} }

// Templates is empty: its ControllerRevisions are watched with the copies.
func (Workload) Templates() []*model.SavedTemplate { return nil }

// Named is nil, since Kubernetes names its revisions.
func (Workload) Named(map[string]string, *model.ClusterState) *model.SetObject { return nil }

// Names is nil for the same reason.
func (Workload) Names() map[string]string { return nil }

// Seat fills the set's Slots, Leaving, Unowned and Unseen from the pods that are named after it.
func (Workload) Seat(set *model.Set, pods []*model.Pod, _ *model.Ledger, _ time.Time) {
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
