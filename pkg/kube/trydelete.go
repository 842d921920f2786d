package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// TryDelete asks the API server whether it would delete a pod. Rights and admission apply, and nothing changes.
func (c *Client) TryDelete(ctx context.Context, key model.Key, uid string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	options := only(uid)
	options.DryRun = []string{metav1.DryRunAll}
	if err := c.API.CoreV1().Pods(key.Namespace).Delete(ctx, key.Name, options); !gone(err) {
		return c.Explain("delete pod "+key.String(), err)
	}
	return nil
}
