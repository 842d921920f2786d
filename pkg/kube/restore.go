package kube

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// restoreTemplate writes an earlier template of a StatefulSet, and marks the set in the same write.
// It reports false if the set has changed since that was decided.
func (c *Client) restoreTemplate(ctx context.Context, write model.SetWrite) (done bool, err error) {
	key := write.Target.Key
	revision, err := c.API.AppsV1().ControllerRevisions(key.Namespace).Get(ctx, write.Revision, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, fmt.Errorf("%s cannot be undone, since Kubernetes no longer has its revision %s; raise its revisionHistoryLimit", key.Name, write.Revision)
	} else if err != nil {
		return false, c.Explain("get controllerrevision "+write.Revision+in(key.Namespace), err)
	}
	// A revision is stored as the patch that brings it back.
	var patch struct {
		Metadata metadataEdit    `json:"metadata"`
		Spec     json.RawMessage `json:"spec"`
	}
	if err := json.Unmarshal(revision.Data.Raw, &patch); err != nil {
		return false, fmt.Errorf("read controllerrevision %s: %w", write.Revision, err)
	}
	api := c.API.AppsV1().StatefulSets(key.Namespace)
	// The status of a set changes with every pod.
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		set, err := api.Get(ctx, key.Name, metav1.GetOptions{})
		if err != nil || string(set.UID) != write.Target.UID || set.Generation != write.Generation {
			return err
		}
		patch.Metadata = metadataEdit{ResourceVersion: set.ResourceVersion, Annotations: map[string]*string{model.AnnotationUndone: &write.Mark}}
		data, err := json.Marshal(patch)
		if err == nil {
			_, err = api.Patch(ctx, key.Name, types.StrategicMergePatchType, data, metav1.PatchOptions{FieldManager: model.Name})
		}
		done = err == nil
		return err
	})
	return done, c.Explain("patch statefulset "+key.String(), err)
}
