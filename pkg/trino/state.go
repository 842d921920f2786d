package trino

import (
	"context"
	"encoding/json"
	"io"

	"github.com/trino-rollout/trino-rollout/pkg/config"
)

// Stopping asks a worker whether it has begun to shut down or to drain.
func (c Coordinator) Stopping(ctx context.Context) (bool, error) {
	c = c.anonymous()
	// The config's port is the coordinator's.
	if c.Ports != (config.Ports{}) {
		c.Config.Scheme, c.Config.Port = "", 0
	}
	var state string
	err := c.get(ctx, "/v1/info/state", nil, maxValueBytes, func(body io.Reader) error { return json.NewDecoder(body).Decode(&state) })
	return err == nil && state != "ACTIVE", err
}
