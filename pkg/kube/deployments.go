package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
)

type deploymentPager = pager[*deployment.RawDeployment, *deployment.List[deployment.RawDeployment]]

// DeploymentConverter converts Deployments and what they control. webhook means that the daemon serves the one that pauses them.
func DeploymentConverter(pods *PodConverter, webhook bool) deployment.Converter {
	return deployment.Converter{Metadata: metadata, Template: Template, Pod: pods.Convert, Webhook: webhook}
}

func (c *Client) deployments(converter deployment.Converter) deployment.API {
	return deployment.API{Client: c.API, Converter: converter, Explain: c.Explain}
}

// alone is the API for a subcommand, which has no cache and takes the webhook for granted.
func (c *Client) alone() deployment.API {
	return c.deployments(DeploymentConverter(&PodConverter{}, true))
}

// ownedTable lets a mirror fill a table of the store.
type ownedTable[V any] struct{ *deployment.Table[V] }

func (t ownedTable[V]) put(key model.Key, value *V) []string { return t.Put(key, value) }
func (t ownedTable[V]) drop(key model.Key) []string          { return t.Put(key, nil) }
func (t ownedTable[V]) clear(namespace string)               { t.Clear(namespace) }

func (c *Cache) watchDeployments(namespace string) {
	api, convert := c.deploymentAPI, c.deploymentAPI.Converter
	c.deploymentPages = append(c.deploymentPages, (&mirror[*deployment.RawDeployment, *deployment.List[deployment.RawDeployment], *deployment.Deployment]{
		cache: c, api: api.Deployments(namespace), namespace: namespace, convert: convert.Deployment, table: ownedTable[deployment.Deployment]{c.deployments.Deployments},
	}).start("deployments"))
	(&mirror[*deployment.RawReplicaSet, *deployment.List[deployment.RawReplicaSet], *deployment.ReplicaSet]{
		cache: c, api: api.ReplicaSets(namespace), namespace: namespace, convert: convert.ReplicaSet, table: ownedTable[deployment.ReplicaSet]{c.deployments.ReplicaSets},
	}).start("replicasets")
	(&mirror[*corev1.Pod, *corev1.PodList, *model.Pod]{
		cache: c, api: api.Client.CoreV1().Pods(namespace), namespace: namespace, selector: deployment.PodSelector, convert: convert.ActivePod, table: ownedTable[model.Pod]{c.deployments.Pods},
	}).start("the pods of deployments")
}

// listDeployments reads Deployments live, and joins them with their watched ReplicaSets.
func (c *Cache) listDeployments(ctx context.Context, pages *deploymentPager, selector string) ([]*model.SetObject, error) {
	var found []*deployment.Deployment
	_, err := pages.each(ctx, selector, livePage, func(item *deployment.RawDeployment) { found = append(found, c.deploymentAPI.Deployment(item)) })
	c.mu.RLock()
	defer c.mu.RUnlock()
	sets := make([]*model.SetObject, len(found))
	for i, d := range found {
		sets[i] = c.deployments.Join(d)
	}
	return sets, c.client.Explain("list deployments", err)
}

// PodsOf lists the pods of a set that has a Workload.
func (c *Cache) PodsOf(set *model.SetObject) []*model.Pod {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.deployments.PodsOf(set)
}

// Counts reports whether the cache has sets whose pods have no ordinals.
func (c *Cache) Counts() bool { return c.counts }

// Owner finds the set of a pod whose name has no ordinal, or returns nil.
func (c *Cache) Owner(pod model.Key) *model.SetObject {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.deployments.Owner(pod)
}

// ReadSet reads live all that a set controls, and returns the set as that shows it, with its pods.
func (c *Cache) ReadSet(ctx context.Context, set *model.SetObject) (*model.SetObject, []*model.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if set.Kind() == model.KindStatefulSet {
		pods, err := c.listPods(ctx, set)
		return set, pods, err
	}
	return c.deploymentAPI.Read(ctx, set)
}

// FindDeployments is FindSets for Deployments. Their revisions are of use only once a PodFinder has read them.
func (c *Client) FindDeployments(ctx context.Context, namespace, selector string) ([]*model.SetObject, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := c.alone().List(ctx, namespace, selector)
	sets := make([]*model.SetObject, len(found))
	for i, d := range found {
		sets[i] = deployment.Join(d, nil)
	}
	return sets, err
}

// editDeployment fails with model.ErrConflict if resourceVersion is set and the Deployment has changed.
func (c *Client) editDeployment(ctx context.Context, set *model.SetObject, edit metadataEdit) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := c.alone().Edit(ctx, set, edit.ResourceVersion, edit.Labels, edit.Annotations)
	if edit.ResourceVersion != "" && gone(err) {
		err = model.ErrConflict
	}
	return c.Explain("patch deployment "+set.String(), err)
}
