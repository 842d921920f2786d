// Package fleet builds and changes StatefulSets shaped like Trino clusters.
package fleet

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
)

// What a new set has, and an image to change it to.
const (
	Group    = "trino"
	OldImage = "trino:old"
	NewImage = "trino:new"
	// BrokenImage never gets Ready.
	BrokenImage = "trino:broken"
)

// The labels of a set and its pods. Only the set has GroupLabel.
const (
	GroupLabel   = "rollout-group"
	nameLabel    = "app.kubernetes.io/name"
	ClusterLabel = "app.kubernetes.io/instance"
	RoleLabel    = "app.kubernetes.io/component"
)

// The values of RoleLabel.
const (
	Coordinator = "coordinator"
	Worker      = "worker"
)

// Option changes a set, new or existing. Any function of this shape will do.
type Option func(*appsv1.StatefulSet)

// Cluster returns the sets NAME-coordinator, of one pod, and NAME-worker.
func Cluster(name string, workers int, opts ...Option) []*appsv1.StatefulSet {
	return []*appsv1.StatefulSet{Set(name, Coordinator, 1, opts...), Set(name, Worker, workers, opts...)}
}

// Clusters returns the sets of several like clusters.
func Clusters(names []string, workers int, opts ...Option) []*appsv1.StatefulSet {
	var sets []*appsv1.StatefulSet
	for _, name := range names {
		sets = append(sets, Cluster(name, workers, opts...)...)
	}
	return sets
}

// Set returns the set CLUSTER-ROLE: in Group, OnDelete, Parallel, on OldImage, and fit for restricted Pod Security.
func Set(cluster, role string, replicas int, opts ...Option) *appsv1.StatefulSet {
	name := cluster + "-" + role
	labels := func() map[string]string {
		return map[string]string{nameLabel: "trino", ClusterLabel: cluster, RoleLabel: role}
	}
	trino := corev1.Container{
		Name: "trino", Image: OldImage,
		Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}},
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	if role != Coordinator {
		trino.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"graceful-shutdown"}}}}
	}
	set := &appsv1.StatefulSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels()},
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(replicas)), ServiceName: name,
			Selector:            &metav1.LabelSelector{MatchLabels: labels()},
			PodManagementPolicy: appsv1.ParallelPodManagement,
			UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels()},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{trino}},
			},
		},
	}
	set.Labels[GroupLabel] = Group
	all(opts)(set)
	return set
}

func all(opts []Option) Option {
	return func(set *appsv1.StatefulSet) {
		for _, opt := range opts {
			opt(set)
		}
	}
}

// Only applies options to the sets of one role.
func Only(role string, opts ...Option) Option {
	return func(set *appsv1.StatefulSet) {
		if set.Spec.Template.Labels[RoleLabel] == role {
			all(opts)(set)
		}
	}
}

// Image sets the image.
func Image(image string) Option {
	return func(set *appsv1.StatefulSet) { set.Spec.Template.Spec.Containers[0].Image = image }
}

// Replicas scales the set.
func Replicas(n int) Option {
	return func(set *appsv1.StatefulSet) { set.Spec.Replicas = new(int32(n)) }
}

// Label labels the set. Here and in the next three, an empty value removes the key.
func Label(key, value string) Option {
	return func(set *appsv1.StatefulSet) { put(&set.Labels, key, value) }
}

// Annotation annotates the set.
func Annotation(key, value string) Option {
	return func(set *appsv1.StatefulSet) { put(&set.Annotations, key, value) }
}

// PodLabel labels the template, which makes a new revision.
func PodLabel(key, value string) Option {
	return func(set *appsv1.StatefulSet) { put(&set.Spec.Template.Labels, key, value) }
}

// PodAnnotation annotates the template, which makes a new revision.
func PodAnnotation(key, value string) Option {
	return func(set *appsv1.StatefulSet) { put(&set.Spec.Template.Annotations, key, value) }
}

func put(m *map[string]string, key, value string) {
	switch {
	case value == "":
		delete(*m, key)
	case *m == nil:
		*m = map[string]string{key: value}
	default:
		(*m)[key] = value
	}
}

// Delays sets how long a pod takes to get Ready and to terminate.
func Delays(start, stop time.Duration) Option {
	return all([]Option{PodAnnotation(kubelet.StartDelay, start.String()), PodAnnotation(kubelet.StopDelay, stop.String())})
}

// Grace sets the pods' grace period, which is otherwise 30 seconds.
func Grace(seconds int64) Option {
	return func(set *appsv1.StatefulSet) { set.Spec.Template.Spec.TerminationGracePeriodSeconds = &seconds }
}

// RollingUpdate leaves the set to Kubernetes.
func RollingUpdate(set *appsv1.StatefulSet) {
	set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType}
}

// OrderedReady has Kubernetes create a pod only once all lower ones are Ready.
func OrderedReady(set *appsv1.StatefulSet) {
	set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement
}
