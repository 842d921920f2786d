package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	historyPrefix  = model.Name + "-history-"
	historyDataKey = "history.json"
	// labelHistory keeps histories, which are large and seldom read, out of the cache and out of each poll of `wait`.
	labelHistory = model.Name + "/history"
)

func historyOf(in *corev1.ConfigMap) model.Record {
	return model.Record{Name: in.Name, ResourceVersion: in.ResourceVersion, Data: in.Data[historyDataKey]}
}

// ReadHistory reads a group's history live.
func (c *Client) ReadHistory(ctx context.Context, group string) (model.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	name := recordName(historyPrefix, group)
	stored, err := c.API.CoreV1().ConfigMaps(c.Namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return model.Record{}, nil
	}
	if err != nil {
		return model.Record{}, c.Explain("get configmap "+c.Namespace+"/"+name, err)
	}
	return historyOf(stored), nil
}

// ReadHistories reads the history of every group that has ever had one.
func (c *Client) ReadHistories(ctx context.Context) (map[string]model.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := c.API.CoreV1().ConfigMaps(c.Namespace).List(ctx, metav1.ListOptions{LabelSelector: labelHistory})
	if err != nil {
		return nil, c.Explain("list configmaps"+in(c.Namespace), err)
	}
	records := map[string]model.Record{}
	for i := range list.Items {
		records[list.Items[i].Labels[model.LabelGroup]] = historyOf(&list.Items[i])
	}
	return records, nil
}

// WriteHistory is a compare-and-swap.
func (c *Client) WriteHistory(ctx context.Context, group string, next model.Record) error {
	wanted := c.ownConfigMap(recordName(historyPrefix, group), group, map[string]string{historyDataKey: next.Data})
	wanted.Labels[labelHistory], wanted.ResourceVersion = "true", next.ResourceVersion
	_, err := c.swap(ctx, wanted)
	return err
}
