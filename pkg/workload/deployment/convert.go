package deployment

import (
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Converter keeps the fields in use. Its functions do for these objects what they do for every kind.
type Converter struct {
	Metadata func(metav1.Object) model.SetObject
	Template func(*corev1.PodTemplateSpec) model.Template
	Pod      func(*corev1.Pod) *model.Pod
	// Webhook means that the daemon serves the one that pauses Deployments.
	Webhook bool
}

// Deployment converts one.
func (c Converter) Deployment(in *RawDeployment) *Deployment {
	d := &Deployment{
		Set: c.Metadata(&in.Deployment), Webhook: c.Webhook,
		Paused: in.Spec.Paused, Held: held(&in.Deployment),
	}
	// While a lone pod is being replaced the counts are both zero, which proves nothing.
	d.Recognised = in.Status.UpdatedReplicas == in.Status.Replicas && (in.Status.Replicas > 0 || ptr.Deref(in.Spec.Replicas, 1) == 0)
	d.Set.StatusCurrent, d.Set.Selector = in.Status.ObservedGeneration == in.Generation, metav1.FormatLabelSelector(in.Spec.Selector)
	d.Set.Replicas, d.Set.ReadyReplicas = int(ptr.Deref(in.Spec.Replicas, 1)), int(in.Status.ReadyReplicas)
	d.Set.MinReady = time.Duration(in.Spec.MinReadySeconds) * time.Second
	d.Set.Template, d.hashes = c.template(&in.Spec.Template, in.Newer)
	// A Deployment names no Service. This is the one that the official chart gives its coordinator.
	d.Set.ServiceName = strings.TrimSuffix(in.Name, "-"+string(model.Coordinator))
	return d
}

func (c Converter) template(in *corev1.PodTemplateSpec, newer string) (model.Template, hashes) {
	template := c.Template(bare(in))
	known := template.Hash
	if newer != "" {
		template.Hash = digest(known + newer)
	}
	return template, hashes{whole: template.Hash, known: known}
}

func held(d *appsv1.Deployment) bool {
	return d.Spec.Paused && d.Annotations[model.AnnotationHeld] != ""
}

// ReplicaSet converts one.
func (c Converter) ReplicaSet(in *RawReplicaSet) *ReplicaSet {
	r := &ReplicaSet{
		Key: model.Key{Namespace: in.Namespace, Name: in.Name}, UID: string(in.UID), ResourceVersion: in.ResourceVersion,
		Generation: in.Generation, Observed: in.Status.ObservedGeneration == in.Generation,
		Wanted: ptr.Deref(in.Spec.Replicas, 1) > 0, Created: in.CreationTimestamp.Time,
		Unmarked: in.Spec.Template.Annotations[annotationUnmarked], mark: in.Spec.Template.Labels[LabelRevision],
	}
	r.Template, r.hashes = c.template(&in.Spec.Template, in.Newer)
	r.Active = r.Wanted || in.Status.Replicas > 0
	r.Number, _ = strconv.ParseInt(in.Annotations[annotationNumber], 10, 64)
	if owner := metav1.GetControllerOfNoCopy(in); owner != nil {
		r.OwnerUID = string(owner.UID)
	}
	return r
}

// ActivePod converts a pod, or returns nil for one that has ended. A ReplicaSet replaces those and leaves them lying.
func (c Converter) ActivePod(in *corev1.Pod) *model.Pod {
	if in.Status.Phase == corev1.PodFailed || in.Status.Phase == corev1.PodSucceeded {
		return nil
	}
	return c.Pod(in)
}
