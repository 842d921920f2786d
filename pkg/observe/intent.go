package observe

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

// withIntent marks the set that is being re-created, and rebuilds it while it is absent, so that its pods still count.
func withIntent(intent model.Resize, sets []*model.Set) []*model.Set {
	if intent.None() {
		return sets
	}
	i := slices.IndexFunc(sets, func(set *model.Set) bool { return set.Key == intent.Set })
	switch {
	case i >= 0:
		sets[i].Recreating = !intent.Shelved || sets[i].Deleting && sets[i].UID == intent.UID
	case intent.Outline.Replicas <= maxSlots:
		absent := intent.StandIn(statefulset.Workload{})
		sets = append(sets, &model.Set{SetObject: absent, Role: role(absent), Recreating: true})
	}
	return sets
}
