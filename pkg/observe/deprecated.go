package observe

import (
	"context"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller/action"
	"github.com/trino-rollout/trino-rollout/pkg/gateway"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Switch activates or deactivates a backend.
//
// Deprecated: call gateway.SetActive, and then Switched.
func (s *Servers) Switch(ctx context.Context, cfg *config.Gateway, change model.Switch) error {
	err := gateway.SetActive(ctx, cfg, change.Backend, change.Active)
	s.Switched(change, err)
	return err
}

// Write carries out the steps of a stored decision, and returns those that took effect.
//
// Deprecated: a controller.Group makes the writes, and reports each to Tried.
func (s *Storage) Write(ctx context.Context, snap *model.Snapshot, steps []model.VolumeStep) []model.VolumeStep {
	return action.Volumes{API: s.api, Now: s.now, Tried: s.Tried}.Write(ctx, snap, steps)
}
