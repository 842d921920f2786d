package plan

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// shelter gives a turn to a cluster whose worker will be killed at work, so that it is idle by then. That worker is
// down already, and needs no room. A cluster that cannot leave gains nothing by a turn.
func (p *planner) shelter() {
	if len(p.ledger.FailedShutdowns) == 0 || slices.ContainsFunc(p.Clusters, p.holdsQueue) {
		return
	}
	for _, c := range p.Clusters {
		//guard:doomed-worker=true
		if p.phase(c).is(hasTurn) || p.trino.Doomed(p.ledger, c.Cluster).None() {
			continue
		}
		if t, no := p.trino.Start(p.fleet, c.Cluster, model.CauseEviction, nil); len(t.Backends) > 0 && p.trino.Lock(c.Cluster, t, no).Or(p.resting(c)).None() {
			p.open(t)
			p.current = c
			return
		}
	}
}
