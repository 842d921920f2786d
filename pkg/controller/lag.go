package controller

import (
	"maps"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// lag has what the cache showed where the last live read knew better.
// A plan that went by the cache again would undo the last one, and drop its timers and questions.
type lag struct {
	// sets has resource versions. Every live read lists the sets.
	sets map[model.Key]string
	// pods has single slots, and all those of a set that was read whole.
	pods map[model.Key][]*model.Pod
}

func lagOf(cached, live *model.Snapshot) lag {
	behind := lag{sets: map[model.Key]string{}, pods: map[model.Key][]*model.Pod{}}
	for _, set := range cached.Sets {
		if now := live.Set(set.Key); now != nil && now.ResourceVersion != set.ResourceVersion {
			behind.sets[set.Key] = set.ResourceVersion
		}
	}
	for key := range live.Fresh {
		set, _ := live.Slot(key)
		whole := live.Set(key) != nil && cached.Set(key) != nil
		single := set != nil && !live.Fresh[set.Key] && cached.Set(set.Key) != nil
		// A set that has been made again has the same pods, under another owner.
		_, setBehind := behind.sets[key]
		if then := podsAt(cached, key); (whole || single) && (setBehind || !alike(then, podsAt(live, key))) {
			behind.pods[key] = then
		}
	}
	return behind
}

// keys names the pods and sets whose pods must be read again.
func (l lag) keys() []model.Key { return slices.SortedFunc(maps.Keys(l.pods), model.Key.Compare) }

// lasts reports a cache that has not moved on one of them since.
func (l lag) lasts(cached *model.Snapshot) bool {
	for key, then := range l.sets {
		if set := cached.Set(key); set != nil && set.ResourceVersion == then {
			return true
		}
	}
	for key, then := range l.pods {
		if alike(then, podsAt(cached, key)) {
			return true
		}
	}
	return false
}

// podsAt returns the slots of the set, or the one slot, that a key names.
func podsAt(snap *model.Snapshot, key model.Key) []*model.Pod {
	if set := snap.Set(key); set != nil {
		return set.Slots
	}
	if set, ordinal := snap.Slot(key); set != nil {
		return []*model.Pod{set.At(ordinal)}
	}
	return []*model.Pod{nil}
}

func alike(then, now []*model.Pod) bool {
	return slices.EqualFunc(then, now, func(a, b *model.Pod) bool {
		return a == b || a != nil && b != nil && a.UID == b.UID && a.Ready == b.Ready && a.Terminating == b.Terminating &&
			a.Restarts == b.Restarts && a.Since.Equal(b.Since) && maps.Equal(a.Labels, b.Labels)
	})
}
