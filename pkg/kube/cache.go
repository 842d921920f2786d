package kube

import (
	"context"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
)

// CacheOptions is what a Cache needs.
type CacheOptions struct {
	Client *Client
	// Namespaces lists those to watch; a single "" is all.
	Namespaces []string
	Troubles   *Troubles
	// Changed is told the group that a change concerns, or "" for any. It must not block.
	Changed func(group string)
	// Deployments has those watched too. Webhook means that the daemon serves those that guard them and pin pods.
	Deployments, Webhook bool
	// Writes means that its plans are carried out, and so may wait for copies.
	Writes bool
	// ConfigMaps is "ignore" or "watch" where the install grants `configMaps: auto` no more than that.
	ConfigMaps string
}

// Cache mirrors the watched objects, keeping only the fields in use, and makes the live reads that correct it.
type Cache struct {
	client        *Client
	namespaces    []string
	troubles      *Troubles
	changed       func(group string)
	converter     PodConverter
	counts        bool
	deploymentAPI deployment.API
	// These have one entry for each namespace.
	setPages        []*pager[*appsv1.StatefulSet, *appsv1.StatefulSetList]
	deploymentPages []*deploymentPager
	standbyPages    []*pager[*corev1.Pod, *corev1.PodList]

	mu          sync.RWMutex
	version     uint64
	feeds       []*feed
	sets        byKey[model.SetObject]
	pods        podTable
	budgets     byKey[model.Budget]
	standbys    byKey[model.StandbyPod]
	records     recordTable
	deployments *deployment.Store
	configMaps  *configMapTable
	templates   *templateTable
}

// NewCache returns a Cache that is empty until it runs.
func NewCache(opts CacheOptions) *Cache {
	c := &Cache{
		client: opts.Client, namespaces: opts.Namespaces, troubles: opts.Troubles, changed: opts.Changed,
		sets: newByKey(setConcerns), budgets: newByKey(budgetConcerns), records: recordTable{newByKey(recordConcerns)},
		standbys: newByKey(standbyConcerns),
	}
	c.pods = podTable{bySet: map[model.Key][]*model.Pod{}, sets: c.sets}
	c.counts, c.deployments = opts.Deployments, deployment.NewStore()
	c.deploymentAPI = opts.Client.deployments(DeploymentConverter(&c.converter, opts.Webhook))
	c.configMaps, c.templates = newConfigMapTable(c, opts), newTemplateTable(c, opts)
	api := opts.Client.API
	for _, namespace := range opts.Namespaces {
		if opts.Deployments {
			c.watchDeployments(namespace)
		}
		if opts.Webhook && opts.Writes {
			c.watchStandbys(namespace)
		}
		c.setPages = append(c.setPages, (&mirror[*appsv1.StatefulSet, *appsv1.StatefulSetList, *model.SetObject]{
			cache: c, api: api.AppsV1().StatefulSets(namespace), namespace: namespace, convert: StatefulSet, table: c.sets,
		}).start("statefulsets"))
		c.templates.watch(namespace)
		// Only a StatefulSet's pods have this label, so no other pod is ever sent.
		(&mirror[*corev1.Pod, *corev1.PodList, *model.Pod]{
			cache: c, api: api.CoreV1().Pods(namespace), namespace: namespace, selector: model.LabelPodName, convert: c.converter.Convert, table: c.pods,
		}).start("pods")
		(&mirror[*policyv1.PodDisruptionBudget, *policyv1.PodDisruptionBudgetList, *model.Budget]{
			cache: c, api: api.PolicyV1().PodDisruptionBudgets(namespace), namespace: namespace, convert: budget, table: c.budgets,
		}).start("poddisruptionbudgets")
	}
	own := opts.Client.Namespace
	(&mirror[*corev1.ConfigMap, *corev1.ConfigMapList, *record]{
		cache: c, api: api.CoreV1().ConfigMaps(own), namespace: own, selector: ownRecords, convert: recordOf, table: c.records,
	}).start("configmaps")
	return c
}

// Run keeps the cache up to date until ctx ends.
func (c *Cache) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for _, feed := range c.feeds {
		wg.Go(func() { feed.run(ctx) })
	}
	c.configMaps.run(ctx)
	wg.Wait()
}

func (c *Cache) change(apply func() []string) {
	c.mu.Lock()
	groups := apply()
	c.version++
	c.mu.Unlock()
	for _, group := range groups {
		c.changed(group)
	}
}

func (c *Cache) note(f *feed, err error) {
	c.troubles.Note("watch "+f.what, err)
	c.change(func() []string {
		same := f.synced && f.err == nil && err == nil
		if f.synced, f.err = f.synced || err == nil, err; same {
			return nil
		}
		return everyGroup
	})
}

// Version grows with every change to the sets or their pods, and with some others.
func (c *Cache) Version() uint64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.version
}

// Synced reports that everything has been read once.
func (c *Cache) Synced() bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return !slices.ContainsFunc(c.feeds, func(f *feed) bool { return !f.synced && !f.forbidden() })
}

// Unreadable says why something cannot be read. Any group may reach into it, so it is never taken for empty.
func (c *Cache) Unreadable() model.Reason {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var unread model.Reason
	for _, f := range c.feeds {
		if f.forbidden() {
			continue
		}
		if f.err != nil {
			return model.Because(model.CodeUnreadable, "%v", f.err)
		}
		if !f.synced {
			unread = model.Because(model.CodeStarting, "the daemon is still reading the cluster")
		}
	}
	return unread
}

// Sets lists every set of the watched namespaces, in a group or not.
func (c *Cache) Sets() []*model.SetObject {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return append(c.sets.all(), c.deployments.Sets()...)
}

// Set returns one StatefulSet, or nil.
func (c *Cache) Set(key model.Key) *model.SetObject {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.sets.items[key]
}

// Pods lists the pods that are named after a set.
func (c *Cache) Pods(set model.Key) []*model.Pod {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Clone(c.pods.bySet[set])
}

// Budgets lists every PodDisruptionBudget of the watched namespaces.
func (c *Cache) Budgets() []*model.Budget {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.budgets.all()
}

// Ledger returns a group's ledger, never older than this process's last read or write of it.
func (c *Cache) Ledger(group string) model.Record {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.records.items[c.client.ledgerKey(group)].ledger()
}

// LedgerGroups lists the groups that have a ledger.
func (c *Cache) LedgerGroups() []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var groups []string
	for key, record := range c.records.items {
		if strings.HasPrefix(key.Name, ledgerPrefix) && record.group != "" {
			groups = append(groups, record.group)
		}
	}
	return groups
}
