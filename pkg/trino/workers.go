package trino

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	nodeBean    = "trino.node:name=CoordinatorNodeManager"
	oldNodeBean = "trino.metadata:name=DiscoveryNodeManager"
	// nodeBeanSince is the first release that has nodeBean.
	nodeBeanSince = 477

	workersQuery   = "SELECT node_id, http_uri, node_version, state FROM system.runtime.nodes WHERE NOT coordinator"
	workersTimeout = 30 * time.Second
)

// Workers lists the workers that the coordinator knows. While none is active it lists none, inactive ones included,
// because Trino then runs no query.
func (c Coordinator) Workers(ctx context.Context) ([]model.Node, error) {
	info, err := c.info(ctx)
	if err != nil || *info.Starting {
		return nil, err
	}
	active, err := c.activeNodes(ctx, info.NodeVersion.Version)
	if err != nil {
		return nil, err
	}
	// The coordinator counts itself.
	if active <= 1 {
		return nil, nil
	}
	var workers []model.Node
	err = c.run(ctx, workersTimeout, func(ctx context.Context, db *sql.DB) (err error) {
		workers, err = selectWorkers(ctx, db)
		return err
	})
	if err != nil {
		return nil, err
	}
	return workers, nil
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

func selectWorkers(ctx context.Context, db *sql.DB) ([]model.Node, error) {
	rows, err := db.QueryContext(ctx, workersQuery)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var workers []model.Node
	for rows.Next() {
		var worker model.Node
		var uri, state string
		if err := rows.Scan(&worker.ID, &uri, &worker.Version, &state); err != nil {
			return nil, err
		}
		address, err := url.Parse(uri)
		if err != nil {
			return nil, err
		}
		worker.Host, worker.Active = address.Hostname(), state == "active"
		workers = append(workers, worker)
	}
	return workers, rows.Err()
}
