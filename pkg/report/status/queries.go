package status

import (
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

// Queries is a cluster's unfinished queries.
type Queries struct {
	Unfinished int             `json:"unfinished"`
	Oldest     []model.Running `json:"oldest,omitempty"`
}

// queriesOf returns nil unless the cluster is draining or expedited: those of a serving one change all the time.
func queriesOf(snap *model.Snapshot, c *plan.Cluster) *Queries {
	if t := snap.Ledger.Turn(c.Key); (t == nil || t.Step != model.StepDrain) && !c.ExpediteUntil.After(snap.Now) {
		return nil
	}
	var queries *Queries
	for _, s := range c.Sets {
		for _, pod := range s.Slots {
			if s.Role != model.Coordinator || pod == nil {
				continue
			}
			if reading := snap.Readings.Coordinators[pod.UID].Queries; reading.Known(snap.Now) {
				if queries == nil {
					queries = &Queries{Oldest: turn.Running(snap, c.Cluster)}
				}
				queries.Unfinished += reading.Value.Unfinished
			}
		}
	}
	return queries
}

func idleTimeoutOf(snap *model.Snapshot, c *plan.Cluster) float64 {
	if !snap.Contacts(c.Cluster) {
		return 0
	}
	return snap.RulesOf(c.Key).Trino.IdleTimeout.Seconds()
}
