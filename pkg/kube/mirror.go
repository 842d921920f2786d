package kube

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

type apiObject interface {
	runtime.Object
	metav1.Object
	Size() int
}

type listWatcher[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// table is where a mirror keeps its values. Its methods are called under the cache's lock, and name the groups that a change concerns.
type table[V any] interface {
	put(model.Key, V) []string
	drop(model.Key) []string
	clear(namespace string)
}

// feed is the state of one list and watch.
type feed struct {
	what string
	run  func(context.Context)
	// synced stays set once it has been; err is why it is not up to date now.
	synced bool
	err    error
	// optional means that the daemon does without it, if it has never been allowed to read it.
	optional bool
}

func (f *feed) forbidden() bool { return f.optional && !f.synced && apierrors.IsForbidden(f.err) }

// mirror is an informer that never keeps a whole object: it converts each as it arrives, page by page.
type mirror[O apiObject, L runtime.Object, V any] struct {
	cache               *Cache
	feed                *feed
	api                 listWatcher[L]
	pages               pager[O, L]
	namespace, selector string
	convert             func(O) V
	table               table[V]
}

// converted carries a value through the reflector, which wants API objects.
type converted[V any] struct {
	metav1.TypeMeta
	key   model.Key
	value V
}

func (c *converted[V]) DeepCopyObject() runtime.Object { return c }

// start registers the mirror with its cache, and returns the way to list the same objects live. resource is its plural name.
func (m *mirror[O, L, V]) start(resource string) *pager[O, L] {
	m.cache.feeds = append(m.cache.feeds, m.open(resource))
	return &m.pages
}

// open makes the mirror ready to be run through its feed.
func (m *mirror[O, L, V]) open(resource string) *feed {
	m.feed, m.pages.api = &feed{what: resource + in(m.namespace), run: m.run}, m.api
	return m.feed
}

func (m *mirror[O, L, V]) run(ctx context.Context) {
	lw := cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{ListWithContextFunc: m.list, WatchFuncWithContext: m.watch}, m)
	backoff := wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 4, Cap: 4 * time.Second}
	var example O
	cache.NewReflectorWithOptions(lw, example, m, cache.ReflectorOptions{Name: m.feed.what, Backoff: &backoff}).RunWithContext(ctx)
}

// IsWatchListSemanticsUnSupported makes the reflector list: a streamed list would pile up whole objects.
func (m *mirror[O, L, V]) IsWatchListSemanticsUnSupported() bool { return true }

func (m *mirror[O, L, V]) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	all := &metav1.List{}
	version, err := m.pages.each(ctx, m.selector, watchedPage, func(item O) {
		all.Items = append(all.Items, runtime.RawExtension{Object: &converted[V]{key: keyOf(item), value: m.convert(item)}})
	})
	if err != nil {
		m.cache.note(m.feed, m.cache.client.Explain("list "+m.feed.what, err))
		return nil, err
	}
	all.ResourceVersion = version
	return all, nil
}

// watch follows each good list, so only its success shows that the mirror is up to date.
func (m *mirror[O, L, V]) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.LabelSelector = m.selector
	watcher, err := m.api.Watch(ctx, options)
	if !apierrors.IsResourceExpired(err) {
		m.cache.note(m.feed, m.cache.client.Explain("watch "+m.feed.what, err))
	}
	return watcher, err
}

func (m *mirror[O, L, V]) Add(object any) error { return m.Update(object) }

func (m *mirror[O, L, V]) Update(object any) error {
	item := object.(O)
	m.pages.note(item)
	value := m.convert(item)
	m.cache.change(func() []string { return m.table.put(keyOf(item), value) })
	return nil
}

func (m *mirror[O, L, V]) Delete(object any) error {
	m.cache.change(func() []string { return m.table.drop(keyOf(object.(O))) })
	return nil
}

func (m *mirror[O, L, V]) Replace(items []any, _ string) error {
	m.cache.change(func() []string {
		m.table.clear(m.namespace)
		for _, item := range items {
			item := item.(*converted[V])
			m.table.put(item.key, item.value)
		}
		return everyGroup
	})
	return nil
}

func (m *mirror[O, L, V]) Resync() error { return nil }
