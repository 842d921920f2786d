package trino

import (
	"context"
	"net/url"
	"strconv"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Tasks counts the running tasks of each node that has any. Of a node it fills in only the ID and the Host.
func (c Coordinator) Tasks(ctx context.Context) (map[model.Node]int, error) {
	rows, err := c.lookUp(ctx, []string{"node_id", "http_uri", "tasks"}, `(
		SELECT n.node_id, n.http_uri, CAST(count(*) AS varchar) AS tasks
		FROM system.runtime.tasks t JOIN system.runtime.nodes n ON t.node_id = n.node_id
		WHERE t.state = 'RUNNING' GROUP BY 1, 2)`)
	tasks := make(map[model.Node]int, len(rows))
	for _, row := range rows {
		address, badAddress := url.Parse(row[1])
		count, badCount := strconv.Atoi(row[2])
		if badAddress != nil || badCount != nil {
			return nil, errNotTrino
		}
		tasks[model.Node{ID: row[0], Host: address.Hostname()}] = count
	}
	return tasks, err
}
