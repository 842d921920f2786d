package simulation

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

// What the two controllers can see late.
const (
	// viewDeployments and viewReplicaSets are the Deployment controller's, and viewForPods the ReplicaSet controller's.
	viewDeployments = iota
	viewReplicaSets
	viewForPods
	views
)

// family is a Deployment with its ReplicaSets, the oldest first. A stored object is never changed.
type family struct {
	deployment  *appsv1.Deployment
	replicaSets []*appsv1.ReplicaSet
	// writes orders the states that a set has been in.
	writes int
}

// deployed is what a set has that is a Deployment.
type deployed struct {
	family
	seen [views]family
	// leaving has the pods that are terminating. Their slots have been filled again.
	leaving []*pod
	// podsDue means that the ReplicaSet controller has been told to look.
	podsDue bool
}

func where[T any](all []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !match(item) })
}

func named[T metav1.Object](all []T, name string) (found T) {
	if i := slices.IndexFunc(all, func(object T) bool { return object.GetName() == name }); i >= 0 {
		return all[i]
	}
	return found
}

func without[T metav1.Object](all []T, name string) []T {
	return where(all, func(object T) bool { return object.GetName() != name })
}

// stored returns a new list, in which an object has been created or replaced.
func stored[T metav1.Object](w *world, all []T, object T) []T {
	object.SetResourceVersion(w.nextVersion())
	if i := slices.IndexFunc(all, func(old T) bool { return old.GetName() == object.GetName() }); i >= 0 {
		return slices.Replace(slices.Clone(all), i, i+1, object)
	}
	object.SetNamespace(namespace)
	object.SetUID(types.UID(object.GetName() + "#" + object.GetResourceVersion()))
	object.SetCreationTimestamp(metav1.NewTime(stamp(w.now)))
	object.SetGeneration(1)
	return append(slices.Clip(all), object)
}

func (w *world) nextVersion() string { return strconv.Itoa(int(w.moment().tick)) }

// stamp is a time as the API server keeps it.
func stamp(at time.Duration) time.Time { return epoch.Add(at.Truncate(time.Second)) }

func controlledBy(kind string, owner metav1.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)}}
}

// deploy makes a set a Deployment that Kubernetes has rolled once before.
func (w *world) deploy(s *set) {
	s.deployed = &deployed{}
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: s.name, UID: types.UID(s.uid), Labels: s.labels(), Generation: 1}}
	d.Spec.Selector, d.Spec.MinReadySeconds = &metav1.LabelSelector{MatchLabels: s.labels()}, int32(w.Fleet.MinReady)
	if !w.Fleet.NoHistory {
		d.Spec.Replicas, d.Spec.Template = new(int32(0)), w.manifestOf(s, ancient).PodTemplateSpec
		w.createReplicaSet(s, d)
		s.previous = ancient
	}
	d.Spec.Replicas, d.Spec.Template = new(int32(s.replicas)), w.manifestOf(s, s.template).PodTemplateSpec
	w.createReplicaSet(s, d)
	for _, r := range s.replicaSets {
		r.Status = appsv1.ReplicaSetStatus{Replicas: *r.Spec.Replicas, ReadyReplicas: *r.Spec.Replicas, ObservedGeneration: 1}
	}
	n := *d.Spec.Replicas
	d.ResourceVersion, d.Status = w.nextVersion(), appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: n, ReadyReplicas: n, UpdatedReplicas: n}
	s.deployment = d
	s.seen = [views]family{s.family, s.family, s.family}
}

// ancient is the template that a Deployment had before a run.
var ancient = template{config: -1}

// redeploy is the owner's write. Some tools replace the object, and so drop whatever the daemon has put there.
func (w *world) redeploy(s *set, old spec) {
	scaled := old
	if scaled.replicas = s.replicas; scaled == s.spec {
		// The scale subresource passes no mutating webhook.
		d := *s.deployment
		d.Spec.Replicas, d.Generation = new(int32(s.replicas)), d.Generation+1
		w.storeDeployment(s, &d)
		return
	}
	w.updateDeployment(s, "owner", func(d *appsv1.Deployment) {
		d.Spec.Replicas, d.Spec.Template = new(int32(s.replicas)), w.manifestOf(s, s.template).PodTemplateSpec
		hold := d.Annotations[model.AnnotationHeld]
		if d.Annotations = w.annotations(s); w.Fleet.Replaces || s.suspended != old.suspended {
			d.Spec.Paused = s.suspended
		}
		if !w.Fleet.Replaces && hold != "" {
			d.Annotations[model.AnnotationHeld] = hold
		}
		if s.departs && !old.departs {
			delete(d.Labels, model.LabelGroup)
		}
	})
}

func (w *world) updateDeployment(s *set, manager string, change func(*appsv1.Deployment)) {
	old, next := s.deployment, s.deployment.DeepCopy()
	change(next)
	w.admitDeployment(old, next, manager)
	next.Generation++
	if next.Spec.Paused != old.Spec.Paused {
		w.logf("%s is %s", s, either(next.Spec.Paused, "paused", "resumed"))
	}
	w.storeDeployment(s, next)
	if next.Labels[model.LabelGroup] == "" && !s.outside {
		w.letGo(s)
	}
}

func (w *world) storeDeployment(s *set, d *appsv1.Deployment) {
	d.ResourceVersion, s.deployment = w.nextVersion(), d
	w.publishSet(s)
	w.inform(s, viewDeployments)
}

func (w *world) storeReplicaSets(s *set, all []*appsv1.ReplicaSet) {
	s.replicaSets = all
	w.publishReplicaSets(s)
	w.inform(s, viewForPods)
	w.inform(s, viewReplicaSets)
}

// inform has a controller see the present objects, after its lag.
func (w *world) inform(s *set, view int) {
	s.writes++
	now := s.family
	w.after(w.viewLag[view], func() {
		if now.writes > s.seen[view].writes {
			s.seen[view] = now
		}
		if view != viewForPods {
			w.syncDeployment(s)
			return
		}
		// Both controllers really share one cache of ReplicaSets. Once a set has been at zero, the daemon has nothing else to go by.
		if s.parked && now.writes > s.seen[viewReplicaSets].writes {
			s.seen[viewReplicaSets] = now
		}
		w.syncReplicaSets(s)
	})
}

func sameTemplate(r *appsv1.ReplicaSet, d *appsv1.Deployment) bool {
	a, b := &r.Spec.Template, &d.Spec.Template
	return len(a.Labels) == len(b.Labels)+1 && len(a.Annotations) == len(b.Annotations) && templateIn(&a.Spec) == templateIn(&b.Spec)
}

// syncDeployment is the Deployment controller, short of rolling pods: that it would is a fault.
// Left out is a change that comes before it has seen its own first pods asked for. It may then scale up a second ReplicaSet.
func (w *world) syncDeployment(s *set) {
	if w.now < w.controllerBack {
		return
	}
	d, seen := s.seen[viewDeployments].deployment, s.seen[viewReplicaSets].replicaSets
	matching := where(seen, func(r *appsv1.ReplicaSet) bool { return sameTemplate(r, d) })
	active := where(seen, func(r *appsv1.ReplicaSet) bool { return *r.Spec.Replicas > 0 })
	if len(active) > 1 || !d.Spec.Paused && len(active) == 1 && (len(matching) == 0 || matching[0] != active[0]) {
		// To roll a ReplicaSet that has been deleted restarts nothing.
		if !slices.ContainsFunc(active, func(r *appsv1.ReplicaSet) bool { return named(s.replicaSets, r.Name) == nil }) {
			w.fail("unguarded", "Kubernetes rolls %s itself", s)
		}
		return
	}
	if !d.Spec.Paused && len(matching) == 0 {
		if w.createReplicaSet(s, d) {
			w.storeReplicaSets(s, s.replicaSets)
			s.seen[viewReplicaSets] = s.family
		}
		return
	}
	newest := seen[max(0, len(seen)-1):]
	if choice := slices.Concat(active, matching, newest); len(choice) > 0 && *choice[0].Spec.Replicas != *d.Spec.Replicas {
		w.changeReplicaSet(s, choice[0], func(r *appsv1.ReplicaSet) {
			w.logf("Kubernetes scales ReplicaSet %s to %d", r.Name, *d.Spec.Replicas)
			r.Spec.Replicas, r.Generation = d.Spec.Replicas, r.Generation+1
		})
		if len(active) == 0 {
			s.seen[viewReplicaSets] = s.family
		}
		return
	}
	status := appsv1.DeploymentStatus{ObservedGeneration: d.Generation}
	for _, r := range seen {
		status.Replicas, status.ReadyReplicas = status.Replicas+r.Status.Replicas, status.ReadyReplicas+r.Status.ReadyReplicas
		if len(matching) > 0 && r == matching[0] {
			status.UpdatedReplicas = r.Status.Replicas
		} else if w.Fleet.NoHistory && *r.Spec.Replicas+r.Status.Replicas == 0 && r.Generation == r.Status.ObservedGeneration && named(s.replicaSets, r.Name) == r {
			w.logf("Kubernetes prunes ReplicaSet %s", r.Name)
			w.storeReplicaSets(s, without(s.replicaSets, r.Name))
		}
	}
	counts := func(s appsv1.DeploymentStatus) [4]int64 {
		return [4]int64{s.ObservedGeneration, int64(s.Replicas), int64(s.ReadyReplicas), int64(s.UpdatedReplicas)}
	}
	if d == s.deployment && counts(status) != counts(d.Status) {
		next := *d
		next.Status = status
		w.storeDeployment(s, &next)
	}
}

// createReplicaSet finds its own earlier attempt by name, and takes another name after a collision, as Kubernetes does.
func (w *world) createReplicaSet(s *set, d *appsv1.Deployment) (created bool) {
	template := d.Spec.Template
	hash := w.manifestOf(s, templateIn(&template.Spec)).converted.Hash[:6]
	for taken := named(s.replicaSets, s.name+"-"+hash); taken != nil; taken = named(s.replicaSets, s.name+"-"+hash) {
		if sameTemplate(taken, d) {
			return false
		}
		hash += "x"
	}
	template.Labels = maps.Clone(template.Labels)
	template.Labels[hashLabel] = hash
	if w.now > 0 {
		w.logf("Kubernetes makes ReplicaSet %s-%s of %s", s, hash, templateIn(&template.Spec))
	}
	s.replicaSets = stored(w, s.replicaSets, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: s.name + "-" + hash, Labels: template.Labels, OwnerReferences: controlledBy(model.KindDeployment, d),
			Annotations: map[string]string{"deployment.kubernetes.io/revision": w.nextVersion()},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: d.Spec.Replicas, Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
	})
	return true
}

// changeReplicaSet fails if what a controller has seen is out of date. The change must replace what it would alter.
func (w *world) changeReplicaSet(s *set, seen *appsv1.ReplicaSet, change func(*appsv1.ReplicaSet)) {
	if named(s.replicaSets, seen.Name) == seen {
		next := *seen
		change(&next)
		w.storeReplicaSets(s, stored(w, s.replicaSets, &next))
	}
}

func (w *world) callReplicaSets(s *set) {
	if !s.podsDue {
		s.podsDue = true
		w.after(0, func() {
			s.podsDue = false
			w.syncReplicaSets(s)
		})
	}
}

// syncReplicaSets is the ReplicaSet controller. It replaces a pod as soon as that is terminating.
func (w *world) syncReplicaSets(s *set) {
	for _, r := range s.seen[viewForPods].replicaSets {
		if live := named(s.replicaSets, r.Name); live == nil || live.UID != r.UID || w.now < w.controllerBack {
			continue
		}
		w.adopt(s, r.UID, r.Labels[hashLabel])
		pods := where(s.pods(), func(p *pod) bool { return p.owner == string(r.UID) })
		slices.SortStableFunc(pods, keptFirst)
		for _, p := range pods[min(len(pods), int(*r.Spec.Replicas)):] {
			w.terminate(p)
		}
		for range int(*r.Spec.Replicas) - len(pods) {
			if free := slices.IndexFunc(s.slots[:], func(slot slot) bool { return slot.pod == nil }); free >= 0 {
				w.startPod(w.newPod(s, free, r))
			}
		}
		status := appsv1.ReplicaSetStatus{ObservedGeneration: r.Generation}
		for _, p := range s.pods() {
			if p.owner == string(r.UID) {
				status.Replicas, status.ReadyReplicas = status.Replicas+1, status.ReadyReplicas+int32(rank(p.ready))
			}
		}
		if old := r.Status; status.Replicas != old.Replicas || status.ReadyReplicas != old.ReadyReplicas || r.Generation != old.ObservedGeneration {
			w.changeReplicaSet(s, r, func(r *appsv1.ReplicaSet) { r.Status = status })
		}
	}
	w.seat(s)
}

// keptFirst orders pods as a ReplicaSet with too many spares them.
func keptFirst(a, b *pod) int {
	return cmp.Or(rank(a == nil)-rank(b == nil), rank(b.serving())-rank(a.serving()), rank(b.prized())-rank(a.prized()), cmp.Compare(a.number(), b.number()))
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}

// seat keeps the slots of a Deployment a mere count, and reads that in the daemon's favour. The pods that it would spare
// sit in the lowest. New pods are alike, so one that is up makes up for what the daemon has taken before anything else.
func (w *world) seat(s *set) {
	if slices.ContainsFunc(s.slots[s.replicas:], func(slot slot) bool { return slot.pod != nil }) {
		slices.SortStableFunc(s.slots[:], func(a, b slot) int { return keptFirst(a.pod, b.pod) })
	}
	for i := range s.slots {
		if p := s.slots[i].pod; p != nil {
			p.ordinal = i
		}
	}
	follows := func(slot *slot, g *grant) bool { return slot.pod == nil || slot.added || slot.pod.born > g.given.tick }
	for i := range s.replicas {
		for j := range s.replicas {
			up, down := &s.slots[i], &s.slots[j]
			if !w.judge.up(up.pod) || w.judge.up(down.pod) {
				continue
			}
			// A pod that has not gone yet keeps one slot down, whichever that is.
			if g := up.taken; g != nil && !g.pod.gone && follows(down, g) && (down.taken == nil || down.taken.pod.gone && follows(up, down.taken)) {
				up.taken, down.taken = down.taken, g
			} else if g := down.taken; up.taken == nil && g != nil && g.pod.gone && follows(up, g) {
				up.taken, down.taken = g, nil
			}
			if up.added && !down.added {
				up.added, down.added = false, true
			}
		}
	}
}

// deleteReplicaSet is a person's delete of the one that has the pods, or in variant 1 of all. Their pods go with them.
func (w *world) deleteReplicaSet(st step) {
	s := w.setOf(st)
	if s.deployed == nil || s.outside {
		return
	}
	// Left out: a controller that has not seen the resume yet. It would scale an old ReplicaSet up, and then roll it.
	if s.aim = nil; !s.deployment.Spec.Paused {
		s.seen[viewDeployments] = s.family
	}
	w.storeReplicaSets(s, where(s.replicaSets, func(r *appsv1.ReplicaSet) bool { return st.N == 0 && *r.Spec.Replicas == 0 }))
	w.collect(s)
}

// collect is the garbage collector. Without their ReplicaSet, pods belong to no set.
func (w *world) collect(s *set) {
	orphan := func(p *pod) bool {
		return p.owner != "" && !slices.ContainsFunc(s.replicaSets, func(r *appsv1.ReplicaSet) bool { return string(r.UID) == p.owner })
	}
	for _, p := range where(s.pods(), orphan) {
		w.terminate(p)
	}
	for i := range s.slots {
		if g := s.slots[i].taken; g != nil && orphan(g.pod) {
			s.slots[i].taken = nil
		}
	}
}
