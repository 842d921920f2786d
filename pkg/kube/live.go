package kube

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// ListSets reads a group's sets live, in every watched namespace.
func (c *Cache) ListSets(ctx context.Context, group string) ([]*model.SetObject, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	selector := labels.Set{model.LabelGroup: group}.String()
	found := make([][]*model.SetObject, 2*len(c.namespaces))
	var lists errgroup.Group
	for i, namespace := range c.namespaces {
		if c.counts {
			lists.Go(func() (err error) {
				found[len(c.namespaces)+i], err = c.listDeployments(ctx, c.deploymentPages[i], selector)
				return err
			})
		}
		lists.Go(func() error {
			_, err := c.setPages[i].each(ctx, selector, livePage, func(item *appsv1.StatefulSet) {
				set := c.Set(keyOf(item))
				if set == nil || set.ResourceVersion != item.ResourceVersion {
					set = StatefulSet(item)
				}
				found[i] = append(found[i], set)
			})
			return c.client.Explain("list statefulsets"+in(namespace), err)
		})
	}
	err := lists.Wait()
	return slices.Concat(found...), err
}

// GetPod reads a pod live. It returns nil for one that does not exist.
func (c *Cache) GetPod(ctx context.Context, key model.Key) (*model.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pod, err := c.client.API.CoreV1().Pods(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, c.client.Explain("get pod "+key.String(), err)
	}
	return c.converter.Convert(pod), nil
}

// listPods reads the pods of a StatefulSet live.
func (c *Cache) listPods(ctx context.Context, set *model.SetObject) (pods []*model.Pod, err error) {
	for options := (metav1.ListOptions{LabelSelector: set.Selector, Limit: 500}); ; {
		page, err := c.client.API.CoreV1().Pods(set.Namespace).List(ctx, options)
		if err != nil {
			return nil, c.client.Explain("list the pods of "+set.String(), err)
		}
		for i := range page.Items {
			if of, _, _ := keyOf(&page.Items[i]).Slot(); of == set.Key {
				pods = append(pods, c.converter.Convert(&page.Items[i]))
			}
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return pods, nil
		}
	}
}

// GetConfigMap is GetPod for a ConfigMap.
func (c *Cache) GetConfigMap(ctx context.Context, key model.Key) (*model.ConfigMap, error) {
	return c.client.GetConfigMap(ctx, key)
}
