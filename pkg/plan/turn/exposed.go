package turn

import "github.com/trino-rollout/trino-rollout/pkg/model"

// Exposed reports a cluster that would still get queries during its turn, by the gateway's last answer.
func (p *Planner) Exposed(cluster *model.Cluster) bool {
	_, exposed := p.leavable(cluster)
	return exposed
}
