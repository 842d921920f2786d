package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/standby"
)

// spare is what a pod has that the daemon has made for a standby. It has no slot unless it takes over.
type spare struct {
	id string
	// follows is the address of a worker's coordinator.
	follows string
	// marked means that it still has the standby's label, and joined that it has those of its set.
	marked, joined bool
	joinedAt       time.Duration
	// seenReady means that it has been Ready for long enough to be seen so.
	seenReady bool
}

// sparesOf lists the pods of a standby that have not gone.
func (w *world) sparesOf(id string) []*pod {
	return where(w.spares, func(p *pod) bool { return p.id == id })
}

func (w *world) spareNamed(name string) *pod {
	return first(w.spares, func(p *pod) bool { return p.name == name })
}

// spareHead returns a standby's coordinator, if that answers.
func (w *world) spareHead(id string) *pod {
	return first(w.sparesOf(id), func(p *pod) bool { return p.set.coordinator && p.ready && !p.terminating })
}

func first[T any](all []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}

// aside reports a standby's pod that no set has.
func (p *pod) aside() bool { return p.spare != nil && !p.joined }

// unadopted reports a successor that its set does not count yet.
func (p *pod) unadopted() bool { return p.spare != nil && p.owner == "" }

// prized reports a pod with a high cost of deletion.
func (p *pod) prized() bool { return p != nil && p.spare != nil && p.marked }

// makeSpare goes by the object alone, as a kubelet would.
func (w *world) makeSpare(object *corev1.Pod) {
	s := w.ownerOf(object.Name)
	w.uids++
	p := &pod{
		set: s, name: object.Name, since: w.moment(), uid: strconv.Itoa(w.uids), ip: fmt.Sprintf("10.0.%d.%d", w.uids/256, w.uids%256), created: w.now, born: w.tick,
		spare: &spare{id: object.Labels[model.LabelStandby], marked: true}, unschedulable: w.now < w.noRoom,
	}
	for _, variable := range object.Spec.Containers[0].Env {
		if _, address, found := strings.Cut(variable.Value, "-Ddiscovery.uri=http://"); found {
			p.follows, _, _ = strings.Cut(address, ":")
		}
	}
	object.Namespace, object.UID = namespace, types.UID(p.uid)
	w.read(p, object)
	w.spares = append(w.spares, p)
	w.logf("%s is made for a standby from %s%s", p, p.version, when(p.unschedulable, ", and has no node"))
	w.judge.spareBirth(p)
	w.startPod(p)
}

// fillNodes leaves no room for a standby's new pods for a while.
func (w *world) fillNodes(s step) {
	w.noRoom = max(w.noRoom, w.now+s.For.duration())
	w.after(s.For.duration(), func() {
		for _, p := range where(w.spares, func(p *pod) bool { return p.unschedulable && w.now >= w.noRoom }) {
			p.unschedulable = false
			w.startPod(p)
		}
	})
}

// stopSpare ends a pod that is aside, within its grace period.
func (w *world) stopSpare(p *pod, grace time.Duration) {
	if !p.terminating {
		p.terminating, p.graceEnds = true, w.now+grace
		w.publishSpares()
		w.after(grace, func() { w.remove(p) })
	}
}

// join puts a coordinator behind its cluster's Service. A ReplicaSet then adopts it, and keeps it before any other.
func (w *world) join(p *pod) {
	s := p.set
	p.joined, p.ordinal = true, slices.IndexFunc(s.slots[:], func(slot slot) bool { return slot.pod == nil })
	p.slot().pod, p.joinedAt, s.cluster.heads = p, w.now, append(s.cluster.heads, p.uid)
	w.after(registration, w.wakeAll)
	w.judge.birth(p, true)
	w.reconcile(s)
}

// adopt is the ReplicaSet controller's first step.
func (w *world) adopt(s *set, owner types.UID, hash string) {
	for _, p := range where(s.pods(), func(p *pod) bool { return p.owner == "" && p.object.Labels[hashLabel] == hash }) {
		w.logf("a ReplicaSet adopts %s", p)
		p.owner = string(owner)
		w.publishPods(s)
	}
}

// pickSpare picks one of the pods that are aside, if there is any.
func (w *world) pickSpare(s step) *pod {
	all := where(w.spares, func(p *pod) bool { return p.aside() && !p.terminating })
	if len(all) == 0 {
		return nil
	}
	return all[s.Pod%len(all)]
}

// publishSpares also gives a new version to each that has changed.
func (w *world) publishSpares() {
	w.spares = where(w.spares, func(p *pod) bool { return p.marked && !p.gone })
	var all []*model.StandbyPod
	for _, p := range w.spares {
		all = append(all, standby.Convert(p.object, func(*corev1.Pod) *model.Pod { return w.show(p) }))
	}
	w.spareVersions = append(w.spareVersions, all)
	w.published(kindStandbys)
}
