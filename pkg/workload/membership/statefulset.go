package membership

import (
	"cmp"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Each has an update strategy, as JSON.
const (
	// AnnotationFound is the one that an adopted set would have without the daemon.
	AnnotationFound = model.Name + "/found-strategy"
	// AnnotationNext is the one that the owner of a leaving set has asked for.
	AnnotationNext = model.Name + "/next-strategy"
)

func onDelete(set *appsv1.StatefulSet) bool {
	return set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

// StatefulSet amends a write of one. old is nil when it is created; retemplated means that its template changes.
func StatefulSet(cfg *config.Config, old, next *appsv1.StatefulSet, manager string, retemplated bool) {
	if old == nil {
		adoptSet(cfg, &appsv1.StatefulSet{}, next)
		return
	}
	w := write{&old.ObjectMeta, &next.ObjectMeta, old.Spec.Template.Labels, next.Spec.Template.Labels, manager}
	if w.letGo() {
		handBack(next)
	}
	adoptSet(cfg, old, next)
	wasIn, isIn := old.Labels[model.LabelGroup] != "", next.Labels[model.LabelGroup] != ""
	if isIn && onDelete(next) {
		// Kubernetes refuses an apply of OnDelete over the block that it has defaulted, or that was handed back.
		next.Spec.UpdateStrategy.RollingUpdate = nil
	}
	//guard:joining-is-guarded
	joins := !wasIn && isIn && retemplated
	if manager == model.Name || !joins && (!wasIn || !onDelete(old)) {
		return
	}
	switch calledOff := w.stay(); {
	//guard:strategy-is-put-off
	case !onDelete(next):
		takeOver(next, AnnotationNext)
	case calledOff || w.statesOnDelete():
		delete(next.Annotations, AnnotationNext)
	}
	if !metav1.HasLabel(next.ObjectMeta, model.LabelLeaving) && metav1.HasAnnotation(next.ObjectMeta, AnnotationNext) {
		metav1.SetMetaDataLabel(w.next, model.LabelLeaving, next.Labels[model.LabelGroup])
	}
}

func (w write) statesOnDelete() bool {
	return Applies(w.next, w.manager, fieldpath.MakePathOrDie("spec", "updateStrategy", "type")) || onDelete(new(w.applied()))
}

func adoptSet(cfg *config.Config, old, next *appsv1.StatefulSet) {
	// A set that has its label already may be OnDelete by an adoption that kept no note.
	joins := old.Labels[model.LabelGroup] == "" && next.Labels[model.LabelGroup] == ""
	if join(cfg, model.KindStatefulSet, &next.ObjectMeta) && (!onDelete(next) || joins && !metav1.HasAnnotation(next.ObjectMeta, AnnotationFound)) {
		takeOver(next, AnnotationFound)
	}
}

// takeOver makes a set OnDelete, and notes its strategy in an annotation.
func takeOver(set *appsv1.StatefulSet, annotation string) {
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, annotation, Note(set.Spec.UpdateStrategy))
	set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
}

// handBack leaves a set OnDelete unless its owner is known to want something else.
func handBack(set *appsv1.StatefulSet) {
	if set.Labels[model.LabelGroup] != "" && !metav1.HasAnnotation(set.ObjectMeta, AnnotationNext) {
		return
	}
	set.Spec.UpdateStrategy = Noted(set.Annotations, appsv1.OnDeleteStatefulSetStrategyType)
	delete(set.Annotations, AnnotationNext)
	delete(set.Annotations, AnnotationFound)
}

// Note returns the value of an annotation that has this strategy.
func Note(strategy appsv1.StatefulSetUpdateStrategy) string {
	data, _ := json.Marshal(strategy) // It has been decoded from the API.
	return string(data)
}

// Noted returns the strategy that a set goes back to.
func Noted(annotations map[string]string, otherwise appsv1.StatefulSetUpdateStrategyType) (strategy appsv1.StatefulSetUpdateStrategy) {
	if json.Unmarshal([]byte(cmp.Or(annotations[AnnotationNext], annotations[AnnotationFound])), &strategy) != nil || strategy.Type == "" {
		strategy = appsv1.StatefulSetUpdateStrategy{Type: otherwise}
	}
	// Without this block, a pod that dies may come back on currentRevision, which OnDelete has left stale.
	if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate == nil {
		strategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(0))}
	}
	return strategy
}
