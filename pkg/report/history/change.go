package history

import (
	"maps"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	releases "github.com/trino-rollout/trino-rollout/pkg/plan/release"
)

// release is what a cluster was last seen to restart onto.
type release struct {
	id               string
	changed, changes []string
	images           []model.ImageMove
	undo             bool
	// taken means that this leader has restarted a pod onto it. Otherwise it may be one that still waits.
	taken bool
}

// idOf names what a cluster's pods are restarted to.
func idOf(c *model.Cluster, state *model.ClusterState) string {
	if state != nil && state.Attempt.Back != nil {
		return "undo of " + state.Attempt.Wanted.ID
	}
	return c.ReleaseID()
}

func releaseOf(c *model.Cluster, state *model.ClusterState, cause model.Cause) release {
	r := release{id: idOf(c, state), changed: changed(c)}
	// A restart for another cause brings no release, even if one is waiting.
	if state == nil || !state.Attempt.UnderWay() && cause != model.CauseRollout {
		return r
	}
	a := &state.Attempt
	r.undo = a.Purpose == model.PurposeUndo
	for _, change := range releases.Describe(a.Wanted) {
		if len(r.changes) < maxChanges {
			r.changes = append(r.changes, clip(change, maxChange))
		}
	}
	for _, move := range a.Wanted.Images {
		if r.undo {
			move.From, move.To = move.To, move.From
		}
		r.images = append(r.images, model.ImageMove{From: clip(move.From, maxImage), To: clip(move.To, maxImage)})
	}
	return r
}

// changed says in which ways a cluster's pods are outdated.
func changed(c *model.Cluster) []string {
	ways := map[string]bool{}
	for _, set := range c.Sets {
		for _, pod := range set.Slots {
			switch {
			case pod == nil:
			case pod.Revision != set.Target.Revision:
				ways["template"] = true
			case set.OldConfig(pod):
				ways["configmap"] = true
			case set.ToRestart[pod.UID]:
				ways["restart"] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(ways))
}
