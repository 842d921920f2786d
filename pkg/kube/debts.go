package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// debtsPrefix starts an annotation on the daemon's Lease: whatever prunes or restores ConfigMaps leaves that alone.
const debtsPrefix = "switched-off." + model.Name + "/"

// ReadDebts returns a group's record of the backends that it has switched off, or "".
func (c *Client) ReadDebts(ctx context.Context, group string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	lease, err := c.API.CoordinationV1().Leases(c.Namespace).Get(ctx, model.Name, metav1.GetOptions{})
	if err != nil {
		return "", c.Explain("get the lease", err)
	}
	return lease.Annotations[debtsPrefix+group], nil
}

// WriteDebts replaces that record.
func (c *Client) WriteDebts(ctx context.Context, group, text string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	api := c.API.CoordinationV1().Leases(c.Namespace)
	return c.Explain("update the lease", retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease, err := api.Get(ctx, model.Name, metav1.GetOptions{})
		if err == nil {
			metav1.SetMetaDataAnnotation(&lease.ObjectMeta, debtsPrefix+group, text)
			_, err = api.Update(ctx, lease, metav1.UpdateOptions{})
		}
		return err
	}))
}
