package volumes

import (
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// schedulingPatience lets a new pod wait for its claims to be made and bound before anybody looks into it.
	schedulingPatience = 5 * time.Second
	// maxStuck bounds the pods that are looked into at once.
	maxStuck = 100
)

// Needs is what a plan must know about storage. For most groups, most of the time, that is nothing.
type Needs struct {
	Sets []*model.Set
	Pods []Stuck
	// Wake is when a pod will have waited long enough to be among Pods; zero for none.
	Wake time.Time
}

// Stuck is a pod that is down, perhaps on account of its claims.
type Stuck struct {
	Set *model.Set
	Pod *model.Pod
}

// Key names the pod.
func (s Stuck) Key() model.Key { return s.Set.Pod(s.Pod.Ordinal) }

// Needed lists what to read, the most pressing first.
func Needed(snap *model.Snapshot) Needs {
	var needs Needs
	if !snap.Unknown.None() {
		return needs
	}
	timers := model.NewTimers(snap.Now, nil)
	for _, set := range snap.Sets {
		if set.Key == snap.Ledger.Resize.Set {
			needs.Sets = slices.Insert(needs.Sets, 0, set)
		} else if len(larger(set.SetObject, set.Sizes)) > 0 {
			needs.Sets = append(needs.Sets, set)
		}
		if len(set.Volumes) == 0 || set.Deleting {
			continue
		}
		for _, pod := range set.Slots {
			if unschedulable(pod) && timers.Reached(pod.Since.Add(min(schedulingPatience, snap.Config.Volumes.ReleaseAfter))) {
				needs.Pods = append(needs.Pods, Stuck{Set: set, Pod: pod})
			}
		}
	}
	rank := func(pod Stuck) int {
		switch {
		case pod.Key() == snap.Ledger.DiskLoss.Pod:
			return 0
		case pod.Set.GivesUpDisks == "":
			return 3
		case snap.Ledger.Hold(pod.Key()) != nil:
			// Its hold may use up the set's repairs, which the release of another pod could need.
			return 1
		}
		return 2
	}
	slices.SortStableFunc(needs.Pods, func(a, b Stuck) int { return rank(a) - rank(b) })
	needs.Pods, needs.Wake = needs.Pods[:min(len(needs.Pods), maxStuck)], timers.Wake
	return needs
}

func unschedulable(pod *model.Pod) bool {
	return pod != nil && pod.Pending && pod.Unschedulable && !pod.Terminating
}

// larger returns those of the sizes that are above their claim templates'.
func larger(set *model.SetObject, sizes map[string]int64) map[string]int64 {
	var found map[string]int64
	for _, template := range set.Volumes {
		if size := sizes[template.Name]; size > template.Size && !template.Ephemeral {
			if found == nil {
				found = map[string]int64{}
			}
			found[template.Name] = size
		}
	}
	return found
}

// TemplateOf finds the claim template that gives some pod of the set a claim of this name.
func TemplateOf(set *model.SetObject, claim model.Key) (model.VolumeTemplate, bool) {
	stem, _, ok := claim.Slot()
	for _, template := range set.Volumes {
		if name, cut := strings.CutPrefix(stem.Name, template.Name+"-"); ok && cut && name == set.Name && !template.Ephemeral {
			return template, true
		}
	}
	return model.VolumeTemplate{}, false
}

// HasOrphan reports a running pod that nothing owns, as after a delete that left the set's pods alone.
func HasOrphan(set *model.Set) bool {
	return slices.ContainsFunc(set.Slots, func(pod *model.Pod) bool { return pod != nil && pod.OwnerUID == "" && !pod.Terminating })
}
