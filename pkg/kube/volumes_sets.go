package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// creator is the field manager of a re-created set, until the old ones are restored.
	creator = model.Name + "-resize"
	// maxManifest leaves half of the ledger to everything else.
	maxManifest = 500 << 10
)

// GetSet reads a StatefulSet, in a group or not. It returns nil for one that does not exist.
func (s *Storage) GetSet(ctx context.Context, key model.Key) (*model.LiveSet, error) {
	set, err := s.client.API.AppsV1().StatefulSets(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, s.explain("get statefulsets"+in(key.Namespace), err)
	}
	policy := set.Spec.PersistentVolumeClaimRetentionPolicy
	return &model.LiveSet{
		SetObject: StatefulSet(set), Selector: labels.Set(set.Spec.Selector.MatchLabels).String(),
		OwnsClaims: policy != nil && policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType,
		Pods:       int(set.Status.Replicas), Finalizers: set.Finalizers,
	}, nil
}

// Orphaned reports a ControllerRevision that exists and has no owner.
func (s *Storage) Orphaned(ctx context.Context, key model.Key) (bool, error) {
	revision, err := s.client.API.AppsV1().ControllerRevisions(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, s.explain("get controllerrevisions"+in(key.Namespace), err)
	}
	return len(revision.OwnerReferences) == 0 && revision.DeletionTimestamp == nil, nil
}

// SaveSet returns the intent to re-create a set with these sizes. It writes nothing.
func (s *Storage) SaveSet(ctx context.Context, key model.Key, sizes map[string]int64) (model.Resize, error) {
	// Our own types would drop the fields of a newer Kubernetes.
	answer := s.client.API.AppsV1().RESTClient().Get().Namespace(key.Namespace).Resource("statefulsets").Name(key.Name).
		SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := answer.Error(); err != nil {
		return model.Resize{}, s.explain("get statefulsets"+in(key.Namespace), err)
	}
	data, _ := answer.Raw()
	var set appsv1.StatefulSet
	if err := json.Unmarshal(data, &set); err != nil {
		return model.Resize{}, fmt.Errorf("read %s: %w", key.Name, err)
	}
	manifest, err := resized(data, set.Spec.VolumeClaimTemplates, sizes)
	if err != nil {
		return model.Resize{}, fmt.Errorf("read %s: %w", key.Name, err)
	}
	intent := model.NewResize(StatefulSet(&set), sizes, manifest)
	if stored, err := json.Marshal(intent); err != nil || len(stored) > maxManifest {
		return model.Resize{}, explained{fmt.Sprintf("it takes %d KiB, and the ledger has room for %d", len(stored)>>10, maxManifest>>10), model.ErrRefused}
	}
	return intent, nil
}

// resized returns a set as it is to be created: with the new sizes, and without what belongs to the old object.
func resized(data []byte, templates []corev1.PersistentVolumeClaim, sizes map[string]int64) ([]byte, error) {
	var set unstructured.Unstructured
	if err := set.UnmarshalJSON(data); err != nil {
		return nil, err
	}
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "finalizers"} {
		unstructured.RemoveNestedField(set.Object, "metadata", field)
	}
	unstructured.RemoveNestedField(set.Object, "status")
	whole, err := json.Marshal(set.Object)
	if err != nil {
		return nil, err
	}
	var operations []string
	for i, template := range templates {
		if size, grows := sizes[template.Name]; grows {
			operations = append(operations, fmt.Sprintf(`{"op":"replace","path":"/spec/volumeClaimTemplates/%d/spec/resources/requests/storage","value":%q}`, i, model.Size(size)))
		}
	}
	patch, err := jsonpatch.DecodePatch([]byte("[" + strings.Join(operations, ",") + "]"))
	if err != nil {
		return nil, err
	}
	return patch.Apply(whole)
}

// Rehearse sends an intent's writes as dry runs, so that a set is not deleted which could not be made again.
func (s *Storage) Rehearse(ctx context.Context, intent model.Resize) error {
	dryRun, where := []string{metav1.DryRunAll}, in(intent.Set.Namespace)
	// Rights, admission and validation all come before the check for an object of the same name.
	if err := s.create(ctx, intent, dryRun); !apierrors.IsAlreadyExists(err) && err != nil {
		return s.explain("create statefulsets"+where, err)
	}
	_, err := s.client.API.AppsV1().StatefulSets(intent.Set.Namespace).Patch(ctx, intent.Set.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: dryRun})
	if err != nil && !gone(err) {
		return s.explain("patch statefulsets"+where, err)
	}
	if err := s.orphan(ctx, intent, dryRun); err != nil && !gone(err) {
		return s.explain("delete statefulsets"+where, err)
	}
	return nil
}

func (s *Storage) orphan(ctx context.Context, intent model.Resize, dryRun []string) error {
	options := exactly(intent.UID, intent.ResourceVersion)
	options.PropagationPolicy, options.DryRun = new(metav1.DeletePropagationOrphan), dryRun
	return s.client.API.AppsV1().StatefulSets(intent.Set.Namespace).Delete(ctx, intent.Set.Name, options)
}

func (s *Storage) create(ctx context.Context, intent model.Resize, dryRun []string) error {
	var set unstructured.Unstructured
	if err := set.UnmarshalJSON(intent.Manifest); err != nil {
		return fmt.Errorf("read the saved set: %w", err)
	}
	// A create does not keep them; restore puts them back.
	set.SetManagedFields(nil)
	body, err := set.MarshalJSON()
	if err != nil {
		return err
	}
	return s.client.API.AppsV1().RESTClient().Post().Namespace(intent.Set.Namespace).Resource("statefulsets").
		VersionedParams(&metav1.CreateOptions{DryRun: dryRun, FieldManager: creator}, api.ParameterCodec).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
}

func createdByUs(set *appsv1.StatefulSet) bool {
	return slices.ContainsFunc(set.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == creator })
}
