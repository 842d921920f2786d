package controller

import (
	"maps"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// lag has what the cache showed of the pods, and of the sets that were read whole, where the last live read knew better.
// A plan that went by the cache again would undo the last one, and drop its timers and questions.
type lag map[model.Key]sight

// sight is the slots of a set, or one of them. A set that has been made again has the same pods, under another owner.
type sight struct {
	owner string
	pods  []*model.Pod
}

func lagOf(cached, live *model.Snapshot) lag {
	behind := lag{}
	for key := range live.Fresh {
		set, _ := live.Slot(key)
		whole := live.Set(key) != nil && cached.Set(key) != nil
		if then := sightOf(cached, key); (whole || set != nil && !live.Fresh[set.Key] && cached.Set(set.Key) != nil) && !alike(then, sightOf(live, key)) {
			behind[key] = then
		}
	}
	return behind
}

func (l lag) keys() []model.Key { return slices.SortedFunc(maps.Keys(l), model.Key.Compare) }

// lasts reports a cache that has not moved on one of them since.
func (l lag) lasts(cached *model.Snapshot) bool {
	for key, then := range l {
		if alike(then, sightOf(cached, key)) {
			return true
		}
	}
	return false
}

// sightOf returns the set, or the one slot, that a key names.
func sightOf(snap *model.Snapshot, key model.Key) sight {
	if set := snap.Set(key); set != nil {
		return sight{owner: set.UID, pods: set.Slots}
	}
	if set, ordinal := snap.Slot(key); set != nil {
		return sight{pods: []*model.Pod{set.At(ordinal)}}
	}
	return sight{pods: []*model.Pod{nil}}
}

func alike(then, now sight) bool {
	return then.owner == now.owner && slices.EqualFunc(then.pods, now.pods, func(a, b *model.Pod) bool {
		return a == b || a != nil && b != nil && a.UID == b.UID && a.Ready == b.Ready && a.Terminating == b.Terminating &&
			a.Restarts == b.Restarts && a.Since.Equal(b.Since) && maps.Equal(a.Labels, b.Labels)
	})
}
