package recorder

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"
)

// counted is a Deployment. Its pods have no ordinals, so its slots are a count: it has as many down as it has fewer
// pods up than it once had, and at least as many as it has deleted pods still terminating.
type counted struct {
	replicas, beenUp int
	pods             map[types.UID]change
	// leaving has the terminating pods that it still wanted.
	leaving map[types.UID]bool
	// returning lists the Deletions that have not been made up for.
	returning []int
}

func (d *counted) count(match func(change) bool) (n int) {
	for _, pod := range d.pods {
		if match(pod) {
			n++
		}
	}
	return n
}

func (w *world) applyCounted(c change) {
	d := w.counted[c.slot.Set]
	if d == nil {
		d = &counted{pods: map[types.UID]change{}, leaving: map[types.UID]bool{}}
		w.counted[c.slot.Set] = d
	}
	if c.isSet {
		d.replicas = c.replicas
	} else {
		w.applyCountedPod(d, c)
	}
	up := d.count(func(pod change) bool { return pod.up })
	d.beenUp = min(d.replicas, max(d.beenUp, up))
	down := min(d.replicas, max(d.beenUp-up, len(d.leaving)))
	for i := 0; ; i++ {
		slot := c.slot
		slot.Ordinal, slot.Pod = i, c.slot.Set+"-"+strconv.Itoa(i)
		if _, was := w.down[slot.Pod]; i < down {
			w.down[slot.Pod] = slot
		} else if delete(w.down, slot.Pod); !was {
			break
		}
	}
	spare := len(d.returning) - down
	d.returning = slices.DeleteFunc(d.returning, func(i int) bool {
		back := spare > 0 && !w.Deletions[i].Gone.IsZero()
		if back {
			w.Deletions[i].Back, spare = c.at, spare-1
		}
		return back
	})
}

func (w *world) applyCountedPod(d *counted, c change) {
	running := func(pod change) bool { return !pod.terminating }
	old, known := d.pods[c.uid]
	// A pod beyond the number wanted is dropped by scaling. One that a surge has replaced is still a restart.
	scaled := d.count(func(pod change) bool { return running(pod) && pod.owner == c.owner }) > d.replicas
	if (c.terminating || c.gone) && known && !old.terminating && !scaled {
		d.leaving[c.uid], d.returning = true, append(d.returning, len(w.Deletions))
		w.Deletions = append(w.Deletions, Deletion{Slot: c.slot, UID: c.uid, Image: c.image, WasUp: old.up, At: c.at, Down: w.downSlots()})
	}
	if d.pods[c.uid] = c; c.gone {
		delete(d.pods, c.uid)
		delete(d.leaving, c.uid)
		for _, i := range d.returning {
			if w.Deletions[i].UID == c.uid {
				w.Deletions[i].Gone = c.at
			}
		}
	}
	if w.MostRunning == nil {
		w.MostRunning = map[string]int{}
	}
	w.MostRunning[c.slot.Set] = max(w.MostRunning[c.slot.Set], d.count(running))
}

// SetOrder returns the set of each deleted pod.
func (h History) SetOrder() []string {
	var sets []string
	for _, deletion := range h.Deletions {
		sets = append(sets, deletion.Set)
	}
	return sets
}
