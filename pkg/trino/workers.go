package trino

import (
	"context"
	"fmt"
	"net/url"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	nodeBean    = "trino.node:name=CoordinatorNodeManager"
	oldNodeBean = "trino.metadata:name=DiscoveryNodeManager"
	// nodeBeanSince is the first release that has nodeBean.
	nodeBeanSince = 477
)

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
	active, err := c.activeNodes(ctx, info.NodeVersion.Version)
	// The coordinator counts itself.
	return active > 1, err
}

// activeNodes tries the likelier bean first, because the coordinator logs a stack trace for each miss.
func (c Coordinator) activeNodes(ctx context.Context, version string) (int64, error) {
	likely, other := nodeBean, oldNodeBean
	var release int
	if _, err := fmt.Sscanf(version, "%d", &release); err == nil && release < nodeBeanSince {
		likely, other = other, likely
	}
	values, err := c.counters(ctx, counter{beans: []string{likely, other}, attribute: "ActiveNodeCount"})
	if err != nil {
		return 0, err
	}
	return values[0], nil
}
