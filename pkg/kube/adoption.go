package kube

import (
	"context"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/trino-rollout/trino-rollout/pkg/adopt"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// membership is a merge patch, in which nil removes. Server-side apply cannot remove the defaulted rollingUpdate.
type membership struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Labels          map[string]*string `json:"labels"`
		Annotations     map[string]string  `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		UpdateStrategy struct {
			Type          appsv1.StatefulSetUpdateStrategyType     `json:"type"`
			RollingUpdate *appsv1.RollingUpdateStatefulSetStrategy `json:"rollingUpdate"`
		} `json:"updateStrategy"`
	} `json:"spec,omitzero"`
}

// Adopt gives a set its group label, and a StatefulSet OnDelete. It fails with model.ErrConflict if the set has changed.
func (c *Client) Adopt(ctx context.Context, set *model.StatefulSet, group string) error {
	if set.Workload != nil {
		return c.editDeployment(ctx, set, metadataEdit{ResourceVersion: set.ResourceVersion, Labels: map[string]*string{model.LabelGroup: &group}})
	}
	var patch membership
	patch.Metadata.Labels = map[string]*string{model.LabelGroup: &group}
	patch.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	return c.patchMembership(ctx, set, patch)
}

// Release is the reverse of Adopt, and marks the set against being adopted again.
func (c *Client) Release(ctx context.Context, set *model.StatefulSet) error {
	if set.Workload != nil {
		return c.editDeployment(ctx, set, metadataEdit{
			ResourceVersion: set.ResourceVersion,
			Labels:          map[string]*string{model.LabelGroup: nil}, Annotations: map[string]*string{adopt.AnnotationReleased: new("true")},
		})
	}
	var patch membership
	patch.Metadata.Labels = map[string]*string{model.LabelGroup: nil}
	patch.Metadata.Annotations = map[string]string{adopt.AnnotationReleased: "true"}
	// A set that rolls already keeps its partition.
	if set.OnDelete {
		patch.Spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		// Without this block, a pod that dies may come back on currentRevision, which OnDelete has left stale.
		patch.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(0))}
	}
	return c.patchMembership(ctx, set, patch)
}

func (c *Client) patchMembership(ctx context.Context, set *model.StatefulSet, patch membership) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	patch.Metadata.ResourceVersion = set.ResourceVersion
	data, err := json.Marshal(patch)
	if err == nil {
		_, err = c.API.AppsV1().StatefulSets(set.Namespace).Patch(ctx, set.Name, types.MergePatchType, data, metav1.PatchOptions{})
	}
	if gone(err) {
		err = model.ErrConflict
	}
	return c.Explain("patch statefulset "+set.String(), err)
}
