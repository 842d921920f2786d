package objects

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// WriteConfigMap makes, adopts or drops the copy of a ConfigMap. It reports false, and no error, if the objects have changed since that was decided.
func WriteConfigMap(ctx context.Context, api API[*corev1.ConfigMap], write model.SetWrite) (bool, error) {
	return carryOut(ctx, api, write, func() (*corev1.ConfigMap, error) {
		original, err := api.Get(ctx, write.Source.Key.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		if Convert(original).Digest != write.Revision {
			return nil, ErrChanged
		}
		return &corev1.ConfigMap{ObjectMeta: metadataOf(write), Immutable: new(true), Data: original.Data, BinaryData: original.BinaryData}, nil
	})
}
