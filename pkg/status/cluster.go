package status

import "github.com/trino-rollout/trino-rollout/pkg/model"

// ClusterOf is the cluster that a set's labels put it in.
func ClusterOf(set *model.StatefulSet) model.Key { return clusterOf(set) }
