package simulation

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
	"github.com/trino-rollout/trino-rollout/pkg/workload/objects"
)

// Here are the two kinds of object that the daemon keeps its copies in, beside the owners' and Kubernetes' own.

type apiObject[T any] interface {
	metav1.Object
	DeepCopy() T
}

// item is one version of an object, with what the daemon's cache makes of it.
type item[T, V any] struct {
	metav1.Object
	typed     T
	converted *V
	// set is the one that it belongs to, if any. ours marks a copy.
	set  *set
	ours bool
}

// shelf has every version of the objects of one kind.
type shelf[T apiObject[T], V any] struct {
	world    *world
	kind     int
	convert  func(T) *V
	versions [][]*item[T, V]
}

type (
	configMap = item[*corev1.ConfigMap, model.ConfigMap]
	revision  = item[*appsv1.ControllerRevision, model.SavedTemplate]
)

func (w *world) buildShelves() {
	w.configMaps = shelf[*corev1.ConfigMap, model.ConfigMap]{world: w, kind: kindConfigMaps, convert: objects.Convert}
	w.revisions = shelf[*appsv1.ControllerRevision, model.SavedTemplate]{world: w, kind: kindRevisions, convert: kube.Revision}
	w.configMaps.publish(nil)
	w.revisions.publish(nil)
}

func (s *shelf[T, V]) all() []*item[T, V]            { return latest(s.versions) }
func (s *shelf[T, V]) named(name string) *item[T, V] { return named(s.all(), name) }
func (s *shelf[T, V]) seenBy(t *task) []*item[T, V]  { return s.versions[t.replica.version(s.kind)] }

func (s *shelf[T, V]) publish(all []*item[T, V]) {
	s.versions = append(s.versions, all)
	s.world.published(s.kind)
}

// put creates or replaces an object. Without converted, the daemon's own code converts it.
func (s *shelf[T, V]) put(object T, of *set, converted *V) {
	next := &item[T, V]{Object: object, typed: object, converted: converted, set: of, ours: object.GetLabels()[model.LabelCopy] != ""}
	all := stored(s.world, s.all(), next)
	if converted == nil {
		next.converted = s.convert(object)
	}
	s.publish(all)
}

func (s *shelf[T, V]) drop(picks func(*item[T, V]) bool) {
	if slices.ContainsFunc(s.all(), picks) {
		s.publish(slices.DeleteFunc(slices.Clone(s.all()), picks))
	}
}

// own hands a set's objects to it, or with "" to nobody. Kubernetes takes back only its own.
func (s *shelf[T, V]) own(of *set, owner string) {
	for _, old := range s.all() {
		if old.set == of && (owner == "" || !old.ours) {
			next := old.typed.DeepCopy()
			next.SetOwnerReferences(either(owner == "", nil, of.owns()))
			s.put(next, of, nil)
		}
	}
}

func (s *set) owns() []metav1.OwnerReference {
	return controlledBy(model.KindStatefulSet, &metav1.ObjectMeta{Name: s.name, UID: types.UID(s.uid)})
}

// shelfAPI is a task's objects.API for the copies of one set.
type shelfAPI[T apiObject[T], V any] struct {
	*shelf[T, V]
	task *task
	set  *set
}

func (a shelfAPI[T, V]) Get(_ context.Context, name string, _ metav1.GetOptions) (object T, err error) {
	if found := a.named(name); found != nil {
		return found.typed, nil
	}
	return object, apierrors.NewNotFound(schema.GroupResource{}, name)
}

func (a shelfAPI[T, V]) Create(_ context.Context, object T, _ metav1.CreateOptions) (T, error) {
	return object, a.task.request(writeSet, func() error {
		if a.named(object.GetName()) != nil {
			return apierrors.NewAlreadyExists(schema.GroupResource{}, object.GetName())
		}
		if a.world.now > 0 {
			a.world.logf("%s makes the copy %s, for %s", a.task, object.GetName(), a.set)
		}
		a.put(object, a.set, nil)
		a.world.remount()
		return nil
	})
}

// change makes a request that has a resourceVersion for its precondition.
func (a shelfAPI[T, V]) change(name, resourceVersion string, effect func(*item[T, V])) error {
	return a.task.request(writeSet, func() error {
		found := a.named(name)
		if found == nil || found.GetResourceVersion() != resourceVersion {
			return apierrors.NewConflict(schema.GroupResource{}, name, errRequest)
		}
		effect(found)
		return nil
	})
}

func (a shelfAPI[T, V]) Patch(_ context.Context, name string, _ types.PatchType, data []byte, _ metav1.PatchOptions, _ ...string) (object T, err error) {
	var patch metav1.PartialObjectMetadata
	decode(data, &patch)
	return object, a.change(name, patch.ResourceVersion, func(old *item[T, V]) {
		next := old.typed.DeepCopy()
		next.SetOwnerReferences(patch.OwnerReferences)
		a.put(next, a.set, nil)
	})
}

func (a shelfAPI[T, V]) Delete(_ context.Context, name string, options metav1.DeleteOptions) error {
	sender := a.task.sight
	return a.change(name, *options.Preconditions.ResourceVersion, func(old *item[T, V]) {
		a.world.logf("%s drops the copy %s, of %s", a.task, name, a.set)
		a.world.judge.drops(sender, a.set, name)
		a.drop(func(other *item[T, V]) bool { return other == old })
	})
}

func (t *task) writeCopy(ctx context.Context, s *set, write model.SetWrite) (bool, error) {
	w := t.world
	if write.Target.Kind == copies.KindConfigMap {
		return objects.WriteConfigMap(ctx, shelfAPI[*corev1.ConfigMap, model.ConfigMap]{&w.configMaps, t, s}, write)
	}
	return objects.WriteTemplate(t.sending(ctx), shelfAPI[*appsv1.ControllerRevision, model.SavedTemplate]{&w.revisions, t, s}, write, t.templateIn)
}

func (t *task) templateIn(ctx context.Context, write model.SetWrite) (objects.Template, error) {
	s := t.world.setNamed(write.Set.Name)
	switch {
	case write.Source.Kind != model.KindStatefulSet:
		return deployments.TemplateIn(ctx, write)
	case s.exists == absent || s.revision(s.template) != write.Revision:
		return objects.Template{}, objects.ErrChanged
	}
	return objects.TemplateIn(&appsv1.ControllerRevision{Data: runtime.RawExtension{Raw: t.world.manifestOf(s, s.template).revision}})
}

func (t *task) SavedOf(set *model.SetObject) model.Saved {
	saved := model.Saved{Pins: !t.world.Fleet.NoWebhook, Copies: true}
	for _, r := range t.world.revisions.seenBy(t) {
		if r.set.name == set.Name && (r.ours || len(r.GetOwnerReferences()) > 0) {
			saved.Templates = append(saved.Templates, r.converted)
		}
	}
	return saved
}

// keepRevisions is the StatefulSet controller's history. Without one it keeps only what the set or a pod has.
func (w *world) keepRevisions(s *set) {
	if name := s.revision(s.template); w.revisions.named(name) == nil {
		from := w.manifestOf(s, s.template)
		made := &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: s.owns()}}
		made.Data.Raw = from.revision
		in := model.Object{APIVersion: "apps/v1", Kind: copies.KindTemplate, Key: keyOf(name)}
		w.revisions.put(made, s, &model.SavedTemplate{Revision: name, Template: &from.converted, In: in})
	}
	if w.Fleet.NoHistory {
		w.revisions.drop(func(r *revision) bool {
			used := func(p *pod) bool { return s.revision(p.template) == r.GetName() }
			return r.set == s && !r.ours && r.GetName() != s.revision(s.template) && !slices.ContainsFunc(s.pods(), used)
		})
	}
}

// deleteCopies is somebody who tidies up too much: a set's ConfigMaps, or in variant 1 its templates.
func (w *world) deleteCopies(st step) {
	s := w.setOf(st)
	if w.judge.losesCopies(s); st.N == 0 {
		w.configMaps.drop(func(c *configMap) bool { return c.set == s })
	} else {
		w.revisions.drop(func(r *revision) bool { return r.set == s && r.ours })
	}
}
