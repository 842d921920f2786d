package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/manifest"
)

// ListWorkloads reads all StatefulSets or all Deployments of a namespace, with their whole templates.
func (c *Client) ListWorkloads(ctx context.Context, kind, namespace string) (all []*manifest.Workload, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	add := func(meta metav1.ObjectMeta, template corev1.PodTemplateSpec) *manifest.Workload {
		found := &manifest.Workload{TypeMeta: metav1.TypeMeta{Kind: kind}, ObjectMeta: meta}
		found.Spec.Template, all = template, append(all, found)
		return found
	}
	if kind == model.KindDeployment {
		list, err := c.API.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
		for i := 0; err == nil && i < len(list.Items); i++ {
			add(list.Items[i].ObjectMeta, list.Items[i].Spec.Template)
		}
		return all, c.Explain("list deployments"+in(namespace), err)
	}
	list, err := c.API.AppsV1().StatefulSets(namespace).List(ctx, metav1.ListOptions{})
	for i := 0; err == nil && i < len(list.Items); i++ {
		add(list.Items[i].ObjectMeta, list.Items[i].Spec.Template).Spec.UpdateStrategy = list.Items[i].Spec.UpdateStrategy
	}
	return all, c.Explain("list statefulsets"+in(namespace), err)
}

// ListConfigMaps reads those of a namespace that are no copies.
func (c *Client) ListConfigMaps(ctx context.Context, namespace string) ([]corev1.ConfigMap, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := c.API.CoreV1().ConfigMaps(namespace).List(ctx, metav1.ListOptions{LabelSelector: "!" + model.LabelCopy})
	if err != nil {
		return nil, c.Explain("list configmaps"+in(namespace), err)
	}
	return list.Items, nil
}
