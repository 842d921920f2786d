package fleet

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Wanted returns how many pods the sets of a cluster ask for.
func (f Fleet) Wanted(ctx context.Context, cluster string) (pods int, err error) {
	own := metav1.ListOptions{LabelSelector: ClusterLabel + "=" + cluster}
	sets, err := f.Client.AppsV1().StatefulSets(f.Namespace).List(ctx, own)
	if err != nil {
		return 0, err
	}
	deployments, err := f.Client.AppsV1().Deployments(f.Namespace).List(ctx, own)
	if err != nil {
		return 0, err
	}
	for _, set := range sets.Items {
		pods += int(*set.Spec.Replicas)
	}
	for _, d := range deployments.Items {
		pods += int(*d.Spec.Replicas)
	}
	return pods, nil
}
