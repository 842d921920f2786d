package kube

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/adopt"
	"github.com/trino-rollout/trino-rollout/pkg/workload/membership"
)

// membershipPatch is a merge patch, in which nil removes. Server-side apply cannot remove the defaulted rollingUpdate.
type membershipPatch struct {
	Metadata metadataEdit `json:"metadata"`
	Spec     struct {
		UpdateStrategy struct {
			Type          appsv1.StatefulSetUpdateStrategyType     `json:"type"`
			RollingUpdate *appsv1.RollingUpdateStatefulSetStrategy `json:"rollingUpdate"`
		} `json:"updateStrategy"`
	} `json:"spec,omitzero"`
}

// Adopt gives a set its group label, and a StatefulSet OnDelete. It fails with model.ErrConflict if the set has changed.
func (c *Client) Adopt(ctx context.Context, set *model.SetObject, group string) error {
	edit := metadataEdit{ResourceVersion: set.ResourceVersion, Labels: map[string]*string{model.LabelGroup: &group}}
	if set.Kind() == model.KindDeployment {
		return c.editDeployment(ctx, set, edit)
	}
	if !set.OnDelete || set.Annotations[membership.AnnotationFound] == "" {
		found, err := c.getStatefulSet(ctx, set.Key)
		if err != nil {
			return err
		}
		edit.Annotations = map[string]*string{membership.AnnotationFound: new(membership.Note(found.Spec.UpdateStrategy))}
	}
	return c.patchMembership(ctx, set.Key, edit, appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType})
}

// Release is the reverse of Adopt, and marks the set against being adopted again.
func (c *Client) Release(ctx context.Context, set *model.SetObject) error {
	edit := metadataEdit{
		ResourceVersion: set.ResourceVersion,
		Labels:          map[string]*string{model.LabelGroup: nil, model.LabelLeaving: nil},
		Annotations:     map[string]*string{adopt.AnnotationReleased: new("true"), membership.AnnotationFound: nil, membership.AnnotationNext: nil},
	}
	for _, key := range model.OwnAnnotations {
		edit.Annotations[key] = nil
	}
	if set.Kind() == model.KindDeployment {
		return c.editDeployment(ctx, set, edit)
	}
	var strategy appsv1.StatefulSetUpdateStrategy
	// A set that rolls already keeps its partition.
	if set.OnDelete {
		strategy = membership.Noted(set.Annotations, appsv1.RollingUpdateStatefulSetStrategyType)
	}
	return c.patchMembership(ctx, set.Key, edit, strategy)
}

// letGo takes the mark off a StatefulSet, and the webhook does the rest. It reports false if the set has changed.
func (c *Client) letGo(ctx context.Context, write model.SetWrite) (bool, error) {
	edit := metadataEdit{ResourceVersion: write.ResourceVersion, Labels: map[string]*string{model.LabelLeaving: nil}}
	err := c.patchMembership(ctx, write.Target.Key, edit, appsv1.StatefulSetUpdateStrategy{})
	if errors.Is(err, model.ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

// SelectsByGroup reports a set whose selector has the group's label. Its template can then never lose that.
func (c *Client) SelectsByGroup(ctx context.Context, set *model.SetObject) (bool, error) {
	var selector *metav1.LabelSelector
	if set.Kind() == model.KindStatefulSet {
		found, err := c.getStatefulSet(ctx, set.Key)
		if err != nil {
			return false, err
		}
		selector = found.Spec.Selector
	} else {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		found, err := c.API.AppsV1().Deployments(set.Namespace).Get(ctx, set.Name, metav1.GetOptions{})
		if err != nil {
			return false, c.Explain("get deployment "+set.String(), err)
		}
		selector = found.Spec.Selector
	}
	byGroup := func(term metav1.LabelSelectorRequirement) bool { return term.Key == model.LabelGroup }
	return selector.MatchLabels[model.LabelGroup] != "" || slices.ContainsFunc(selector.MatchExpressions, byGroup), nil
}

func (c *Client) getStatefulSet(ctx context.Context, key model.Key) (*appsv1.StatefulSet, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	set, err := c.API.AppsV1().StatefulSets(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if gone(err) {
		err = model.ErrConflict
	}
	return set, c.Explain("get statefulset "+key.String(), err)
}

// patchMembership leaves the strategy alone if it is given none.
func (c *Client) patchMembership(ctx context.Context, key model.Key, edit metadataEdit, strategy appsv1.StatefulSetUpdateStrategy) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	patch := membershipPatch{Metadata: edit}
	patch.Spec.UpdateStrategy.Type, patch.Spec.UpdateStrategy.RollingUpdate = strategy.Type, strategy.RollingUpdate
	data, err := json.Marshal(patch)
	if err == nil {
		_, err = c.API.AppsV1().StatefulSets(key.Namespace).Patch(ctx, key.Name, types.MergePatchType, data, metav1.PatchOptions{FieldManager: model.Name})
	}
	if gone(err) {
		err = model.ErrConflict
	}
	return c.Explain("patch statefulset "+key.String(), err)
}
