package daemon

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/trino-rollout/trino-rollout/pkg/status"
)

// Cluster returns what the status says of the first cluster with that name.
func (d *Daemon) Cluster(ctx context.Context, name string) (status.Cluster, error) {
	_, body, err := d.Get(ctx, "/api/v1/status")
	if err != nil {
		return status.Cluster{}, err
	}
	var all status.Status
	if err := json.Unmarshal([]byte(body), &all); err != nil {
		return status.Cluster{}, fmt.Errorf("read the status %.200q: %w", body, err)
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
