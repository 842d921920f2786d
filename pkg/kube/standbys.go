package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/standby"
)

// Standbys writes the pods of standbys.
func (c *Client) Standbys() standby.API {
	return standby.API{
		Client: c.API, Owner: c.webhooksName(), Template: c.templateIn, ConfigMap: c.GetConfigMap,
		Trino: func(spec *corev1.PodSpec) (*corev1.Container, config.Ports) {
			trino := TrinoContainer(spec)
			return trino, ports(trino)
		},
	}
}

func standbyConcerns(before, after *model.StandbyPod) (groups []string) {
	for _, pod := range []*model.StandbyPod{before, after} {
		if pod != nil {
			groups = append(groups, pod.Group)
		}
	}
	return slices.Compact(groups)
}

func (c *Cache) standbyPod(in *corev1.Pod) *model.StandbyPod {
	return standby.Convert(in, c.converter.Convert)
}

func (c *Cache) watchStandbys(namespace string) {
	c.standbyPages = append(c.standbyPages, (&mirror[*corev1.Pod, *corev1.PodList, *model.StandbyPod]{
		cache: c, api: c.client.API.CoreV1().Pods(namespace), namespace: namespace, selector: model.LabelStandby, convert: c.standbyPod, table: c.standbys,
	}).start("the pods of standbys"))
}

func strangers(pod *model.StandbyPod) bool { return pod == nil }

// StandbyPods implements observe.Standbys.
func (c *Cache) StandbyPods() []*model.StandbyPod {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.DeleteFunc(c.standbys.all(), strangers)
}

// ReadStandbyPods implements observe.Standbys.
func (c *Cache) ReadStandbyPods(ctx context.Context) (pods []*model.StandbyPod, err error) {
	for _, pages := range c.standbyPages {
		if _, err := pages.each(ctx, model.LabelStandby, livePage, func(item *corev1.Pod) { pods = append(pods, c.standbyPod(item)) }); err != nil {
			return nil, c.client.Explain("list the pods of standbys", err)
		}
	}
	return slices.DeleteFunc(pods, strangers), nil
}

// StandbyGroup names the group of a standby's pod, or is "" for any other.
func (c *Cache) StandbyGroup(pod model.Key) string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if found := c.standbys.items[pod]; found != nil {
		return found.Group
	}
	return ""
}
