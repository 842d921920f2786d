package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// storagePage keeps a list of a large namespace from being in memory all at once.
const storagePage = 250

// Storage makes the live requests on claims, volumes, nodes and whole sets. It caches nothing.
type Storage struct{ client *Client }

// Storage returns the client's storage requests.
func (c *Client) Storage() *Storage { return &Storage{client: c} }

// explain marks the answers that a quick retry would not change. right is spelt as in a Role.
func (s *Storage) explain(right string, err error) error {
	var status apierrors.APIStatus
	if err == nil || !errors.As(err, &status) {
		return s.client.Explain(right, err)
	}
	refusal := status.Status()
	switch {
	// A quota and an admission plugin say Forbidden too, and are no matter of rights.
	case apierrors.IsForbidden(err) && strings.Contains(refusal.Message, " cannot ") && strings.Contains(refusal.Message, " resource "):
		return explained{fmt.Sprintf("no permission to %s; the jsonnet library grants it with its volumes switches", right), model.ErrRefused}
	case api.Refused(err):
		return explained{refusal.Message, model.ErrRefused}
	}
	return s.client.Explain(right, err)
}

// GetClaim returns nil for a claim that does not exist.
func (s *Storage) GetClaim(ctx context.Context, key model.Key) (*model.Claim, error) {
	found, err := s.client.API.CoreV1().PersistentVolumeClaims(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, s.explain("get persistentvolumeclaims"+in(key.Namespace), err)
	}
	return claimOf(found), nil
}

// ListClaims lists the claims that match a label selector.
func (s *Storage) ListClaims(ctx context.Context, namespace, selector string) ([]*model.Claim, error) {
	var claims []*model.Claim
	for options := (metav1.ListOptions{LabelSelector: selector, Limit: storagePage}); ; {
		page, err := s.client.API.CoreV1().PersistentVolumeClaims(namespace).List(ctx, options)
		if err != nil {
			return nil, s.explain("list persistentvolumeclaims"+in(namespace), err)
		}
		for i := range page.Items {
			claims = append(claims, claimOf(&page.Items[i]))
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return claims, nil
		}
	}
}

func claimOf(in *corev1.PersistentVolumeClaim) *model.Claim {
	claim := &model.Claim{
		Key: keyOf(in), UID: string(in.UID), ResourceVersion: in.ResourceVersion, Created: in.CreationTimestamp.Time,
		Deleting: in.DeletionTimestamp != nil, Finalizers: in.Finalizers,
		Class:   ptr.Deref(in.Spec.StorageClassName, in.Annotations[corev1.BetaStorageClassAnnotation]),
		Request: in.Spec.Resources.Requests.Storage().Value(), Capacity: in.Status.Capacity.Storage().Value(),
		Generated: slices.ContainsFunc(in.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			// The controller manager also binds claims, so only a field that every claim is born with tells.
			return entry.Manager == "kube-controller-manager" && entry.Subresource == "" && entry.FieldsV1 != nil &&
				strings.Contains(entry.FieldsV1.GetRawString(), `"f:accessModes"`)
		}),
	}
	if in.Status.Phase == corev1.ClaimBound {
		claim.Volume = in.Spec.VolumeName
	}
	for _, owner := range in.OwnerReferences {
		claim.Owners = append(claim.Owners, model.Object{
			APIVersion: owner.APIVersion, Kind: owner.Kind, Key: model.Key{Namespace: in.Namespace, Name: owner.Name}, UID: string(owner.UID),
		})
	}
	if state := in.Status.AllocatedResourceStatuses[corev1.ResourceStorage]; strings.HasSuffix(string(state), "Infeasible") {
		claim.Refusal = string(state)
	}
	for _, condition := range in.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == corev1.PersistentVolumeClaimFileSystemResizePending:
			claim.AwaitsNode = condition.LastTransitionTime.Time
		case condition.Type == corev1.PersistentVolumeClaimControllerResizeError || condition.Type == corev1.PersistentVolumeClaimNodeResizeError:
			claim.Refusal = fmt.Sprintf("%s: %.300s", condition.Type, condition.Message)
		}
	}
	return claim
}

// ClaimUsers lists the pods of the namespace, of a StatefulSet or not, that name a claim.
func (s *Storage) ClaimUsers(ctx context.Context, claim model.Key) ([]model.ClaimUser, error) {
	var users []model.ClaimUser
	for options := (metav1.ListOptions{Limit: storagePage}); ; {
		page, err := s.client.API.CoreV1().Pods(claim.Namespace).List(ctx, options)
		if err != nil {
			return nil, s.explain("list pods"+in(claim.Namespace), err)
		}
		for i := range page.Items {
			pod := &page.Items[i]
			if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
				return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name || v.Ephemeral != nil && pod.Name+"-"+v.Name == claim.Name
			}) {
				users = append(users, model.ClaimUser{Name: pod.Name, Scheduled: pod.Spec.NodeName != ""})
			}
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return users, nil
		}
	}
}

// Expands reports whether a storage class exists and lets its claims grow.
func (s *Storage) Expands(ctx context.Context, class string) (bool, error) {
	found, err := s.client.API.StorageV1().StorageClasses().Get(ctx, class, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, s.explain("get storageclasses", err)
	}
	return ptr.Deref(found.AllowVolumeExpansion, false), nil
}

// WriteVolume carries out one step. It reports false if a precondition failed, or the set to create exists.
func (s *Storage) WriteVolume(ctx context.Context, step model.VolumeStep) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	claims := s.client.API.CoreV1().PersistentVolumeClaims(step.Target.Namespace)
	var right string
	var err error
	switch step.Action {
	case model.VolumeGrow:
		right = "patch persistentvolumeclaims"
		_, err = claims.Patch(ctx, step.Target.Name, types.MergePatchType, growPatch(step), metav1.PatchOptions{})
	case model.VolumeRelease, model.VolumeClear:
		right, err = "delete persistentvolumeclaims", claims.Delete(ctx, step.Target.Name, exactly(step.UID, step.ResourceVersion))
	case model.VolumeOrphan:
		right, err = "delete statefulsets", s.orphan(ctx, step.Intent, nil)
	case model.VolumeCreate:
		if err = s.create(ctx, step.Intent, nil); apierrors.IsAlreadyExists(err) {
			return false, nil
		}
		return err == nil, s.explain("create statefulsets"+in(step.Target.Namespace), err)
	case model.VolumeRestore:
		return s.restore(ctx, step)
	default:
		return false, nil
	}
	if gone(err) {
		return false, nil
	}
	return err == nil, s.explain(right+in(step.Target.Namespace), err)
}

// exactly keeps a delete from hitting an object that has been replaced, or has changed since it was judged.
func exactly(uid, resourceVersion string) metav1.DeleteOptions {
	options := only(uid)
	options.Preconditions.ResourceVersion = &resourceVersion
	return options
}

// growPatch names the claim's version, or a late one could undo a larger request.
func growPatch(step model.VolumeStep) []byte {
	var patch corev1.PersistentVolumeClaim
	patch.ResourceVersion = step.ResourceVersion
	patch.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse(model.Size(step.Size))}
	data, _ := json.Marshal(patch) // Plain fields, which cannot fail.
	return data
}
