package manifest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Applied returns the template that a workload would have once a manifest is applied over it.
// What somebody else has added stays, such as the annotation of `kubectl rollout restart` or Reloader's variable.
func Applied(manifest, live *Workload) *corev1.PodTemplateSpec {
	next, old := manifest.Spec.Template.DeepCopy(), &live.Spec.Template
	foreign := foreignFields(live)
	for key, value := range old.Annotations {
		if !metav1.HasAnnotation(next.ObjectMeta, key) && foreign.Has(fieldpath.MakePathOrDie("spec", "template", "metadata", "annotations", key)) {
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, key, value)
		}
	}
	for key, value := range old.Labels {
		if !metav1.HasLabel(next.ObjectMeta, key) && foreign.Has(fieldpath.MakePathOrDie("spec", "template", "metadata", "labels", key)) {
			metav1.SetMetaDataLabel(&next.ObjectMeta, key, value)
		}
	}
	for _, container := range old.Spec.Containers {
		i := slices.IndexFunc(next.Spec.Containers, func(c corev1.Container) bool { return c.Name == container.Name })
		for place, variable := range container.Env {
			stated := i < 0 || slices.ContainsFunc(next.Spec.Containers[i].Env, func(v corev1.EnvVar) bool { return v.Name == variable.Name })
			if !stated && foreign.Has(containerPath(container.Name, "env", fieldpath.KeyByFields("name", variable.Name), "name")) {
				env := &next.Spec.Containers[i].Env
				*env = slices.Insert(*env, min(place, len(*env)), variable)
			}
		}
	}
	Default(&next.Spec)
	// The API server stores it so, which leaves no difference between an empty list and none.
	stored, _ := next.Marshal() // It has been decoded from JSON.
	next = &corev1.PodTemplateSpec{}
	_ = next.Unmarshal(stored)
	return next
}

func containerPath(name string, within ...any) fieldpath.Path {
	return fieldpath.MakePathOrDie(append([]any{"spec", "template", "spec", "containers", fieldpath.KeyByFields("name", name)}, within...)...)
}

// foreignFields joins the fields of those who have neither made the workload's first container nor set its image.
func foreignFields(live *Workload) *fieldpath.Set {
	foreign, first := fieldpath.NewSet(), live.Spec.Template.Spec.Containers[0].Name
	for _, entry := range live.ManagedFields {
		owned := fieldpath.NewSet()
		if entry.FieldsV1 == nil || entry.Subresource != "" || owned.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
			continue
		}
		// Whoever applies on the client's side, such as Argo CD, may not be who made it.
		applies := owned.Has(fieldpath.MakePathOrDie("metadata", "annotations", corev1.LastAppliedConfigAnnotation))
		if !applies && !owned.Has(containerPath(first, "image")) && !owned.Has(containerPath(first, "terminationMessagePath")) {
			foreign = foreign.Union(owned)
		}
	}
	return foreign
}
