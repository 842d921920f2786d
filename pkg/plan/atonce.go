package plan

import (
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
)

// AtOnce is how many of a set's pods will restart together, when their time comes. It is for one goroutine at a time.
func (p *Plan) AtOnce(s *Set) int {
	if s.Old == 0 && len(s.Requested) == 0 {
		return s.MaxUnavailable
	}
	if p.atRest == nil {
		p.atRest = safety.AtRest(p.Snapshot)
	}
	c, how, most := s.cluster, safety.Serving, s.Replicas
	switch t := p.Ledger.Turn(c.Key); {
	case t != nil:
		how = standing(t)
	case !p.Snapshot.Contacts(c.Cluster):
	case coordinatorRolls(c) || !c.exposed:
		how = standing(&model.Turn{Exposed: c.exposed})
	case s.Role == model.Worker:
		// A cluster in service keeps one worker.
		most = p.atRest.Up(c.Cluster, model.Worker) - 1
	}
	return max(1, p.atRest.Wave(s.Set, how, most))
}
