package daemon

import (
	"context"
	"fmt"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// Cluster returns what the published status says of the first cluster with that name. Unlike the page's, it withholds nothing.
func (d *Daemon) Cluster(ctx context.Context, name string) (status.Cluster, error) {
	client, err := kube.Connect(kube.Target{ConfigFile: d.Kubeconfig})
	if err != nil {
		return status.Cluster{}, err
	}
	all, err := status.Read(ctx, client)
	if err != nil {
		return status.Cluster{}, err
	}
	for _, group := range all.Groups {
		for _, cluster := range group.Clusters {
			if cluster.Name == name {
				return cluster, nil
			}
		}
	}
	return status.Cluster{}, fmt.Errorf("the status has no cluster %s", name)
}
