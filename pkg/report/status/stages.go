package status

import (
	"fmt"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
	"github.com/trino-rollout/trino-rollout/pkg/workload/configmaps"
)

// Place is where a cluster stands among its group's stages. It is zero where the group has none.
type Place struct {
	// Number counts from 1.
	Number      int     `json:"number"`
	SoakSeconds float64 `json:"soakSeconds,omitempty"`
	// Manual means that its releases need approval.
	Manual bool `json:"manual,omitempty"`
	// Unapproved is the release that it has waiting, if that needs an approval which it lacks.
	Unapproved string `json:"unapproved,omitempty"`
}

func placeOf(snap *model.Snapshot, c *plan.Cluster) Place {
	stages, index := snap.Rules.Stages, snap.Rules.StageOf(c.Namespace, c.Name)
	if len(stages) == 0 {
		return Place{}
	}
	place := Place{Number: index + 1}
	if index < len(stages) {
		place.SoakSeconds, place.Manual = stages[index].Soak.Seconds(), stages[index].Manual
	}
	waits := slices.ContainsFunc(c.Sets, func(s *plan.Set) bool { return s.Old > 0 || s.Reason.Code == model.CodeApproval })
	if waits && promotion.Unapproved(snap, c.Cluster) {
		place.Unapproved = c.ReleaseID()
	}
	return place
}

// stageSoaks sums the soaks that lie between the stages of these clusters.
func (g Group) stageSoaks(rolling map[model.Key]bool) (seconds float64) {
	soaks, last := map[int]float64{}, 0
	for _, c := range g.Clusters {
		if rolling[c.Key()] {
			soaks[c.Stage.Number], last = c.Stage.SoakSeconds, max(last, c.Stage.Number)
		}
	}
	delete(soaks, last)
	for _, soak := range soaks {
		seconds += soak
	}
	return seconds
}

// rounds counts how many of so many clusters roll one after another. The first goes alone.
func (g Group) rounds(stages []Stage, clusters int) int {
	turns := 0
	for _, stage := range stages {
		if stage.Turn && stage.rollout {
			turns++
		}
	}
	if turns = min(turns, clusters); turns < 2 || g.MaxClustersOut < 2 {
		return clusters
	}
	return clusters - turns + 1 + (turns-2)/g.MaxClustersOut + 1
}

// changedConfigMaps names those for which a cluster has pods to restart.
func changedConfigMaps(c *plan.Cluster) []string {
	var names []string
	for _, s := range c.Sets {
		if s.Old > 0 {
			names = append(names, configmaps.Changed(s.Set)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// releaseFlags is the part of Flags that says how a release reaches the cluster.
func (c Cluster) releaseFlags() (flags []string) {
	if c.Stage.Number > 0 {
		flags = append(flags, fmt.Sprint("stage ", c.Stage.Number))
	}
	return flags
}
