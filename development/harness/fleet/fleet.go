package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
)

// Fleet is the sets of one namespace.
type Fleet struct {
	Client    kubernetes.Interface
	Namespace string
}

// Create creates sets and does not wait for their pods.
func (f Fleet) Create(ctx context.Context, sets ...*appsv1.StatefulSet) error {
	for _, set := range sets {
		var err error
		if set.Kind == kindDeployment {
			_, err = f.Client.AppsV1().Deployments(f.Namespace).Create(ctx, Deployment(set), metav1.CreateOptions{})
		} else {
			_, err = f.Client.AppsV1().StatefulSets(f.Namespace).Create(ctx, set, metav1.CreateOptions{})
		}
		if err != nil {
			return fmt.Errorf("create %s: %w", set.Name, err)
		}
	}
	return nil
}

// Change applies options to one set, in one write.
func (f Fleet) Change(ctx context.Context, name string, opts ...Option) error {
	sets := f.Client.AppsV1().StatefulSets(f.Namespace)
	// The StatefulSet controller writes the status all through a rollout.
	patient := wait.Backoff{Steps: 100, Duration: 10 * time.Millisecond, Jitter: 1}
	err := retry.RetryOnConflict(patient, func() error {
		set, err := sets.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return f.changeDeployment(ctx, name, all(opts))
		}
		if err != nil {
			return err
		}
		all(opts)(set)
		_, err = sets.Update(ctx, set, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		return fmt.Errorf("change %s: %w", name, err)
	}
	return nil
}

// ChangeAll applies options to every set, as one sync of a GitOps tool would.
func (f Fleet) ChangeAll(ctx context.Context, opts ...Option) error {
	sets, err := f.Client.AppsV1().StatefulSets(f.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	deployments, err := f.Deployments(ctx)
	if err != nil {
		return err
	}
	for _, set := range sets.Items {
		err = errors.Join(err, f.Change(ctx, set.Name, opts...))
	}
	for _, d := range deployments {
		err = errors.Join(err, f.Change(ctx, d.Name, opts...))
	}
	return err
}

// The label that asks for a pod's deletion.
const (
	RequestKey   = "grafana.com/graceful-shutdown"
	RequestValue = "delete-pod"
)

// LabelPod puts a label on a pod.
func (f Fleet) LabelPod(ctx context.Context, pod, key, value string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, key, value)
	_, err := f.Client.CoreV1().Pods(f.Namespace).Patch(ctx, pod, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// Budget creates a PodDisruptionBudget over the pods that have all these labels.
func (f Fleet) Budget(ctx context.Context, name string, minAvailable int, labels map[string]string) error {
	_, err := f.Client.PolicyV1().PodDisruptionBudgets(f.Namespace).Create(ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt(minAvailable)),
			Selector:     &metav1.LabelSelector{MatchLabels: maps.Clone(labels)},
		},
	}, metav1.CreateOptions{})
	return err
}

// RolledOut returns nil if the named sets, or all, have just the pods that they should, each up to date and Ready.
// Otherwise it says what is lacking.
func (f Fleet) RolledOut(ctx context.Context, names ...string) error {
	list, err := f.Client.AppsV1().StatefulSets(f.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	sets := map[string]*appsv1.StatefulSet{}
	for i, set := range list.Items {
		sets[set.Name] = &list.Items[i]
	}
	deployments, err := f.Deployments(ctx)
	if err != nil {
		return err
	}
	for i, d := range deployments {
		if len(names) == 0 || slices.Contains(names, d.Name) {
			if err := f.deploymentRolledOut(ctx, &deployments[i]); err != nil {
				return err
			}
		}
	}
	if len(names) == 0 {
		for _, set := range list.Items {
			names = append(names, set.Name)
		}
	}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(deployments, func(d appsv1.Deployment) bool { return d.Name == name })
	})
	// The status answers most calls, which spares the API server a list of pods.
	for _, name := range names {
		set := sets[name]
		switch {
		case set == nil:
			return fmt.Errorf("%s does not exist", name)
		case set.Status.ObservedGeneration != set.Generation:
			return fmt.Errorf("%s has a change that Kubernetes has not seen", name)
		case set.Status.UpdatedReplicas != *set.Spec.Replicas || set.Status.ReadyReplicas != *set.Spec.Replicas:
			return fmt.Errorf("%s has %d pods up to date and %d Ready of %d", name, set.Status.UpdatedReplicas, set.Status.ReadyReplicas, *set.Spec.Replicas)
		}
	}
	pods, err := f.Client.CoreV1().Pods(f.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := podsRolledOut(sets[name], pods.Items); err != nil {
			return err
		}
	}
	return nil
}

func podsRolledOut(set *appsv1.StatefulSet, pods []corev1.Pod) error {
	var count int32
	for i := range pods {
		pod := &pods[i]
		if !metav1.IsControlledBy(pod, set) {
			continue
		}
		count++
		if !Up(pod) {
			return fmt.Errorf("%s is down", pod.Name)
		}
		if pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision {
			return fmt.Errorf("%s is outdated", pod.Name)
		}
	}
	if count != *set.Spec.Replicas {
		return fmt.Errorf("%s has %d pods and wants %d", set.Name, count, *set.Spec.Replicas)
	}
	return nil
}

// Up reports whether a pod is Ready and not terminating.
func Up(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return false
}
