package status

import (
	"context"

	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

func watchedConfigMaps(s *plan.Set) model.Digests {
	if s.Configs == nil || !s.Configs.Unknown.None() || !s.Configs.Missing.None() {
		return nil
	}
	return s.WatchedConfigMaps()
}

// behindConfigMaps finds a change that leaves no trace on any set.
func (s Status) behindConfigMaps(ctx context.Context, client *kube.Client) (string, error) {
	described, live := s.sets(), map[model.Key]string{}
	for _, set := range sortedKeys(described) {
		for name, digest := range described[set].ConfigMaps {
			key := model.Key{Namespace: set.Namespace, Name: name}
			if _, read := live[key]; !read {
				found, err := client.GetConfigMap(ctx, key)
				if err != nil {
					return "", err
				}
				live[key] = ptr.Deref(found, model.ConfigMap{}).Digest
			}
			if live[key] != digest {
				return "waiting for the daemon to see the last change to ConfigMap " + name, nil
			}
		}
	}
	return "", nil
}
