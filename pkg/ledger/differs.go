package ledger

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// differs reports whether a ledger needs storing. Every pass asks, and reflection would take a tenth of it.
// TestEveryFieldMakesADifference keeps these lists whole.
func differs(a, b model.Ledger) bool {
	return a.Last != b.Last || a.Backup != b.Backup || a.Reserved != b.Reserved ||
		a.Soak.Cluster != b.Soak.Cluster || !a.Soak.Since.Equal(b.Soak.Since) ||
		!slices.EqualFunc(a.Holds, b.Holds, sameHold) || !slices.EqualFunc(a.Evictions, b.Evictions, sameEviction) ||
		!slices.EqualFunc(a.Lapsed, b.Lapsed, sameEviction) || !maps.Equal(a.FailedShutdowns, b.FailedShutdowns) || !maps.EqualFunc(a.Revisions, b.Revisions, maps.Equal) ||
		!slices.EqualFunc(a.Turns, b.Turns, sameTurn) || !slices.EqualFunc(a.Stalls, b.Stalls, storedAlike) || !slices.EqualFunc(a.Standbys, b.Standbys, storedAlike) ||
		!maps.EqualFunc(a.Scales, b.Scales, sameScale) || !maps.EqualFunc(a.StageSoaks, b.StageSoaks, time.Time.Equal) ||
		!maps.EqualFunc(a.Configs, b.Configs, sameConfigs) ||
		!slices.EqualFunc(a.Clusters, b.Clusters, sameCluster) || !slices.EqualFunc(a.Refusals, b.Refusals, storedAlike) ||
		a.Resize.Set != b.Resize.Set || a.Resize.Set != model.Key{} && !storedAlike(a.Resize, b.Resize) ||
		a.DiskLoss.Pod != b.DiskLoss.Pod || a.DiskLoss.Pod != model.Key{} && !storedAlike(a.DiskLoss, b.DiskLoss)
}

func sameHold(a, b model.Hold) bool {
	return a.Pod == b.Pod && a.UID == b.UID && a.Cause == b.Cause && a.At.Equal(b.At) && a.First.Equal(b.First) && a.Rollout == b.Rollout && a.Excused == b.Excused && a.Set == b.Set
}

func sameEviction(a, b model.RefusedEviction) bool {
	return a.Pod == b.Pod && a.UID == b.UID && a.First.Equal(b.First) && a.Last.Equal(b.Last) && a.Pause == b.Pause && a.Why == b.Why
}

func sameTurn(a, b model.Turn) bool {
	return a.Cluster == b.Cluster && a.Cause == b.Cause && a.Step == b.Step && a.Since.Equal(b.Since) && a.Cleared.Equal(b.Cleared) &&
		slices.Equal(a.Backends, b.Backends) && slices.Equal(a.Ours, b.Ours) && a.Coordinators == b.Coordinators &&
		a.Exposed == b.Exposed && a.Restarted == b.Restarted && a.Refused == b.Refused && a.Forced == b.Forced && a.Parked == b.Parked
}

func sameScale(a, b model.Scale) bool {
	return a.Start == b.Start && a.End == b.End && slices.Equal(a.Added, b.Added)
}

func sameConfigs(a, b model.ConfigRecord) bool {
	samePast := func(a, b model.PastConfig) bool { return maps.Equal(a.Digests, b.Digests) && a.UpTo.Equal(b.UpTo) }
	return (a.Now == nil) == (b.Now == nil) && maps.Equal(a.Now, b.Now) && a.First == b.First && slices.EqualFunc(a.Earlier, b.Earlier, samePast) &&
		maps.Equal(a.Frozen, b.Frozen) && slices.EqualFunc(a.Kept, b.Kept, maps.Equal)
}

func sameCluster(a, b model.ClusterState) bool {
	return a.Cluster == b.Cluster && a.Basis == b.Basis && a.Fixed == b.Fixed && a.Accepted == b.Accepted && a.Tried.Equal(b.Tried) && a.Since.Equal(b.Since) && a.Ruled.Equal(b.Ruled) &&
		sameRelease(a.Good, b.Good) && sameRelease(a.Before, b.Before) && maps.Equal(a.Pins, b.Pins) && sameAttempt(a.Attempt, b.Attempt) &&
		maps.Equal(a.Checks, b.Checks) && maps.Equal(a.Notes, b.Notes) && sameComeback(a.Comeback, b.Comeback) && maps.EqualFunc(a.Arrivals, b.Arrivals, slices.Equal)
}

func sameComeback(a, b model.Comeback) bool {
	return a.Coordinator == b.Coordinator && a.Listed.Equal(b.Listed) && slices.Equal(a.Catalogs, b.Catalogs) && slices.Equal(a.Lost, b.Lost)
}

func sameAttempt(a, b model.Attempt) bool {
	return a.State == b.State && a.Purpose == b.Purpose && a.GoodFails == b.GoodFails && a.Failed == b.Failed && a.FailedSet == b.FailedSet && a.Baseline == b.Baseline && sameRelease(a.Wanted, b.Wanted) && maps.Equal(a.Back, b.Back) && slices.Equal(a.Had, b.Had) &&
		a.Arrived.Equal(b.Arrived) && a.Since.Equal(b.Since) && a.Begun.Equal(b.Begun) && a.Until.Equal(b.Until) && a.Retry.Equal(b.Retry)
}

func sameRelease(a, b model.Release) bool {
	return a.ID == b.ID && a.Unnamed == b.Unnamed && maps.Equal(a.Sets, b.Sets) && slices.Equal(a.Changes, b.Changes) &&
		slices.Equal(a.Images, b.Images) && slices.Equal(a.ConfigMaps, b.ConfigMaps)
}

// storedAlike is for what a ledger seldom has. It allows for values that differ where their JSON does not, as an empty list and none do.
func storedAlike[T any](a, b T) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return bytes.Equal(first, second) && errFirst == nil && errSecond == nil
}
