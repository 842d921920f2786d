package simulation

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	hashLabel = appsv1.DefaultDeploymentUniqueLabelKey
	// crashing is the image whose pods never get Ready.
	crashing = "crashing"
)

// objects is the API server's state, or somebody's view of it. A stored object is never changed.
type objects struct {
	deployment *appsv1.Deployment
	// replicaSets has the oldest first.
	replicaSets []*appsv1.ReplicaSet
	pods        []*corev1.Pod
}

// set is one Deployment, with what each of Kubernetes' two controllers has seen of it.
type set struct {
	*world
	objects
	name                   string
	forDeployment, forPods objects
	books
}

func (s *set) replicas() int { return int(*s.deployment.Spec.Replicas) }
func (s *set) image() string { return image(s.deployment.Spec.Template.Spec) }

func image(spec corev1.PodSpec) string { return spec.Containers[0].Image }
func running(pod *corev1.Pod) bool     { return pod.DeletionTimestamp == nil }
func up(pod *corev1.Pod) bool          { return running(pod) && pod.Status.Phase == corev1.PodRunning }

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

// store returns a new list, in which an object has been created or replaced.
func store[T metav1.Object](w *world, all []T, object T) []T {
	object.SetResourceVersion(w.nextVersion())
	if i := slices.IndexFunc(all, func(old T) bool { return old.GetName() == object.GetName() }); i >= 0 {
		return slices.Replace(slices.Clone(all), i, i+1, object)
	}
	object.SetNamespace(namespace)
	object.SetUID(types.UID(object.GetResourceVersion()))
	object.SetCreationTimestamp(metav1.NewTime(w.now))
	object.SetGeneration(1)
	return append(slices.Clip(all), object)
}

func ownedBy(owner metav1.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{{Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)}}
}

// newSet has two revisions behind it, as if Kubernetes had rolled it once.
func (w *world) newSet(cluster string, role model.Role, replicas int) *set {
	s := &set{world: w, name: cluster + "-" + string(role)}
	labels := map[string]string{model.LabelGroup: group, model.LabelCluster: cluster, model.LabelRole: string(role)}
	for i, version := range []string{"v0", "v1"} {
		s.deployment = &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: s.name, UID: types.UID(s.name), Labels: labels, Generation: 1, ResourceVersion: w.nextVersion()},
			Spec: appsv1.DeploymentSpec{
				Replicas: new(int32(i * replicas)), Selector: &metav1.LabelSelector{MatchLabels: labels},
				Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Image: version}}}},
			},
		}
		if w.keeps {
			s.deployment.Spec.Template.Spec.Volumes = mount(original)
		}
		if w.auto {
			s.deployment.Spec.Template.Spec.Volumes = append(mount(original), mount(rules)...)
		}
		s.settle()
	}
	s.settle()
	s.settle()
	return s
}

// settle has every part of Kubernetes catch up, once.
func (s *set) settle() {
	s.forDeployment = s.objects
	s.syncDeployment()
	s.forPods = s.objects
	s.syncReplicaSets()
	for _, pod := range s.pods {
		s.advance(pod)
	}
}

func sameTemplate(r *appsv1.ReplicaSet, d *appsv1.Deployment) bool {
	a, b := r.Spec.Template, d.Spec.Template
	return image(a.Spec) == image(b.Spec) && len(a.Labels) == len(b.Labels)+1 && len(a.Annotations) == len(b.Annotations)
}

// syncDeployment is the Deployment controller, short of rolling pods: that it would is a fault.
func (s *set) syncDeployment() {
	d, seen := s.forDeployment.deployment, s.forDeployment.replicaSets
	matching := where(seen, func(r *appsv1.ReplicaSet) bool { return sameTemplate(r, d) })
	active := where(seen, func(r *appsv1.ReplicaSet) bool { return *r.Spec.Replicas > 0 })
	if len(active) > 1 || !d.Spec.Paused && len(active) == 1 && (len(matching) == 0 || matching[0] != active[0]) {
		s.fail("unguarded", "Kubernetes rolls %s itself", s.name)
		return
	}
	if !d.Spec.Paused && len(matching) == 0 {
		s.createReplicaSet(d)
		return
	}
	newest := seen[max(0, len(seen)-1):]
	if choice := slices.Concat(active, matching, newest); len(choice) > 0 && *choice[0].Spec.Replicas != *d.Spec.Replicas {
		s.changeReplicaSet(choice[0], func(r *appsv1.ReplicaSet) { r.Spec.Replicas, r.Generation = d.Spec.Replicas, r.Generation+1 })
		// Left out: a change that comes before it has seen its own scale-up from zero. It may then scale up a second ReplicaSet.
		if len(active) == 0 {
			s.forDeployment.replicaSets = s.replicaSets
		}
		return
	}
	status := appsv1.DeploymentStatus{ObservedGeneration: d.Generation}
	for _, r := range seen {
		status.Replicas, status.ReadyReplicas = status.Replicas+r.Status.Replicas, status.ReadyReplicas+r.Status.ReadyReplicas
		if len(matching) > 0 && r == matching[0] {
			status.UpdatedReplicas = r.Status.Replicas
		} else if s.noHistory && *r.Spec.Replicas+r.Status.Replicas == 0 && r.Generation == r.Status.ObservedGeneration && named(s.replicaSets, r.Name) == r {
			s.replicaSets = without(s.replicaSets, r.Name)
		}
	}
	if d == s.deployment && status.String() != d.Status.String() {
		s.deployment = d.DeepCopy()
		s.deployment.Status, s.deployment.ResourceVersion = status, s.nextVersion()
	}
}

func (s *set) createReplicaSet(d *appsv1.Deployment) {
	template := *d.Spec.Template.DeepCopy()
	// Kubernetes finds its own earlier attempt by name, and takes another name after a collision.
	hash := strings.ReplaceAll(image(template.Spec), "+", "")
	for taken := named(s.replicaSets, s.name+"-"+hash); taken != nil; taken = named(s.replicaSets, s.name+"-"+hash) {
		if sameTemplate(taken, d) {
			return
		}
		hash += "x"
	}
	template.Labels[hashLabel] = hash
	s.tell("Kubernetes makes ReplicaSet %s-%s", s.name, hash)
	s.replicaSets = store(s.world, s.replicaSets, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: s.name + "-" + hash, OwnerReferences: ownedBy(d), Annotations: map[string]string{"deployment.kubernetes.io/revision": s.nextVersion()},
		},
		Spec: appsv1.ReplicaSetSpec{Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: template},
	})
}

// changeReplicaSet fails if what a controller has seen is out of date.
func (s *set) changeReplicaSet(seen *appsv1.ReplicaSet, change func(*appsv1.ReplicaSet)) {
	if named(s.replicaSets, seen.Name) == seen {
		next := seen.DeepCopy()
		change(next)
		s.replicaSets = store(s.world, s.replicaSets, next)
	}
}

// syncReplicaSets is the ReplicaSet controller. It replaces a pod as soon as that is terminating.
func (s *set) syncReplicaSets() {
	for _, r := range s.forPods.replicaSets {
		if live := named(s.replicaSets, r.Name); live == nil || live.UID != r.UID {
			continue
		}
		pods := where(s.pods, func(pod *corev1.Pod) bool { return running(pod) && pod.OwnerReferences[0].UID == r.UID })
		ready := where(pods, up)
		for range int(*r.Spec.Replicas) - len(pods) {
			pod := &corev1.Pod{Spec: r.Spec.Template.Spec, ObjectMeta: metav1.ObjectMeta{
				Name: r.Name + "-" + strconv.Itoa(10000+s.version), Labels: r.Spec.Template.Labels, OwnerReferences: ownedBy(r),
			}}
			s.tell("%s is made from %s", pod.Name, image(pod.Spec))
			if s.keeps {
				pod = pod.DeepCopy()
				s.admit(pod)
			}
			s.pods = store(s.world, s.pods, pod)
			s.judgeBirth(pod)
		}
		keptFirst := append(slices.Clone(ready), where(pods, func(pod *corev1.Pod) bool { return !up(pod) })...)
		for _, pod := range keptFirst[min(len(pods), int(*r.Spec.Replicas)):] {
			s.terminate(pod.Name, "scaling")
		}
		status := appsv1.ReplicaSetStatus{Replicas: int32(len(pods)), ReadyReplicas: int32(len(ready)), ObservedGeneration: r.Generation}
		if status.String() != r.Status.String() {
			s.changeReplicaSet(r, func(r *appsv1.ReplicaSet) { r.Status = status })
		}
	}
}

// advance is the kubelet: a pod that is starting gets Ready, and one that is terminating goes.
func (s *set) advance(pod *corev1.Pod) {
	if !running(pod) {
		s.tell("%s is gone", pod.Name)
		s.pods = without(s.pods, pod.Name)
		s.balance()
	} else if !up(pod) && image(pod.Spec) != crashing && (!s.keeps || named(s.configMaps, mounted(pod)) != nil) {
		s.setPhase(pod, corev1.PodRunning)
	}
}

func (s *set) changePod(pod *corev1.Pod, change func(*corev1.Pod)) {
	next := *pod
	change(&next)
	s.pods = store(s.world, s.pods, &next)
	s.balance()
}

// setPhase lets the phase stand for readiness.
func (s *set) setPhase(pod *corev1.Pod, phase corev1.PodPhase) {
	s.tell("%s is %s", pod.Name, phase)
	s.changePod(pod, func(pod *corev1.Pod) {
		pod.Status = corev1.PodStatus{Phase: phase, StartTime: new(metav1.NewTime(s.now))}
	})
}

func (s *set) terminate(name, by string) {
	if pod := named(s.pods, name); pod != nil && running(pod) {
		s.tell("%s is deleted by %s", name, by)
		s.changePod(pod, func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.NewTime(s.now)) })
	}
}

func (s *set) label(pod *corev1.Pod) {
	s.tell("%s is labelled for a restart", pod.Name)
	s.changePod(pod, func(pod *corev1.Pod) {
		pod.Labels = maps.Clone(pod.Labels)
		pod.Labels[model.RequestKey] = model.RequestValue
	})
}
