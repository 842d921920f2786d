package objects

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
)

// annotationCopyOf names a copy's set as KIND/NAME. The owner reference does not outlive a resize.
const annotationCopyOf = model.Name + "/copy-of"

// ErrChanged says that an object is no longer as the decision saw it.
var ErrChanged = errors.New("it has changed")

// API reaches the objects of one kind in one namespace.
type API[T any] interface {
	Get(ctx context.Context, name string, opts metav1.GetOptions) (T, error)
	Create(ctx context.Context, object T, opts metav1.CreateOptions) (T, error)
	Patch(ctx context.Context, name string, kind types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (T, error)
	Delete(ctx context.Context, name string, opts metav1.DeleteOptions) error
}

// metadataOf has none of the original's labels: with them, Helm, Argo CD or an operator would take the copy for theirs.
func metadataOf(write model.SetWrite) metav1.ObjectMeta {
	set := write.Set.Object()
	return metav1.ObjectMeta{
		Name: write.Target.Key.Name, Namespace: set.Key.Namespace, Labels: map[string]string{model.LabelCopy: "true"},
		Annotations:     map[string]string{annotationCopyOf: set.Kind + "/" + set.Key.Name},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: set.APIVersion, Kind: set.Kind, Name: set.Key.Name, UID: types.UID(set.UID)}},
	}
}

// copyIn returns nil for an object that is no copy.
func copyIn(in *metav1.ObjectMeta, apiVersion, kind string) *model.Copy {
	if in.Labels[model.LabelCopy] == "" {
		return nil
	}
	c := &model.Copy{
		Object:          model.Object{APIVersion: apiVersion, Kind: kind, Key: model.Key{Namespace: in.Namespace, Name: in.Name}, UID: string(in.UID)},
		ResourceVersion: in.ResourceVersion, Created: in.CreationTimestamp.Time, Of: ownerOf(in),
	}
	if c.Of.UID == "" {
		c.Of.Kind, c.Of.Key.Name, _ = strings.Cut(in.Annotations[annotationCopyOf], "/")
	}
	return c
}

func ownerOf(in *metav1.ObjectMeta) model.Object {
	owner := model.Object{Key: model.Key{Namespace: in.Namespace}}
	if len(in.OwnerReferences) > 0 {
		first := in.OwnerReferences[0]
		owner.Kind, owner.Key.Name, owner.UID = first.Kind, first.Name, string(first.UID)
	}
	return owner
}

// carryOut makes one of the writes of package copies. It reports false, and no error, if the objects have changed since.
func carryOut[T any](ctx context.Context, api API[T], write model.SetWrite, copied func() (T, error)) (bool, error) {
	var err error
	switch name := write.Target.Key.Name; write.Action {
	case copies.ActionDrop:
		err = api.Delete(ctx, name, *metav1.NewRVDeletionPrecondition(write.ResourceVersion))
	case copies.ActionAdopt:
		var patch struct {
			Metadata metav1.ObjectMeta `json:"metadata"`
		}
		patch.Metadata.ResourceVersion, patch.Metadata.OwnerReferences = write.ResourceVersion, metadataOf(write).OwnerReferences
		data, _ := json.Marshal(patch) // It has only strings.
		_, err = api.Patch(ctx, name, types.MergePatchType, data, metav1.PatchOptions{})
	default:
		var object T
		if object, err = copied(); err == nil {
			_, err = api.Create(ctx, object, metav1.CreateOptions{})
		}
	}
	if errors.Is(err, ErrChanged) || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return false, nil
	}
	return err == nil, err
}
