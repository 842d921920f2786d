package kube

import (
	"context"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
	"github.com/trino-rollout/trino-rollout/pkg/workload/objects"
)

// strayPatience lets a set be adopted again whose owner has dropped its label.
const strayPatience = 10 * time.Second

// DropCopies removes those of a set that has left its group, but for the ConfigMaps that a pod still mounts.
func (c *Client) DropCopies(ctx context.Context, found *model.SetObject) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	name := nameOf(found.Object())
	saved, configs := model.Saved{}, &model.Configs{Keep: true}
	templates := pager[*appsv1.ControllerRevision, *appsv1.ControllerRevisionList]{api: c.API.AppsV1().ControllerRevisions(found.Namespace)}
	_, err := templates.each(ctx, model.LabelCopy, livePage, func(item *appsv1.ControllerRevision) {
		if nameOf(objects.SetOf(item)) == name {
			saved.Templates = append(saved.Templates, Revision(item))
		}
	})
	if err != nil {
		return c.Explain("list controllerrevisions"+in(found.Namespace), err)
	}
	configMaps := pager[*corev1.ConfigMap, *corev1.ConfigMapList]{api: c.API.CoreV1().ConfigMaps(found.Namespace)}
	_, err = configMaps.each(ctx, model.LabelCopy, livePage, func(item *corev1.ConfigMap) {
		if converted := objects.Convert(item); converted.Copy != nil && nameOf(converted.Copy.Of) == name {
			configs.Copies = append(configs.Copies, converted)
		}
	})
	// An install that ignores ConfigMaps has no right to them, and no copies.
	if err != nil && !apierrors.IsForbidden(err) {
		return c.Explain("list configmaps"+in(found.Namespace), err)
	}
	set, _, err := new(PodFinder).Find(ctx, c, found)
	if err != nil {
		return err
	}
	set.Saved.Templates, set.Configs = slices.DeleteFunc(saved.Templates, func(t *model.SavedTemplate) bool { return t == nil }), configs
	for _, write := range copies.Tidy(set, nil) {
		_, failed := NewWriter(c, nil).writeCopy(ctx, write)
		err = errors.Join(err, failed)
	}
	return err
}

// Strays removes the copies of the sets that are in no group any more, however they have left it.
type Strays struct {
	Cache *Cache
	// since has, by UID, when each was first seen with a copy to remove.
	since map[string]time.Time
}

// Sweep looks once.
func (s *Strays) Sweep(ctx context.Context, now time.Time) (err error) {
	before := s.since
	s.since = map[string]time.Time{}
	for _, set := range s.Cache.Sets() {
		if set.Group() != "" || !s.Cache.hasUnusedCopy(set) {
			continue
		}
		since, known := before[set.UID]
		if !known {
			since = now
		}
		if s.since[set.UID] = since; now.Sub(since) >= strayPatience && s.Cache.Unreadable().None() {
			err = errors.Join(err, s.Cache.client.DropCopies(ctx, set))
		}
	}
	return err
}

func (c *Cache) hasUnusedCopy(set *model.SetObject) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	name := nameOf(set.Object())
	if slices.ContainsFunc(c.templates.items[name], func(saved *model.SavedTemplate) bool { return saved.Copy != nil }) {
		return true
	}
	return slices.ContainsFunc(c.configMaps.copies.items[name], func(copied *model.ConfigMap) bool {
		pods := c.pods.bySet[set.Key]
		if set.Kind() == model.KindDeployment {
			pods = c.deployments.PodsOf(set)
		}
		return !slices.ContainsFunc(pods, func(pod *model.Pod) bool { return slices.Contains(pod.ConfigMaps, copied.Name) })
	})
}
