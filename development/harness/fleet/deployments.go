package fleet

import (
	"context"
	"fmt"
	"regexp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const kindDeployment = "Deployment"

// AsDeployment is the Option that has a new set created as a Deployment. Every other Option then applies to that.
func AsDeployment(set *appsv1.StatefulSet) { set.Kind = kindDeployment }

// Deployment returns a set as a Deployment.
func Deployment(set *appsv1.StatefulSet) *appsv1.Deployment {
	d := &appsv1.Deployment{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: kindDeployment}}
	overwrite(d, set)
	return d
}

func overwrite(d *appsv1.Deployment, set *appsv1.StatefulSet) {
	d.ObjectMeta, d.Spec.Replicas, d.Spec.Selector = set.ObjectMeta, set.Spec.Replicas, set.Spec.Selector
	d.Spec.Template, d.Spec.MinReadySeconds = set.Spec.Template, set.Spec.MinReadySeconds
}

func (f Fleet) changeDeployment(ctx context.Context, name string, change Option) error {
	api := f.Client.AppsV1().Deployments(f.Namespace)
	d, err := api.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	set := &appsv1.StatefulSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.StatefulSetSpec{
		Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: d.Spec.Template, MinReadySeconds: d.Spec.MinReadySeconds,
	}}
	change(set)
	overwrite(d, set)
	_, err = api.Update(ctx, d, metav1.UpdateOptions{})
	return err
}

// Deployments lists those that are part of a Trino cluster.
func (f Fleet) Deployments(ctx context.Context) ([]appsv1.Deployment, error) {
	list, err := f.Client.AppsV1().Deployments(f.Namespace).List(ctx, metav1.ListOptions{LabelSelector: RoleLabel})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// PodsOf lists a Deployment's pods that have not ended.
func (f Fleet) PodsOf(ctx context.Context, d *appsv1.Deployment) ([]corev1.Pod, error) {
	list, err := f.Client.CoreV1().Pods(f.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: metav1.FormatLabelSelector(d.Spec.Selector), FieldSelector: "status.phase!=Failed",
	})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// deploymentRolledOut looks at the pods themselves too: the status counts a pod as up to date by its ReplicaSet alone.
func (f Fleet) deploymentRolledOut(ctx context.Context, d *appsv1.Deployment) error {
	switch want := *d.Spec.Replicas; {
	case d.Spec.Paused:
		return fmt.Errorf("%s is paused", d.Name)
	case d.Status.ObservedGeneration != d.Generation:
		return fmt.Errorf("%s has a change that Kubernetes has not seen", d.Name)
	case d.Status.UpdatedReplicas != want || d.Status.ReadyReplicas != want || d.Status.Replicas != want:
		return fmt.Errorf("%s has %d pods up to date and %d Ready of %d", d.Name, d.Status.UpdatedReplicas, d.Status.ReadyReplicas, want)
	}
	pods, err := f.PodsOf(ctx, d)
	if err != nil {
		return err
	}
	for i := range pods {
		pod := &pods[i]
		outdated := pod.Spec.Containers[0].Image != d.Spec.Template.Spec.Containers[0].Image
		for key, value := range d.Spec.Template.Annotations {
			outdated = outdated || pod.Annotations[key] != value
		}
		if outdated || !Up(pod) {
			return fmt.Errorf("%s is down or outdated", pod.Name)
		}
	}
	if len(pods) != int(*d.Spec.Replicas) {
		return fmt.Errorf("%s has %d pods and wants %d", d.Name, len(pods), *d.Spec.Replicas)
	}
	return nil
}

var standbyEnding = regexp.MustCompile(`-[0-9a-f]{10}-[0-9]{5}$`)

// MadeFrom names the set from which the daemon has made a pod for a standby, or is "" for a pod of Kubernetes' making.
func MadeFrom(pod *corev1.Pod) string {
	if pod.GenerateName != "" || !standbyEnding.MatchString(pod.Name) {
		return ""
	}
	return standbyEnding.ReplaceAllString(pod.Name, "")
}
