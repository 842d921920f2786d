// Package membership amends the writes by which a set joins or leaves a group, so that none of them restarts a pod unguarded.
//
// A write that would end the guard is put off: the set keeps its group and OnDelete, and is marked as leaving. Once nothing
// is left to restart, the daemon takes the mark off, and the webhook completes that write. Kubernetes records no owner for
// what a webhook changes, so the fields stay their owner's.
package membership

import (
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/adopt"
)

// write is one request. Its manager is model.Name for the daemon and its subcommands.
type write struct {
	old, next                 *metav1.ObjectMeta
	oldTemplate, nextTemplate map[string]string
	manager                   string
}

// Deployment amends a write of one. old is nil when it is created.
func Deployment(cfg *config.Config, old, next *appsv1.Deployment, manager string) {
	if old == nil {
		join(cfg, model.KindDeployment, &next.ObjectMeta)
		return
	}
	w := write{&old.ObjectMeta, &next.ObjectMeta, old.Spec.Template.Labels, next.Spec.Template.Labels, manager}
	w.letGo()
	if join(cfg, model.KindDeployment, w.next); manager != model.Name {
		w.stay()
	}
}

// join reports whether an entry of adopt takes the set.
func join(cfg *config.Config, kind string, set *metav1.ObjectMeta) bool {
	group := adopt.GroupOf(cfg, kind, set.Labels, set.Annotations)
	if group != "" {
		metav1.SetMetaDataLabel(set, model.LabelGroup, group)
	}
	return group != ""
}

// stay puts off a change of group. It reports whether the owner has called an earlier one off.
func (w write) stay() (calledOff bool) {
	group, wanted := w.old.Labels[model.LabelGroup], w.next.Labels[model.LabelGroup]
	earlier, leaving := w.old.Labels[model.LabelLeaving]
	marked, carried := w.next.Labels[model.LabelLeaving]
	delete(w.next.Labels, model.LabelLeaving)
	switch {
	case wanted != group:
	case !carried:
		calledOff = leaving
	case !leaving || marked != earlier:
		// After another webhook's change, this one is asked again about its own answer.
		wanted = marked
	//guard:leaving-is-called-off
	case earlier != group && w.statesGroup(group, earlier):
		calledOff = true
	default:
		// Most writes only carry along the label that was kept.
		wanted = earlier
	}
	//guard:leaving-is-put-off
	if group != "" && wanted != group {
		metav1.SetMetaDataLabel(w.next, model.LabelGroup, group)
		metav1.SetMetaDataLabel(w.next, model.LabelLeaving, wanted)
	}
	return calledOff
}

// statesGroup reports a manifest that has the label. A patch of Helm's shows that only in the template.
func (w write) statesGroup(group, leavingFor string) bool {
	// The owner of a set that moves applies the label either way.
	applies := leavingFor == "" && Applies(w.next, w.manager, fieldpath.MakePathOrDie("metadata", "labels", model.LabelGroup))
	return applies || w.applied().Labels[model.LabelGroup] == group || w.nextTemplate[model.LabelGroup] == group && w.oldTemplate[model.LabelGroup] != group
}

// Applies reports that a manager's last server-side apply had a field.
func Applies(set *metav1.ObjectMeta, manager string, field fieldpath.Path) bool {
	return slices.ContainsFunc(set.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		owned := fieldpath.NewSet()
		applied := entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil
		return applied && owned.FromJSON(entry.FieldsV1.GetRawReader()) == nil && owned.Has(field)
	})
}

// applied returns the manifest of a client-side apply. It is empty for any other write.
func (w write) applied() (manifest appsv1.StatefulSet) {
	if text := w.next.Annotations[corev1.LastAppliedConfigAnnotation]; text != w.old.Annotations[corev1.LastAppliedConfigAnnotation] {
		_ = json.Unmarshal([]byte(text), &manifest) // What cannot be read states nothing.
	}
	return manifest
}

// letGo completes the write in which the daemon takes the mark off, and reports whether this is that write.
func (w write) letGo() bool {
	wanted, leaving := w.old.Labels[model.LabelLeaving]
	_, carried := w.next.Labels[model.LabelLeaving]
	if w.manager != model.Name || !leaving || carried || w.next.Labels[model.LabelGroup] == "" {
		return false
	}
	if w.next.Labels[model.LabelGroup] = wanted; wanted == "" {
		delete(w.next.Labels, model.LabelGroup)
		for _, key := range append([]string{model.AnnotationRestart, model.AnnotationVerdict, model.AnnotationUndone, model.AnnotationExpedite}, model.OwnAnnotations...) {
			delete(w.next.Annotations, key)
		}
	}
	return true
}
