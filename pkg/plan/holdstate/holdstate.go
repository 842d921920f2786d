// Package holdstate says how far the disruption that a hold records has got.
package holdstate

import "github.com/trino-rollout/trino-rollout/pkg/model"

// State is where a hold stands.
type State int

// The states, in the order in which a hold goes through them. It is either Unsent or Admitted at first.
const (
	// None is a slot without a hold.
	None State = iota
	// Unsent means that the loop holds the pod and it is still there: the delete is on its way, or was lost.
	Unsent
	// Admitted means that the pod's eviction was allowed and it is still there.
	Admitted
	// Terminating means that the held pod is shutting down.
	Terminating
	// Gone means that the held pod no longer exists. A newer one may have its slot.
	Gone
)

// Of compares a hold with the pod that has its slot now. Either may be nil.
func Of(hold *model.Hold, pod *model.Pod) State {
	switch {
	case hold == nil:
		return None
	case pod == nil || pod.UID != hold.UID:
		return Gone
	case pod.Terminating:
		return Terminating
	case hold.Cause == model.CauseEviction:
		return Admitted
	}
	return Unsent
}

// At is the state of one slot's hold.
func At(ledger *model.Ledger, set *model.Set, ordinal int) State {
	return Of(ledger.Hold(set.Pod(ordinal)), set.At(ordinal))
}
