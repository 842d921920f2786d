package ledger

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// withoutRepeats leaves one entry for each cluster or pod. Only an edit or a merge of two ledgers makes more,
// and refusing such a ledger would leave a cluster out of its gateway.
func withoutRepeats(ledger model.Ledger) model.Ledger {
	ledger.Turns = merged(ledger.Turns, func(t model.Turn) model.Key { return t.Cluster }, mergeTurns)
	ledger.Stalls = merged(ledger.Stalls, func(s model.Stall) model.Key { return s.Cluster }, first)
	ledger.Evictions = merged(ledger.Evictions, func(n model.RefusedEviction) model.Key { return n.Pod }, first)
	return ledger
}

func merged[T any](entries []T, key func(T) model.Key, merge func(a, b T) T) []T {
	kept, places := entries[:0], make(map[model.Key]int, len(entries))
	for _, entry := range entries {
		if i, repeated := places[key(entry)]; repeated {
			kept[i] = merge(kept[i], entry)
		} else {
			places[key(entry)], kept = len(kept), append(kept, entry)
		}
	}
	return kept
}

func first[T any](a, _ T) T { return a }

// mergeTurns keeps the earlier step, whose checks are then made again, and every backend that either must put back.
func mergeTurns(a, b model.Turn) model.Turn {
	if slices.Index(steps, b.Step) < slices.Index(steps, a.Step) {
		a, b = b, a
	}
	union := func(x, y []string) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(x, y))))
	}
	a.Backends, a.Ours = union(a.Backends, b.Backends), union(a.Ours, b.Ours)
	a.Exposed, a.Restarted, a.Forced = a.Exposed || b.Exposed, a.Restarted || b.Restarted, a.Forced && b.Forced
	return a
}
