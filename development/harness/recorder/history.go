package recorder

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// Slot is one ordinal of a set. It is down while its pod is missing, terminating or not Ready, provided that it has
// been up before and its set still wants it. So scaling takes nothing down.
type Slot struct {
	Namespace, Set, Pod, Cluster, Role string
	Ordinal                            int
}

func (s Slot) String() string { return s.Pod }

// Deletion is the deletion of a pod that its set still wanted, by whoever.
type Deletion struct {
	Slot
	UID   types.UID
	Image string
	// WasUp is false if the pod was not Ready anyway.
	WasUp bool
	// At is when it began to terminate, Gone when it had ended, and Back when its slot was next up. Zero means not yet.
	At, Gone, Back time.Time
	// Down is every other slot that was down at that moment.
	Down []Slot
}

// Moment lists the slots that were down from a time until the next Moment.
type Moment struct {
	At   time.Time
	Down []Slot
}

// History is what a Recorder saw, oldest first.
type History struct {
	Deletions []Deletion
	Moments   []Moment
	// MostRunning has, by Deployment, the most pods at one time that were not terminating.
	MostRunning map[string]int
}

// Order returns the names of the deleted pods.
func (h History) Order() []string {
	var pods []string
	for _, deletion := range h.Deletions {
		pods = append(pods, deletion.Pod)
	}
	return pods
}

// Restarts counts the deletions of each pod name.
func (h History) Restarts() map[string]int {
	restarts := map[string]int{}
	for _, deletion := range h.Deletions {
		restarts[deletion.Pod]++
	}
	return restarts
}

// Down returns the slots that are down at the end.
func (h History) Down() []Slot {
	if len(h.Moments) == 0 {
		return nil
	}
	return h.Moments[len(h.Moments)-1].Down
}

// most returns the most distinct keys that were down at one time. Slots with an empty key are left out.
func (h History) most(key func(Slot) string) int {
	most := 0
	for _, moment := range h.Moments {
		keys := map[string]bool{}
		for _, slot := range moment.Down {
			keys[key(slot)] = true
		}
		delete(keys, "")
		most = max(most, len(keys))
	}
	return most
}

// MostSetsDown returns the most sets that had a slot down at one time.
func (h History) MostSetsDown() int { return h.most(func(s Slot) string { return s.Set }) }

// MostPodsDown returns the most slots that were down at one time, of the named sets or of all.
func (h History) MostPodsDown(sets ...string) int {
	return h.mostPods(func(s Slot) bool { return len(sets) == 0 || slices.Contains(sets, s.Set) })
}

// MostCoordinatorsDown returns the most coordinators that were down at one time.
func (h History) MostCoordinatorsDown() int {
	return h.mostPods(func(s Slot) bool { return s.Role == fleet.Coordinator })
}

func (h History) mostPods(counts func(Slot) bool) int {
	return h.most(func(s Slot) string {
		if counts(s) {
			return s.Pod
		}
		return ""
	})
}

// Span returns the time from the first deletion until the last of their slots was back.
func (h History) Span() time.Duration {
	var span time.Duration
	for _, deletion := range h.Deletions {
		if !deletion.Back.IsZero() {
			span = max(span, deletion.Back.Sub(h.Deletions[0].At))
		}
	}
	return span
}

// OverLimit divides Span by the time that the pods themselves took to restart. For a finished rollout of one pod at
// a time, 1 is the best possible.
func (h History) OverLimit() float64 {
	var restarting time.Duration
	for _, deletion := range h.Deletions {
		restarting += deletion.Back.Sub(deletion.At)
	}
	return float64(h.Span()) / float64(restarting)
}

// String is a timeline, for the log of a failed test.
func (h History) String() string {
	const clock = "15:04:05.000"
	var lines []string
	for _, d := range h.Deletions {
		lines = append(lines, fmt.Sprintf("%s deleted %s (%s)", d.At.UTC().Format(clock), d.Pod, d.Image))
	}
	for _, m := range h.Moments {
		lines = append(lines, fmt.Sprintf("%s down: %v", m.At.UTC().Format(clock), m.Down))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// world is the state after some of the changes.
type world struct {
	History
	sets      map[string]change
	pods      map[string]change
	counted   map[string]*counted
	beenUp    map[string]bool
	down      map[string]Slot
	returning map[string][]int // Deletions whose slot is not back yet.
}

func replay(changes []change, since int64) History {
	w := world{sets: map[string]change{}, pods: map[string]change{}, counted: map[string]*counted{}, beenUp: map[string]bool{}, down: map[string]Slot{}, returning: map[string][]int{}}
	for _, c := range changes {
		before := len(w.down)
		switch {
		case c.counted:
			w.applyCounted(c)
		case c.isSet:
			w.applySet(c)
		case c.slot.Set != "":
			w.applyPod(c)
		}
		if c.version <= since {
			w.History = History{}
			clear(w.returning)
			for _, d := range w.counted {
				d.returning = nil
			}
		}
		if len(w.down) != before || len(w.Moments) == 0 && len(w.down) > 0 {
			w.Moments = append(w.Moments, Moment{At: c.at, Down: w.downSlots()})
		}
	}
	return w.History
}

func (w *world) downSlots() []Slot {
	return slices.SortedFunc(maps.Values(w.down), func(a, b Slot) int { return cmp.Compare(a.Pod, b.Pod) })
}

// wanted is true while a set is absent too, as its pods may be orphans that go on serving.
func (w *world) wanted(s Slot) bool {
	set, known := w.sets[s.Set]
	return !known || s.Ordinal >= set.first && s.Ordinal < set.first+set.replicas
}

func (w *world) applySet(c change) {
	old := w.sets[c.slot.Set]
	w.sets[c.slot.Set] = c
	if old.first == c.first && old.replicas == c.replicas {
		return
	}
	for name, pod := range w.pods {
		if !w.wanted(pod.slot) {
			delete(w.beenUp, name)
			delete(w.down, name)
		}
	}
}

func (w *world) applyPod(c change) {
	name := c.slot.Pod
	old := w.pods[name]
	w.pods[name] = c
	if !w.wanted(c.slot) {
		return
	}
	if (c.terminating || c.gone) && old.uid == c.uid && !old.terminating {
		others := slices.DeleteFunc(w.downSlots(), func(s Slot) bool { return s.Pod == name })
		w.returning[name] = append(w.returning[name], len(w.Deletions))
		w.Deletions = append(w.Deletions, Deletion{Slot: c.slot, UID: c.uid, Image: c.image, WasUp: old.up, At: c.at, Down: others})
	}
	up := c.up && !c.gone
	for _, i := range w.returning[name] {
		if deletion := &w.Deletions[i]; c.gone && deletion.UID == c.uid {
			deletion.Gone = c.at
		} else if up {
			deletion.Back = c.at
		}
	}
	if up {
		w.beenUp[name] = true
		delete(w.down, name)
		delete(w.returning, name)
	} else if w.beenUp[name] {
		w.down[name] = c.slot
	}
}
