// Package promotion says whether a release has proved itself on a cluster or a group, so that others may follow.
package promotion

import (
	"fmt"
	"maps"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
)

// Unproven says what a cluster lacks before its release can soak, as in "is still rolling". It is empty for nothing.
// A pod that is down for another cause does not count: it says nothing about a release.
func Unproven(ledger *model.Ledger, cluster *model.Cluster) string {
	state := ledger.Cluster(cluster.Key)
	held := slices.ContainsFunc(ledger.Holds, func(hold model.Hold) bool {
		owns := func(set *model.Set) bool { return set.Key == hold.Owner() }
		return (hold.Rollout || hold.Cause == model.CauseRepair) && slices.ContainsFunc(cluster.Sets, owns)
	})
	switch {
	//guard:bad-release-is-not-promoted
	case ledger.Refusal(cluster.Key) != nil:
		return "has a bad release"
	case held || state != nil && (state.Attempt.State == model.StateRolling || state.Attempt.State == model.StateFirstWave) || inRollout(ledger.Turn(cluster.Key)):
		return "is still rolling"
	case outdated(cluster):
		return "has pods to restart"
	case state != nil && state.Attempt.Open():
		return "is still being judged"
	}
	return ""
}

func inRollout(turn *model.Turn) bool { return turn != nil && turn.Cause == model.CauseRollout }

func outdated(cluster *model.Cluster) bool {
	return slices.ContainsFunc(cluster.Sets, func(set *model.Set) bool { return slices.ContainsFunc(set.Slots, set.Outdated) })
}

// Unapproved reports a cluster of a manual stage whose present release nobody has approved.
func Unapproved(snap *model.Snapshot, cluster *model.Cluster) bool {
	stage := snap.Rules.StageOf(cluster.Namespace, cluster.Name)
	if stage == len(snap.Rules.Stages) || !snap.Rules.Stages[stage].Manual {
		return false
	}
	release := cluster.ReleaseID()
	return !slices.ContainsFunc(cluster.Sets, func(set *model.Set) bool { return set.Annotations[model.AnnotationApproved] == release })
}

// Of describes a group to those that roll after it. It rests on no plan, so it is as new as the caches.
func Of(snap *model.Snapshot) model.Upstream {
	group := model.Upstream{ID: id(snap), Waiting: waiting(snap), Follows: trace(snap).remote}
	group.Synced, group.Verdicts = release.Reached(&snap.Ledger, snap.Clusters), Verdicts(&snap.Ledger, &snap.Rules)
	for _, set := range snap.Sets {
		if slices.ContainsFunc(set.Slots, func(pod *model.Pod) bool { return pod != nil && pod.Ready && pod.Revision == set.Revision }) {
			group.Images = append(group.Images, set.Template.Images...)
		}
	}
	slices.Sort(group.Images)
	group.Images = slices.Compact(group.Images)
	return group
}

func id(snap *model.Snapshot) string {
	if len(snap.Sets) == 0 {
		return ""
	}
	return snap.Sets[0].UID
}

func waiting(snap *model.Snapshot) string {
	if !snap.Unknown.None() {
		return snap.Unknown.Text
	}
	ledger := &snap.Ledger
	if i := slices.IndexFunc(ledger.Refusals, func(r model.Refusal) bool { return !r.Mended && r.From == "" }); i >= 0 {
		return fmt.Sprintf("cluster %s has a bad release", ledger.Refusals[i].By.Name)
	}
	if len(ledger.Stalls) > 0 {
		return fmt.Sprintf("cluster %s is stalled", ledger.Stalls[0].Cluster.Name)
	}
	for _, cluster := range snap.Clusters {
		if lacks := Unproven(ledger, cluster); lacks != "" {
			return fmt.Sprintf("cluster %s %s", cluster.Name, lacks)
		}
		for _, set := range cluster.Sets {
			if !set.Observed() {
				return fmt.Sprintf("%s has just changed", set.Name)
			}
		}
	}
	for _, cluster := range append(slices.SortedFunc(maps.Keys(ledger.StageSoaks), model.Key.Compare), ledger.Soak.Cluster) {
		if cluster != (model.Key{}) {
			return fmt.Sprintf("cluster %s is soaking", cluster.Name)
		}
	}
	return ""
}
