package membership

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

type edit = func(*appsv1.StatefulSet)

func group(name string) edit {
	return func(set *appsv1.StatefulSet) {
		if set.Labels[model.LabelGroup] = name; name == "" {
			delete(set.Labels, model.LabelGroup)
		}
	}
}

func strategy(name appsv1.StatefulSetUpdateStrategyType) edit {
	return func(set *appsv1.StatefulSet) { set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: name} }
}

func applies(fields string) edit {
	return func(set *appsv1.StatefulSet) {
		set.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "owner", Operation: metav1.ManagedFieldsOperationApply, FieldsV1: metav1.NewFieldsV1(fields)}}
	}
}

func lastApplied(manifest string) edit {
	return func(set *appsv1.StatefulSet) {
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, corev1.LastAppliedConfigAnnotation, manifest)
	}
}

func unmark(set *appsv1.StatefulSet)    { delete(set.Labels, model.LabelLeaving) }
func adoptable(set *appsv1.StatefulSet) { set.Labels["app"] = "trino" }
func foreign(set *appsv1.StatefulSet)   { delete(set.Labels, "app") }
func labelPods(set *appsv1.StatefulSet) {
	set.Spec.Template.Labels = map[string]string{model.LabelGroup: "g"}
}

func TestWhereASetStandsAfterItsOwnersWritesAndOnceItIsLetGo(t *testing.T) {
	cfg := &config.Config{Adopt: []config.Adoption{{Selector: labels.Set{"app": "trino"}.AsSelector(), Group: "adopted"}}}
	rolling, recreate, held := strategy("RollingUpdate"), strategy("Recreate"), strategy("OnDelete")
	member, outsider, leaves := []edit{group("g"), held}, []edit{recreate}, []edit{group(""), rolling}
	for _, test := range []struct {
		name         string
		born         []edit
		writes       [][]edit
		then, atLast string
	}{
		{"the label goes", member, [][]edit{{group("")}}, "g OnDelete", " OnDelete"},
		{"OnDelete goes too", member, [][]edit{leaves}, "g OnDelete", " RollingUpdate"},
		{"only OnDelete goes", member, [][]edit{{recreate}, {}}, "g OnDelete", "g Recreate"},
		{"a move", member, [][]edit{{group("h")}, {}}, "g OnDelete", "h OnDelete"},
		{"a move that becomes a farewell", member, [][]edit{{group("h")}, {group("")}}, "g OnDelete", " OnDelete"},
		{"another write follows", member, [][]edit{leaves, {applies(`{"f:spec":{"f:replicas":{}}}`)}}, "g OnDelete", " RollingUpdate"},
		{"Helm rolls back", member, [][]edit{leaves, {labelPods}}, "g OnDelete", "g OnDelete"},
		{"the mark is taken off", member, [][]edit{leaves, {unmark}}, "g OnDelete", "g OnDelete"},
		{"a server-side apply has the label again", member, [][]edit{leaves, {applies(`{"f:metadata":{"f:labels":{"f:rollout-group":{}}}}`)}}, "g OnDelete", "g OnDelete"},
		{"a client-side apply has it again", member, [][]edit{leaves, {lastApplied(`{"metadata":{"labels":{"rollout-group":"g"}}}`)}}, "g OnDelete", "g OnDelete"},
		{"an apply has OnDelete again", member, [][]edit{{rolling}, {applies(`{"f:spec":{"f:updateStrategy":{"f:type":{}}}}`)}}, "g OnDelete", "g OnDelete"},
		{"a set that Kubernetes rolls leaves at once", []edit{group("g"), rolling}, [][]edit{{group("")}}, " RollingUpdate", " RollingUpdate"},
		{"it joins with a new template", outsider, [][]edit{{group("g"), labelPods}}, "g OnDelete", "g Recreate"},
		{"it joins with none", outsider, [][]edit{{group("g")}}, "g Recreate", "g Recreate"},
		{"an adopted set's owner insists", outsider, [][]edit{{adoptable}, leaves}, "adopted OnDelete", "adopted OnDelete"},
		{"its entry goes, and then its label", outsider, [][]edit{{adoptable}, {foreign}, {group("")}}, "adopted OnDelete", " Recreate"},
		{"its entry goes, and it moves", outsider, [][]edit{{adoptable}, {foreign}, {group("h")}}, "adopted OnDelete", "h OnDelete"},
		{"its entry goes, and its owner insists", outsider, [][]edit{{adoptable}, {foreign, rolling}}, "adopted OnDelete", "adopted RollingUpdate"},
		{"it was OnDelete before its adoption", []edit{held}, [][]edit{{adoptable}, {foreign, group("")}}, "adopted OnDelete", " OnDelete"},
	} {
		set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{}}}
		edited := func(edits []edit) *appsv1.StatefulSet {
			next := set.DeepCopy()
			for _, change := range edits {
				change(next)
			}
			return next
		}
		send := func(manager string, edits ...edit) string {
			next := edited(edits)
			StatefulSet(cfg, set, next, manager, !labels.Equals(set.Spec.Template.Labels, next.Spec.Template.Labels))
			set = next
			return fmt.Sprint(set.Labels[model.LabelGroup], " ", set.Spec.UpdateStrategy.Type)
		}
		set = edited(test.born)
		var then string
		for _, edits := range test.writes {
			then = send("owner", edits...)
		}
		if atLast := send(model.Name, unmark); then != test.then || atLast != test.atLast {
			t.Errorf("%s: it is %q and then %q, want %q and then %q", test.name, then, atLast, test.then, test.atLast)
		}
		if set.Annotations[AnnotationNext] != "" || set.Labels[model.LabelGroup] == "" && len(set.Annotations) > 0 {
			t.Errorf("%s: it keeps %v", test.name, set.Annotations)
		}
	}
}

func TestADeploymentThatIsReviewedTwiceStillLeaves(t *testing.T) {
	for _, wanted := range []string{"", "h"} {
		old := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{model.LabelGroup: "g"}}}
		for _, apply := range []string{"first", "second"} {
			sent := &appsv1.StatefulSet{ObjectMeta: *old.ObjectMeta.DeepCopy()}
			if group(wanted)(sent); wanted != "" {
				applies(`{"f:metadata":{"f:labels":{"f:rollout-group":{}}}}`)(sent)
			}
			next := &appsv1.Deployment{ObjectMeta: sent.ObjectMeta}
			Deployment(&config.Config{}, old, next, "owner")
			Deployment(&config.Config{}, old, next, "owner")
			if !labels.Equals(next.Labels, labels.Set{model.LabelGroup: "g", model.LabelLeaving: wanted}) {
				t.Errorf("the %s apply of the group %q leaves %v", apply, wanted, next.Labels)
			}
			old = next
		}
	}
}
