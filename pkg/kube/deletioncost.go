package kube

import (
	"context"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// DropFirst has a pod's ReplicaSet drop it before its other Ready pods. The cost falls with the time, so the latest
// choice wins and no earlier one needs to be taken back.
func (c *Client) DropFirst(ctx context.Context, pod model.Key) error {
	// Counted from here, it fits the annotation's 32 bits until 2088.
	cost := strconv.Itoa(-int(time.Since(time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)).Seconds()))
	edit := metadataEdit{Annotations: map[string]*string{corev1.PodDeletionCost: &cost}}
	_, err := c.API.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, edit.patch(), metav1.PatchOptions{})
	if gone(err) {
		return nil
	}
	return c.Explain("patch pod "+pod.String(), err)
}
