package kube

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/objects"
)

// configMapTable has the ConfigMaps of the namespaces that somebody has asked about. A daemon that watches none needs
// no right to them, and one that lacks the right still answers evictions.
type configMapTable struct {
	cache     *Cache
	auto      config.ConfigMaps
	originals map[model.Key]*model.ConfigMap
	copies    bySet[model.ConfigMap]
	feeds     map[string]*feed
	// unstarted is those of the feeds that Run has yet to start, and asked tells it so.
	unstarted []*feed
	asked     chan struct{}
}

func newConfigMapTable(c *Cache, opts CacheOptions) *configMapTable {
	auto := config.KeepConfigMaps
	if opts.ConfigMaps == "ignore" {
		auto = config.IgnoreConfigMaps
	} else if opts.ConfigMaps == "watch" || !opts.Webhook {
		auto = config.WatchConfigMaps
	}
	return &configMapTable{
		cache: c, auto: auto, originals: map[model.Key]*model.ConfigMap{}, copies: newBySet(func(c *model.ConfigMap) model.Key { return c.Key }),
		feeds: map[string]*feed{}, asked: make(chan struct{}, 1),
	}
}

func (t *configMapTable) put(key model.Key, now *model.ConfigMap) []string {
	before := t.originals[key]
	delete(t.originals, key)
	if now != nil && now.Copy != nil {
		return t.cache.groupOf(t.copies.put(key, nameOf(now.Copy.Of), now))
	}
	groups := t.cache.groupOf(t.copies.put(key, setName{}, nil))
	if now != nil {
		t.originals[key] = now
	}
	// A list is followed by word to every group.
	if before != nil && now != nil && before.Digest == now.Digest || !t.feeds[key.Namespace].synced {
		return groups
	}
	for _, set := range append(t.cache.sets.all(), t.cache.deployments.Sets()...) {
		uses := slices.ContainsFunc(set.Template.ConfigMaps, func(use model.ConfigMapUse) bool { return use.Name == key.Name })
		if set.Group() != "" && uses && set.Namespace == key.Namespace {
			groups = append(groups, set.Group())
		}
	}
	return groups
}

func (t *configMapTable) drop(key model.Key) []string { return t.put(key, nil) }

func (t *configMapTable) clear(namespace string) {
	clearNamespace(t.originals, namespace)
	t.copies.clear(namespace)
}

// watch has a namespace watched from now on.
func (t *configMapTable) watch(namespace string) {
	t.cache.mu.Lock()
	defer t.cache.mu.Unlock()
	if t.feeds[namespace] != nil {
		return
	}
	m := &mirror[*corev1.ConfigMap, *corev1.ConfigMapList, *model.ConfigMap]{
		cache: t.cache, api: t.cache.client.API.CoreV1().ConfigMaps(namespace), namespace: namespace,
		selector: labelManagedBy + "!=" + model.Name, convert: objects.Convert, table: t,
	}
	f := m.open("the configmaps of sets")
	t.feeds[namespace], t.unstarted = f, append(t.unstarted, f)
	select {
	case t.asked <- struct{}{}:
	default:
	}
}

func (t *configMapTable) run(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.asked:
		}
		t.cache.mu.Lock()
		for _, f := range t.unstarted {
			wg.Go(func() { f.run(ctx) })
		}
		t.unstarted = nil
		t.cache.mu.Unlock()
	}
}

// AutoConfigMaps says how far the install lets `auto` go.
func (c *Cache) AutoConfigMaps() config.ConfigMaps { return c.configMaps.auto }

// ConfigMapsOf returns the ConfigMaps that a set uses and that exist, by name, and the set's copies; or why it cannot.
func (c *Cache) ConfigMapsOf(set *model.SetObject) (used map[string]*model.ConfigMap, copies []*model.ConfigMap, unknown model.Reason) {
	t := c.configMaps
	t.watch(set.Namespace)
	c.mu.RLock()
	defer c.mu.RUnlock()
	if f := t.feeds[set.Namespace]; f.err != nil {
		return nil, nil, model.Because(model.CodeConfigMapsUnknown, "the ConfigMaps of namespace %s cannot be watched: %v", set.Namespace, f.err)
	} else if !f.synced {
		return nil, nil, model.Because(model.CodeSettling, "reading the ConfigMaps of namespace %s", set.Namespace)
	}
	used = map[string]*model.ConfigMap{}
	for _, use := range set.Template.ConfigMaps {
		if found := t.originals[model.Key{Namespace: set.Namespace, Name: use.Name}]; found != nil {
			used[use.Name] = found
		}
	}
	return used, t.copies.items[nameOf(set.Object())], model.Reason{}
}
