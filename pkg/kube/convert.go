package kube

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/objects"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

// shortValue is the longest annotation that is kept on the chance that it asks for a deletion.
const shortValue = 253

func keyOf(object metav1.Object) model.Key {
	return model.Key{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func filter(in map[string]string, keep func(key, value string) bool) map[string]string {
	var out map[string]string
	for key, value := range in {
		if keep(key, value) {
			if out == nil {
				out = map[string]string{}
			}
			out[key] = value
		}
	}
	return out
}

func images(spec *corev1.PodSpec) []string {
	var all []string
	for i := range spec.Containers {
		all = append(all, spec.Containers[i].Image)
	}
	for i := range spec.InitContainers {
		all = append(all, spec.InitContainers[i].Image)
	}
	return all
}

// metadata converts what sets of all kinds have.
func metadata(in metav1.Object) model.SetObject {
	set := model.SetObject{
		Key: keyOf(in), UID: string(in.GetUID()), ResourceVersion: in.GetResourceVersion(), Generation: in.GetGeneration(),
		Deleting: in.GetDeletionTimestamp() != nil,
		Labels:   in.GetLabels(), Application: application(in),
		Annotations: filter(in.GetAnnotations(), func(key, _ string) bool {
			return strings.HasPrefix(key, model.Name+"/") || key == model.AnnotationMaxUnavailable || key == model.AnnotationGrafanaPaused
		}),
	}
	owner := metav1.GetControllerOfNoCopy(in)
	if owners := in.GetOwnerReferences(); owner == nil && len(owners) > 0 {
		owner = &owners[0]
	}
	if owner != nil {
		set.Owner = &model.Object{APIVersion: owner.APIVersion, Kind: owner.Kind, Key: model.Key{Namespace: set.Namespace, Name: owner.Name}, UID: string(owner.UID)}
	}
	return set
}

// StatefulSet keeps the fields in use.
func StatefulSet(in *appsv1.StatefulSet) *model.SetObject {
	set := metadata(in)
	set.Workload = statefulset.Workload{}
	set.StatusCurrent, set.Revision = in.Status.ObservedGeneration == in.Generation, in.Status.UpdateRevision
	set.Replicas, set.ReadyReplicas = int(ptr.Deref(in.Spec.Replicas, 1)), int(in.Status.ReadyReplicas)
	set.OnDelete = in.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	set.OrderedReady = in.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	set.MinReady, set.ServiceName = time.Duration(in.Spec.MinReadySeconds)*time.Second, in.Spec.ServiceName
	set.Template, set.Volumes = Template(&in.Spec.Template), volumeTemplates(&in.Spec)
	set.Selector = metav1.FormatLabelSelector(in.Spec.Selector)
	if in.Spec.Ordinals != nil {
		set.Start = int(in.Spec.Ordinals.Start)
	}
	return &set
}

// Template keeps the fields in use.
func Template(in *corev1.PodTemplateSpec) model.Template {
	// The generated marshaller sorts maps, and cannot fail on what it has decoded.
	data, _ := in.Marshal()
	sum := sha256.Sum256(data)
	return model.Template{
		Hash:        hex.EncodeToString(sum[:6]),
		Labels:      in.Labels,
		Annotations: filter(in.Annotations, func(_, value string) bool { return len(value) <= shortValue }),
		Images:      images(&in.Spec),
		ConfigMaps:  objects.Uses(&in.Spec),
		Fields:      fields(in.Annotations, &in.Spec),
		Grace:       time.Duration(ptr.Deref(in.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)) * time.Second,
		Hook:        hookFault(TrinoContainer(&in.Spec)),
	}
}

func volumeTemplates(spec *appsv1.StatefulSetSpec) []model.VolumeTemplate {
	var all []model.VolumeTemplate
	for _, claim := range spec.VolumeClaimTemplates {
		all = append(all, model.VolumeTemplate{Name: claim.Name, Size: claim.Spec.Resources.Requests.Storage().Value(), Class: ptr.Deref(claim.Spec.StorageClassName, "")})
	}
	for _, volume := range spec.Template.Spec.Volumes {
		if volume.Ephemeral != nil {
			all = append(all, model.VolumeTemplate{Name: volume.Name, Ephemeral: true})
		}
	}
	return all
}

// PodConverter lets pods that are alike share their labels and images, which is most of their size.
type PodConverter struct {
	mu     sync.Mutex
	shared map[string]*model.Shared
}

// Convert keeps the fields in use.
func (c *PodConverter) Convert(in *corev1.Pod) *model.Pod {
	_, ordinal, _ := keyOf(in).Slot()
	pod := &model.Pod{
		Name: in.Name, UID: string(in.UID), Ordinal: ordinal, IP: in.Status.PodIP,
		Pending: in.Status.Phase == corev1.PodPending, Created: in.CreationTimestamp.Time, Since: in.CreationTimestamp.Time, Shared: c.share(in),
		Failure: failure(in),
	}
	pod.Revision = pod.Labels[appsv1.ControllerRevisionHashLabelKey]
	if owner := metav1.GetControllerOfNoCopy(in); owner != nil {
		pod.OwnerUID = string(owner.UID)
	}
	if in.DeletionTimestamp != nil {
		pod.Terminating, pod.GraceEnds = true, in.DeletionTimestamp.Time
	}
	for _, condition := range in.Status.Conditions {
		switch condition.Type {
		case corev1.PodReady:
			pod.Ready = condition.Status == corev1.ConditionTrue && in.Status.Phase == corev1.PodRunning
			if !condition.LastTransitionTime.IsZero() {
				pod.Since = condition.LastTransitionTime.Time
			}
		case corev1.PodScheduled:
			pod.Unschedulable = condition.Reason == corev1.PodReasonUnschedulable && in.Spec.NodeName == ""
			if condition.Status == corev1.ConditionTrue {
				pod.Waited = max(0, condition.LastTransitionTime.Sub(pod.Created))
			}
		}
	}
	for _, c := range in.Status.ContainerStatuses {
		if pod.Restarts += int(c.RestartCount); c.LastTerminationState.Terminated != nil {
			pod.Crashed = model.Later(pod.Crashed, c.LastTerminationState.Terminated.FinishedAt.Time)
		}
	}
	if pod.Terminating {
		pod.Exit = exit(in, pod)
	}
	for key, value := range in.Annotations {
		if len(value) <= shortValue {
			pod.Annotations = append(pod.Annotations, unique.Make(config.RequestKey{Key: key, Value: value}))
		}
	}
	return pod
}

func (c *PodConverter) share(in *corev1.Pod) *model.Shared {
	shared := &model.Shared{Labels: maps.Clone(in.Labels), Images: images(&in.Spec)}
	delete(shared.Labels, model.LabelPodName)
	delete(shared.Labels, model.LabelPodIndex)
	for _, use := range objects.Uses(&in.Spec) {
		shared.ConfigMaps = append(shared.ConfigMaps, use.Name)
	}
	key := fmt.Sprint(labels.Set(shared.Labels), shared.Images, shared.ConfigMaps)
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.shared[key]; known != nil {
		return known
	}
	// Starting afresh drops the revisions that no pod has any more.
	if c.shared == nil || len(c.shared) >= 4096 {
		c.shared = map[string]*model.Shared{}
	}
	trino := TrinoContainer(&in.Spec)
	shared.Ports, shared.Hook = ports(trino), hookFault(trino)
	c.shared[key] = shared
	return shared
}

func budget(in *policyv1.PodDisruptionBudget) *model.Budget {
	selector, err := metav1.LabelSelectorAsSelector(in.Spec.Selector)
	if err != nil {
		selector = labels.Nothing() // As in Kubernetes itself.
	}
	return &model.Budget{Key: keyOf(in), Generation: in.Generation, Selector: selector, MinAvailable: amount(in.Spec.MinAvailable), MaxUnavailable: amount(in.Spec.MaxUnavailable)}
}

func amount(in *intstr.IntOrString) *config.Amount {
	if in == nil {
		return nil
	}
	// The API server has validated it.
	parsed, _ := config.ParseAmount(in.String())
	return &parsed
}
