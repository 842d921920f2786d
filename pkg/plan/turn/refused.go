package turn

import (
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
)

// Withdraw begins the turn that takes a cluster with a bad release out of the gateway.
// With neither a turn nor a reason, there is nothing to take out.
func (p *Planner) Withdraw(fleet *safety.Fleet, cluster *model.Cluster) (model.Turn, model.Reason) {
	if !p.hasGateway() {
		return model.Turn{}, model.Reason{}
	}
	if !p.askGateway(closely, time.Time{}).Known(p.snap.Now) {
		return model.Turn{}, p.gatewayUnknown()
	}
	turn := model.Turn{Cluster: cluster.Key, Cause: model.CauseRollout, Step: model.StepLeave, Since: p.snap.Now, Restarted: true}
	turn.Backends, turn.Exposed = p.leavable(cluster)
	active := p.active(turn.Backends)
	if len(active) == 0 {
		return model.Turn{}, model.Reason{}
	}
	no := p.unlisted(cluster, turn.Backends).Or(p.unsureOfSwitches(cluster)).Or(p.lostSite(cluster)).Or(p.lastRouted(p.routed(fleet, cluster, true), cluster, active))
	return turn, p.Lock(cluster, turn, no)
}

// keepRefused holds a cluster with a bad release out of the gateway. in is why it is not known to be out.
func (p *Planner) keepRefused(fleet *safety.Fleet, turn *model.Turn, cluster *model.Cluster, work Work, in model.Reason) model.Reason {
	known := len(turn.Backends) > 0 && p.snap.Readings.Gateway.Known(p.snap.Now)
	needed := len(turn.Backends) == 0 || known && !p.lastRouted(p.routed(fleet, cluster, true), cluster, turn.Ours).None()
	switch {
	case work.Usable && needed, in.Code == model.CodeLastRouted:
		// Some of its queries fail, but with no cluster all would.
		p.move(turn, model.StepRejoin)
		return model.Reason{}
	case len(p.active(turn.Backends)) > 0:
		p.move(turn, model.StepLeave)
	case in.None():
		p.move(turn, model.StepVerify)
	}
	return work.Refused
}
