package trino

import (
	"context"
	"net/url"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// activeNodes was renamed in Trino 477.
var activeNodes = counter{"trino_node_name_CoordinatorNodeManager_ActiveNodeCount", "trino_metadata_name_DiscoveryNodeManager_ActiveNodeCount"}

// Workers lists the workers that the coordinator knows. While none is active it lists none, inactive ones included,
// because Trino then runs no query.
func (c Coordinator) Workers(ctx context.Context) ([]model.Node, error) {
	if runs, err := c.runsQueries(ctx); !runs {
		return nil, err
	}
	rows, err := c.lookUp(ctx, []string{"node_id", "http_uri", "node_version", "state"}, "system.runtime.nodes WHERE NOT coordinator")
	var workers []model.Node
	for _, row := range rows {
		address, err := url.Parse(row[1])
		if err != nil {
			return nil, errNotTrino
		}
		workers = append(workers, model.Node{ID: row[0], Host: address.Hostname(), Version: row[2], Active: row[3] == "active"})
	}
	return workers, err
}

// runsQueries reports whether a statement would run, and not wait for a worker.
func (c Coordinator) runsQueries(ctx context.Context) (bool, error) {
	info, err := c.info(ctx)
	if err != nil || *info.Starting {
		return false, err
	}
	active, err := c.counters(ctx, activeNodes)
	// The coordinator counts itself.
	return err == nil && active[0] > 1, err
}
