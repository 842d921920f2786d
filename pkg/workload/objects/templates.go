package objects

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
)

// A template is copied into a ControllerRevision beside its set. Kubernetes keeps a StatefulSet's templates in the same
// way, so a secret in a variable gets no new readers.

// annotationRevision says which of its set's templates a copy has.
const annotationRevision = model.Name + "/revision"

// Template keeps its spec as JSON, so that the fields of a newer Kubernetes are copied too.
type Template struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     json.RawMessage   `json:"spec"`
}

// Typed returns as much of it as our types know.
func (t Template) Typed() (*corev1.PodTemplateSpec, error) {
	typed := &corev1.PodTemplateSpec{ObjectMeta: t.Metadata}
	return typed, json.Unmarshal(t.Spec, &typed.Spec)
}

// revisionData is what a ControllerRevision holds.
type revisionData struct {
	Spec struct {
		Template Template `json:"template"`
	} `json:"spec"`
}

// TemplateIn reads a StatefulSet's ControllerRevision, or a copy.
func TemplateIn(in *appsv1.ControllerRevision) (Template, error) {
	var data revisionData
	err := json.Unmarshal(in.Data.Raw, &data)
	if err == nil && data.Spec.Template.Spec == nil {
		err = errors.New("it has no template")
	}
	if err != nil {
		return Template{}, fmt.Errorf("read ControllerRevision %s: %w", in.Name, err)
	}
	return data.Spec.Template, nil
}

// SetOf returns the set whose template a ControllerRevision has. It has no kind for one that is neither a copy nor a StatefulSet's.
func SetOf(in *appsv1.ControllerRevision) model.Object {
	if c := copyIn(&in.ObjectMeta, "", ""); c != nil {
		return c.Of
	}
	if owner := ownerOf(&in.ObjectMeta); owner.Kind == model.KindStatefulSet {
		return owner
	}
	return model.Object{}
}

// Revision converts a ControllerRevision. It returns nil for one that has no set's template.
func Revision(in *appsv1.ControllerRevision, convert func(*corev1.PodTemplateSpec) model.Template) *model.SavedTemplate {
	if SetOf(in).Kind == "" {
		return nil
	}
	raw, err := TemplateIn(in)
	typed, errTyped := raw.Typed()
	if err != nil || errTyped != nil {
		return nil
	}
	saved := &model.SavedTemplate{
		Revision: in.Name, Template: new(convert(typed)), Copy: copyIn(&in.ObjectMeta, "apps/v1", copies.KindTemplate),
		In: model.Object{APIVersion: "apps/v1", Kind: copies.KindTemplate, Key: model.Key{Namespace: in.Namespace, Name: in.Name}, UID: string(in.UID)},
	}
	if saved.Copy != nil {
		saved.Revision = in.Annotations[annotationRevision]
	}
	return saved
}

// WriteTemplate is WriteConfigMap for a template. read returns it from a set or a ReplicaSet.
func WriteTemplate(ctx context.Context, api API[*appsv1.ControllerRevision], write model.SetWrite, read func(context.Context, model.SetWrite) (Template, error)) (bool, error) {
	source := func() (Template, error) {
		if write.Source.Kind != copies.KindTemplate {
			return read(ctx, write)
		}
		found, err := api.Get(ctx, write.Source.Key.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) && write.Revision == write.Set.Revision {
			// Somebody has deleted it, and Kubernetes is in no hurry to make it again.
			write.Source = write.Set.Object()
			return read(ctx, write)
		} else if err != nil {
			return Template{}, err
		}
		return TemplateIn(found)
	}
	return carryOut(ctx, api, write, func() (_ *appsv1.ControllerRevision, err error) {
		var data revisionData
		if data.Spec.Template, err = source(); err != nil {
			return nil, err
		}
		made := &appsv1.ControllerRevision{ObjectMeta: metadataOf(write)}
		made.Annotations[annotationRevision] = write.Revision
		made.Data.Raw, err = json.Marshal(data)
		return made, err
	})
}
