package objects

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/gentype"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/configmaps"
)

// Write carries out a copy or a drop. It reports false, and no error, if the objects have changed since it was decided.
func Write(ctx context.Context, api *gentype.ClientWithList[*corev1.ConfigMap, *corev1.ConfigMapList], write model.SetWrite) (done bool, err error) {
	if write.Action == configmaps.ActionDrop {
		err = api.Delete(ctx, write.Target.Key.Name, metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(write.Target.UID)})
		done = err == nil
	} else {
		done, err = writeCopy(ctx, api, write)
	}
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return false, nil
	}
	return done, err
}

func writeCopy(ctx context.Context, api *gentype.ClientWithList[*corev1.ConfigMap, *corev1.ConfigMapList], write model.SetWrite) (bool, error) {
	original, err := api.Get(ctx, write.Source.Key.Name, metav1.GetOptions{})
	if err != nil || Convert(original).Digest != write.Revision {
		return false, err
	}
	// The original's labels stay behind: with them, Helm or Argo CD would take the copy for theirs.
	owner := write.Set.Object()
	_, err = api.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name: write.Target.Key.Name, Labels: map[string]string{model.LabelCopy: "true"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Key.Name, UID: types.UID(owner.UID), Controller: new(true)}},
		},
		Immutable: new(true), Data: original.Data, BinaryData: original.BinaryData,
	}, metav1.CreateOptions{})
	return err == nil, err
}

// Pin has a new pod of the set use copies, or leaves it alone if one has gone. digestOf reads a ConfigMap live.
func Pin(pod *corev1.Pod, set *model.Set, record model.ConfigRecord, digestOf func(model.Key) (string, error)) error {
	pinned := record.Contents(record.Pinned)
	for _, name := range configmaps.Originals(set, pinned) {
		key := model.Key{Namespace: set.Namespace, Name: configmaps.CopyName(set, name, pinned[name])}
		digest, err := digestOf(key)
		if err != nil {
			return err
		}
		//guard:pin-needs-its-copies
		if digest != pinned[name] {
			return fmt.Errorf("the copy %s of ConfigMap %s has been deleted", key.Name, name)
		}
	}
	// An optional ConfigMap that did not exist gets the name of a copy that never will.
	eachUse(&pod.Spec, func(name *string, optional *bool) {
		digest, known := pinned[*name]
		if known && !slices.Contains(set.IgnoredConfigMaps, *name) && (digest != "" || optional != nil && *optional) {
			*name = configmaps.CopyName(set, *name, digest)
		}
	})
	metav1.SetMetaDataLabel(&pod.ObjectMeta, model.LabelConfig, record.Pinned.ID())
	return nil
}

// Unpinned returns a pod's spec as it was before Pin.
func Unpinned(pod *corev1.Pod) *corev1.PodSpec {
	if pod.Labels[model.LabelConfig] == "" {
		return &pod.Spec
	}
	spec := pod.Spec.DeepCopy()
	eachUse(spec, func(name *string, _ *bool) { *name = configmaps.OriginalName(*name) })
	return spec
}
