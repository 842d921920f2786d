package ledger

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// differs reports whether two ledgers would be stored differently. Every pass asks, so the usual cases encode nothing.
func differs(before, after model.Ledger) bool {
	sameHold := func(a, b model.Hold) bool { return a.UID == b.UID }
	sameStep := func(a, b model.Turn) bool { return a.Step == b.Step }
	if len(before.Notes) != len(after.Notes) || !slices.EqualFunc(before.Holds, after.Holds, sameHold) || !slices.EqualFunc(before.Turns, after.Turns, sameStep) {
		return true
	}
	if !slices.EqualFunc(before.Verdicts, after.Verdicts, func(a, b model.Verdict) bool { return storedAlike(&a, &b) }) {
		return true
	}
	before.Verdicts, after.Verdicts = nil, nil
	return !storedAlike(&before, &after)
}

// storedAlike allows for values that differ where their JSON does not, as an empty list and none do.
func storedAlike[T any](a, b *T) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return bytes.Equal(first, second) && errFirst == nil && errSecond == nil
}
