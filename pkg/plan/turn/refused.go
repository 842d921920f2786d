package turn

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
)

// Withdraw begins the turn that takes a cluster with a bad release out of the gateway. It needs a peer that works,
// and the gateway's lock, and nothing else. With neither a turn nor a reason, there is nothing to take out.
func (p *Planner) Withdraw(fleet *safety.Fleet, cluster *model.Cluster) (model.Turn, model.Reason) {
	if !p.hasGateway() {
		return model.Turn{}, model.Reason{}
	}
	p.refusedIn = append(p.refusedIn, cluster)
	turn := model.Turn{Cluster: cluster.Key, Cause: model.CauseRollout, Step: model.StepLeave, Since: p.snap.Now, Restarted: true, Refused: true}
	turn.Backends, turn.Exposed = p.leavable(cluster)
	active := p.active(turn.Backends)
	known := p.askGateway(closely, time.Time{}).Known(p.snap.Now)
	if known && len(active) == 0 {
		return model.Turn{}, model.Reason{}
	}
	no := p.mustStay(fleet, absent{Cluster: cluster, backends: active, rank: model.RankRefused})
	if !known {
		return model.Turn{}, p.gatewayUnknown()
	}
	turn.Backends = slices.DeleteFunc(turn.Backends, func(name string) bool { _, listed := p.backends[name]; return !listed })
	return turn, p.Lock(cluster, turn, no)
}

// keepRefused holds a cluster with a bad release out of the gateway. in is why it is not known to be out.
func (p *Planner) keepRefused(turn *model.Turn, why, in model.Reason) model.Reason {
	switch {
	case len(turn.Backends) == 0 || in.Code == model.CodeLastRouted:
		p.move(turn, model.StepRejoin)
		return model.Reason{}
	case len(p.active(turn.Backends)) > 0:
		p.move(turn, model.StepLeave)
	case in.None():
		p.move(turn, model.StepVerify)
	}
	return why
}
