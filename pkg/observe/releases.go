package observe

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func parseRestart(set *model.Set, text string) (err error) {
	if set.RestartUpTo, err = time.Parse(time.RFC3339, text); err != nil {
		return fmt.Errorf("%q is not a time such as 2030-01-31T22:00:00Z", text)
	}
	return nil
}

// parseRuling keeps the latest among a cluster's sets.
func parseRuling(set *model.Set, text string) error {
	orders := []model.Order{model.OrderAbort, model.OrderUndo, model.OrderAccept, model.OrderPass}
	if words := strings.Fields(text); len(words) == 3 && slices.Contains(orders, model.Order(words[0])) {
		if at, err := time.Parse(time.RFC3339, words[2]); err == nil {
			if at.After(set.Cluster.Ruling.At) {
				set.Cluster.Ruling = model.Ruling{Order: model.Order(words[0]), Release: words[1], At: at.UTC()}
			}
			return nil
		}
	}
	return fmt.Errorf("%q is not what abort, undo or promote writes", text)
}

// findRestart makes a release of the requests that belong to a restart of the whole set.
func findRestart(set *model.Set) {
	if set.RestartUpTo.IsZero() || !set.OnDelete {
		return
	}
	set.ToRestart = map[string]bool{}
	set.Requested = slices.DeleteFunc(set.Requested, func(ordinal int) bool {
		pod := set.At(ordinal)
		set.ToRestart[pod.UID] = !pod.Created.After(set.RestartUpTo)
		return set.ToRestart[pod.UID]
	})
}

// aim gives a set the target and the pin that its cluster's state has for it.
func aim(snap *model.Snapshot, set *model.Set) {
	set.Target = set.Wanted()
	known := false
	if state := snap.Ledger.Cluster(set.Cluster.Key); state != nil {
		set.Target = state.Attempt.TargetOf(set)
		set.Pin, known = state.Pin(set.Name)
	}
	if !known {
		set.Pin = set.Running()
	}
}
