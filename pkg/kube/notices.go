package kube

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	noticesName    = model.Name + "-notices"
	noticesDataKey = "notices.json"
)

// ReadNotices reads live the record of what has been notified.
func (c *Client) ReadNotices(ctx context.Context) (model.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stored, err := c.API.CoreV1().ConfigMaps(c.Namespace).Get(ctx, noticesName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return model.Record{}, nil
	}
	if err != nil {
		return model.Record{}, c.Explain("get configmap "+c.Namespace+"/"+noticesName, err)
	}
	return model.Record{Name: noticesName, ResourceVersion: stored.ResourceVersion, Data: stored.Data[noticesDataKey]}, nil
}

// WriteNotices is a compare-and-swap.
func (c *Client) WriteNotices(ctx context.Context, next model.Record) error {
	wanted := c.ownConfigMap(noticesName, "", map[string]string{noticesDataKey: next.Data})
	wanted.ResourceVersion = next.ResourceVersion
	_, err := c.swap(ctx, wanted)
	return err
}
