package simulation

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// admitPod passes a new pod through the daemon's webhook, and fills in what it then runs. It reports whether the
// daemon had its say.
func (w *world) admitPod(p *pod, maker *appsv1.ReplicaSet) (pinned bool) {
	s := p.set
	from, owners := &w.manifestOf(s, s.template).PodTemplateSpec, controlledBy("StatefulSet", &metav1.ObjectMeta{Name: s.name})
	if maker != nil {
		from, owners = &maker.Spec.Template, controlledBy("ReplicaSet", maker)
	}
	object := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: p.name, Labels: maps.Clone(from.Labels), OwnerReferences: owners},
		Spec:       from.Spec,
	}
	if maker == nil {
		object.Labels[appsv1.ControllerRevisionHashLabelKey] = s.revision(s.template)
	}
	if r := w.answering(p); r != nil {
		object = object.DeepCopy()
		pinned = r.newTask("webhook").pin(s, object)
	}
	if !pinned && w.now > 0 {
		w.judge.lastUnpinned = w.now
	}
	p.labels, p.version = object.Labels, version{templateIn(&object.Spec), s.cluster.catalog.content}
	for _, volume := range object.Spec.Volumes {
		switch name := volume.ConfigMap.Name; {
		case p.mounts == "":
			p.mounts = name
		case name != rulesName:
			w.fail("frozen", "%s mounts a copy of the access rules", p)
		}
	}
	if mounted := w.configMapNamed(p.mounts); mounted != nil {
		p.content = mounted.content()
	}
	p.undated = w.undated(p)
	return pinned
}

// answering is the replica that the API server reaches for a pod, if any.
func (w *world) answering(p *pod) *replica {
	r := w.replicas[p.number()%2]
	if w.now == 0 || w.Fleet.NoWebhook || w.now < w.webhookDown {
		return nil
	}
	if !r.present() {
		r = r.other()
	}
	return either(r.present(), r, nil)
}

func (t *task) pin(*set, *corev1.Pod) bool { return false }
