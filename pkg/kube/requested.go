package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// FindRequested names the pods that have the label of RequestRestart. A namespace of "" is all.
func (c *Client) FindRequested(ctx context.Context, namespace string) ([]model.Key, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := c.API.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: model.RequestKey + "=" + model.RequestValue})
	if err != nil {
		return nil, c.Explain("list pods"+in(namespace), err)
	}
	pods := make([]model.Key, len(list.Items))
	for i := range list.Items {
		pods[i] = keyOf(&list.Items[i])
	}
	return pods, nil
}
