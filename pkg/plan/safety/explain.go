package safety

import (
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan/holdstate"
)

// Blocker names an unexcused down slot of the set, under the given code. It is none where there is no such slot.
func (f *Fleet) Blocker(set *model.Set, code model.Code, why string) model.Reason {
	var reserved model.Reason
	downs := f.down[set.Index]
	// Pods restart from the top, so the highest is usually the next to be back.
	for i := len(downs) - 1; i >= 0; i-- {
		switch down := downs[i]; {
		case down.Reserved:
			reserved = f.waitFor(set, down, code, why)
		case !down.Excused:
			return f.waitFor(set, down, code, why)
		}
	}
	if set.Unseen > 0 {
		return waitForUnseen(set, code, why)
	}
	return reserved
}

// waitForUnseen can name no pod, since the pod cache still has them all up.
func waitForUnseen(set *model.Set, code model.Code, why string) model.Reason {
	return model.Because(code, "waiting for a pod of %s to be up: %s", set.Name, why).With("Kubernetes counts one as not Ready, and the daemon has not seen which yet")
}

func (f *Fleet) waitFor(set *model.Set, down Down, code model.Code, why string) model.Reason {
	if down.Reserved {
		return model.Because(model.CodeTakingTurns, "leaving room for pod %s, which goes next", set.PodName(down.Ordinal))
	}
	return f.Await(set, down.Ordinal, code, why)
}

// Await is the reason that names one down slot.
func (f *Fleet) Await(set *model.Set, ordinal int, code model.Code, why string) model.Reason {
	name, state := set.PodName(ordinal), f.State(set, ordinal)
	if state == uncounted {
		return model.Because(code, "waiting for pod %s to be counted by its coordinator: %s", name, why)
	}
	return model.Because(code, "waiting for pod %s to be up: %s", name, why).With("%s", state).At(set, ordinal)
}

const uncounted = "its coordinator does not count it yet"

// State says in a few words why a slot is down.
func (f *Fleet) State(set *model.Set, ordinal int) string {
	pod, hold := set.At(ordinal), holdstate.At(f.ledger, set, ordinal)
	switch {
	case pod == nil:
		return "it is missing"
	case pod.Terminating && f.snap.Now.After(pod.GraceEnds):
		return "it is still terminating after its grace period"
	case pod.Terminating:
		return "it is terminating"
	case pod.Unschedulable:
		return "it cannot be scheduled"
	case !pod.Ready && pod.Failure != "":
		return reasons.Failing + pod.Failure
	case !pod.Ready:
		return "it is not Ready"
	case !set.Up(pod, f.snap.Now):
		return "it has been Ready for less than minReadySeconds"
	case hold == holdstate.None || hold == holdstate.Unsent:
		return "it is about to be deleted"
	case hold == holdstate.Admitted:
		return "its eviction has been allowed"
	case set.Role == model.Worker && f.snap.Contacts(set.Cluster) && f.ledger.Turn(set.Cluster.Key) == nil:
		return uncounted
	}
	return "it has just come back"
}
