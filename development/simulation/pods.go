package simulation

import (
	"cmp"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/pin"
)

// admitPod passes a new pod through the daemon's webhook, and fills in what it then runs. It reports whether the
// daemon had its say.
func (w *world) admitPod(p *pod, maker *appsv1.ReplicaSet) (pinned bool) {
	s := p.set
	from, owners := &w.manifestOf(s, s.template).PodTemplateSpec, s.owns()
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
		t := r.podHook
		w.judge.answersLate(r, s)
		t.run(func() { pinned = t.pin(s, object) && w.judge.knowsPin(r, s) })
	}
	if !pinned && w.now > 0 && !w.Fleet.NoWebhook {
		w.judge.lastUnpinned = w.now
	}
	w.read(p, object)
	return pinned
}

// read fills in what a pod runs.
func (w *world) read(p *pod, object *corev1.Pod) {
	p.object, p.version = object, version{templateIn(&object.Spec), p.set.cluster.catalog.content}
	for _, volume := range object.Spec.Volumes {
		switch name := volume.ConfigMap.Name; {
		case p.mounts == "":
			p.mounts = name
		case name != rulesName:
			w.fail("frozen", "%s mounts a copy of the access rules", p)
		}
	}
	if mounted := w.configMaps.named(p.mounts); mounted != nil {
		p.content = contentOf(mounted)
	}
	p.undated = w.undated(p)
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

// pin does what the webhook does, and reports whether it has found the pod's set in the group.
func (t *task) pin(s *set, object *corev1.Pod) bool {
	w, snap := t.world, t.observer.Cached(t.replica.config, group)
	set, state := snap.Set(keyOf(s.name)), snap.Ledger
	if set == nil {
		return false
	}
	if record := latest(w.ledgers); record.ResourceVersion != snap.LedgerVersion {
		if live, err := ledger.Decode(record); err == nil {
			state = live
		}
	}
	_, err := pin.Admit(object, set, &state, pin.Reads{
		Set: func(model.Key) (*model.SetObject, error) { return latest(w.setVersions)[s.index], nil },
		Revision: func(key model.Key) (*appsv1.ControllerRevision, error) {
			return cmp.Or(w.revisions.named(key.Name), &revision{}).typed, nil
		},
		ConfigMap: func(key model.Key) (*model.ConfigMap, error) {
			return cmp.Or(w.configMaps.named(key.Name), &configMap{}).converted, nil
		},
	})
	if err != nil {
		w.logf("%s says: %v", t, err)
	}
	return true
}
