package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
	"github.com/trino-rollout/trino-rollout/pkg/workload/objects"
)

// copyPause is the time before a copy that was refused, as by a quota, is tried again.
const copyPause = 30 * time.Second

// maxFields bounds those that are remembered for sharing.
const maxFields = 4096

// setName finds a set's copies, also once it has another UID.
type setName struct {
	kind string
	model.Key
}

func nameOf(set model.Object) setName { return setName{set.Kind, set.Key} }

// bySet has objects by their name and by their set's. Its lists are replaced, never changed.
type bySet[V any] struct {
	sets  map[model.Key]setName
	items map[setName][]*V
	key   func(*V) model.Key
}

func newBySet[V any](key func(*V) model.Key) bySet[V] {
	return bySet[V]{sets: map[model.Key]setName{}, items: map[setName][]*V{}, key: key}
}

// put stores an object, or with nil drops it. It returns the set that has or had it.
func (t bySet[V]) put(key model.Key, set setName, value *V) setName {
	before, had := t.sets[key]
	if had {
		delete(t.sets, key)
		if t.items[before] = slices.DeleteFunc(slices.Clone(t.items[before]), func(v *V) bool { return t.key(v) == key }); len(t.items[before]) == 0 {
			delete(t.items, before)
		}
	}
	if value == nil {
		return before
	}
	at, _ := slices.BinarySearchFunc(t.items[set], key, func(v *V, key model.Key) int { return t.key(v).Compare(key) })
	t.sets[key], t.items[set] = set, slices.Concat(t.items[set][:at], []*V{value}, t.items[set][at:])
	return set
}

func (t bySet[V]) clear(namespace string) {
	for key := range t.sets {
		if namespace == "" || key.Namespace == namespace {
			t.put(key, setName{}, nil)
		}
	}
}

// groupOf names the group of a set, if it has one.
func (c *Cache) groupOf(name setName) []string {
	set := c.sets.items[name.Key]
	if name.kind == model.KindDeployment {
		set = c.deployments.Set(name.Key)
	}
	if set == nil || set.Group() == "" {
		return nil
	}
	return []string{set.Group()}
}

// savedFor is a ControllerRevision, with nil for one that has no set's template.
type savedFor struct {
	set      setName
	template *model.SavedTemplate
}

// templateTable has the copies of templates, and the ControllerRevisions of StatefulSets.
type templateTable struct {
	bySet[model.SavedTemplate]
	cache *Cache
	feeds map[string]*feed
	// refused has, by a set's UID, why its last copy could not be written.
	refused      map[string]model.Reason
	pins, writes bool

	mu     sync.Mutex
	fields map[string]string
}

func newTemplateTable(c *Cache, opts CacheOptions) *templateTable {
	return &templateTable{
		bySet: newBySet(func(saved *model.SavedTemplate) model.Key { return saved.In.Key }),
		cache: c, feeds: map[string]*feed{}, refused: map[string]model.Reason{}, pins: opts.Webhook, writes: opts.Writes,
	}
}

func (t *templateTable) put(key model.Key, saved savedFor) []string {
	return t.cache.groupOf(t.bySet.put(key, saved.set, saved.template))
}

func (t *templateTable) drop(key model.Key) []string { return t.put(key, savedFor{}) }

func (t *templateTable) watch(namespace string) {
	m := &mirror[*appsv1.ControllerRevision, *appsv1.ControllerRevisionList, savedFor]{
		cache: t.cache, api: t.cache.client.API.AppsV1().ControllerRevisions(namespace), namespace: namespace, table: t,
		convert: func(in *appsv1.ControllerRevision) savedFor {
			return savedFor{nameOf(objects.SetOf(in)), objects.Revision(in, t.convert)}
		},
	}
	m.start("controllerrevisions")
	m.feed.optional, t.feeds[namespace] = true, m.feed
}

// convert lets templates share their fields, which are most of their size and nearly all alike.
func (t *templateTable) convert(in *corev1.PodTemplateSpec) model.Template {
	template := Template(in)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fields == nil || len(t.fields) > maxFields {
		t.fields = map[string]string{}
	}
	for i, field := range template.Fields {
		template.Fields[i] = cmp.Or(t.fields[field], field)
		t.fields[template.Fields[i]] = template.Fields[i]
	}
	return template
}

// Revision converts a ControllerRevision. It returns nil for one that has no set's template.
func Revision(in *appsv1.ControllerRevision) *model.SavedTemplate {
	return objects.Revision(in, Template)
}

// SavedOf returns what is left of a set's templates outside its ReplicaSets.
func (c *Cache) SavedOf(set *model.SetObject) model.Saved {
	c.mu.RLock()
	defer c.mu.RUnlock()
	t := c.templates
	saved := model.Saved{Templates: t.items[nameOf(set.Object())], Pins: t.pins, Copies: t.writes, Refused: t.refused[set.UID]}
	for _, namespace := range []string{set.Namespace, ""} {
		if f := t.feeds[namespace]; f != nil && f.forbidden() {
			saved.Refused = notKept(set, f.err)
		}
	}
	return saved
}

func notKept(set *model.SetObject, err error) model.Reason {
	return model.Because(model.CodeNotKept, "the good release of %s cannot be kept, so a new pod may get one that has not been checked", set.Name).With("%v", err)
}

// refuseCopies has a set go without new copies for a while.
func (c *Cache) refuseCopies(set *model.SetObject, err error) {
	group := []string{set.Group()}
	c.change(func() []string { c.templates.refused[set.UID] = notKept(set, err); return group })
	time.AfterFunc(copyPause, func() {
		c.change(func() []string { delete(c.templates.refused, set.UID); return group })
	})
}

// writeCopy takes a refusal for no error: a quota must not stop a rollout, and the next plan warns of it.
func (w *Writer) writeCopy(ctx context.Context, write model.SetWrite) (done bool, err error) {
	if namespace := write.Target.Key.Namespace; write.Target.Kind == copies.KindConfigMap {
		done, err = objects.WriteConfigMap(ctx, w.client.API.CoreV1().ConfigMaps(namespace), write)
	} else {
		done, err = objects.WriteTemplate(ctx, w.client.API.AppsV1().ControllerRevisions(namespace), write, w.client.templateIn)
	}
	if err = w.client.Explain(write.Text, err); api.Refused(err) && w.cache != nil {
		w.cache.refuseCopies(write.Set.SetObject, err)
		return false, nil
	}
	return done, err
}

// templateIn reads the template of a write's Revision from its Source.
func (c *Client) templateIn(ctx context.Context, write model.SetWrite) (objects.Template, error) {
	if write.Source.Kind != model.KindStatefulSet {
		return c.alone().TemplateIn(ctx, write)
	}
	var set struct {
		Metadata metav1.ObjectMeta
		Spec     struct{ Template objects.Template }
	}
	key := write.Source.Key
	answer := c.API.AppsV1().RESTClient().Get().Namespace(key.Namespace).Resource("statefulsets").Name(key.Name).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	data, _ := answer.Raw()
	err := cmp.Or(answer.Error(), json.Unmarshal(data, &set))
	if err == nil && (string(set.Metadata.UID) != write.Set.UID || set.Metadata.Generation != write.Set.Generation) {
		err = objects.ErrChanged
	}
	return set.Spec.Template, err
}

// lookUp reads one object live. It returns nil for one that does not exist.
func lookUp[T any](ctx context.Context, c *Client, resource string, key model.Key, get func(context.Context, string, metav1.GetOptions) (*T, error)) (*T, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch found, err := get(ctx, key.Name, metav1.GetOptions{}); {
	case gone(err):
		return nil, nil
	case err != nil:
		return nil, c.Explain("get "+resource+" "+key.String(), err)
	default:
		return found, nil
	}
}

// GetRevision reads a ControllerRevision live. It returns nil for one that does not exist.
func (c *Client) GetRevision(ctx context.Context, key model.Key) (*appsv1.ControllerRevision, error) {
	return lookUp(ctx, c, "controllerrevision", key, c.API.AppsV1().ControllerRevisions(key.Namespace).Get)
}

// GetStatefulSet is GetRevision for a StatefulSet.
func (c *Client) GetStatefulSet(ctx context.Context, key model.Key) (*model.SetObject, error) {
	found, err := lookUp(ctx, c, "statefulset", key, c.API.AppsV1().StatefulSets(key.Namespace).Get)
	if found == nil {
		return nil, err
	}
	return StatefulSet(found), nil
}

// GetConfigMap is GetRevision for a ConfigMap.
func (c *Client) GetConfigMap(ctx context.Context, key model.Key) (*model.ConfigMap, error) {
	found, err := lookUp[corev1.ConfigMap](ctx, c, "configmap", key, c.API.CoreV1().ConfigMaps(key.Namespace).Get)
	if found == nil {
		return nil, err
	}
	return objects.Convert(found), nil
}
