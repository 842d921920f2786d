package kube

import (
	"context"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/configmaps/objects"
)

// configMapTable has the ConfigMaps of the namespaces that somebody has asked about. A daemon that watches none needs
// no right to them, and one that lacks the right still answers evictions.
type configMapTable struct {
	cache             *Cache
	auto              config.ConfigMaps
	originals, copies map[model.Key]*model.ConfigMap
	feeds             map[string]*feed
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
		cache: c, auto: auto, originals: map[model.Key]*model.ConfigMap{}, copies: map[model.Key]*model.ConfigMap{},
		feeds: map[string]*feed{}, asked: make(chan struct{}, 1),
	}
}

func (t *configMapTable) put(key model.Key, now *model.ConfigMap) []string {
	before, copied := t.originals[key], t.copies[key]
	delete(t.originals, key)
	delete(t.copies, key)
	if now != nil && now.CopyFor != "" {
		t.copies[key], copied = now, now
	} else if now != nil {
		t.originals[key] = now
	}
	// A list is followed by word to every group.
	if before != nil && now != nil && before.Digest == now.Digest || !t.feeds[key.Namespace].synced {
		return nil
	}
	var groups []string
	for _, set := range append(t.cache.sets.all(), t.cache.deployments.Sets()...) {
		uses := slices.ContainsFunc(set.Template.ConfigMaps, func(use model.ConfigMapUse) bool { return use.Name == key.Name })
		if set.Group() != "" && (uses && set.Namespace == key.Namespace || copied != nil && copied.CopyFor == set.UID) {
			groups = append(groups, set.Group())
		}
	}
	return groups
}

func (t *configMapTable) drop(key model.Key) []string { return t.put(key, nil) }

func (t *configMapTable) clear(namespace string) {
	clearNamespace(t.originals, namespace)
	clearNamespace(t.copies, namespace)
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
	if set.Workload != nil {
		copies = slices.DeleteFunc(slices.Collect(maps.Values(t.copies)), func(other *model.ConfigMap) bool { return other.CopyFor != set.UID })
		slices.SortFunc(copies, func(a, b *model.ConfigMap) int { return a.Compare(b.Key) })
	}
	return used, copies, model.Reason{}
}

// ConfigMapDigest reads a ConfigMap live. It returns "" for one that does not exist.
func (c *Client) ConfigMapDigest(ctx context.Context, key model.Key) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := c.API.CoreV1().ConfigMaps(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	switch {
	case gone(err):
		return "", nil
	case err != nil:
		return "", c.Explain("get configmap "+key.String(), err)
	}
	return objects.Convert(found).Digest, nil
}
