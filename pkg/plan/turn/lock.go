package turn

import (
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// lostSite names a site that may be in the middle of anything, such as a deactivation that is still on its way.
func (p *Planner) lostSite(cluster *model.Cluster) model.Reason {
	for _, site := range p.snap.Readings.Sites {
		//guard:lost-site-holds-turns
		if !site.Unknown.None() {
			return model.Because(site.Unknown.Code, "cluster %s cannot start its turn: %s", cluster.Name, site.Unknown.Text).With("%s", site.Unknown.Detail)
		}
	}
	return model.Reason{}
}

// Lock takes what Start has returned, and says why the turn cannot begin yet.
func (p *Planner) Lock(cluster *model.Cluster, turn model.Turn, no model.Reason) model.Reason {
	switch {
	case no.None() && len(p.active(turn.Backends)) > 0:
		return p.locked(cluster)
	case p.hasGateway() && (no.Code == model.CodeLastRouted || no.Code == model.CodeTurn):
		// It keeps its place, so that it goes before the peer that it waits for can leave again.
		p.Wish.Queue, p.Wish.Blocked = true, p.snap.Readings.Gateway.At
	}
	return no
}

// locked asks for the gateway's lock, and says why the backends have not been read under it.
func (p *Planner) locked(cluster *model.Cluster) model.Reason {
	lock := p.snap.Readings.Lock
	//guard:gateway-lock=true
	if !lock.Used {
		return model.Reason{}
	}
	p.Wish.Queue, p.Wish.Take = true, true
	held := p.snap.Now.Before(lock.Until)
	switch {
	case lock.Err != "":
		return model.Because(model.CodeLockUnknown, "cluster %s cannot leave the gateway without its lock: %s", cluster.Name, lock.Err)
	case !held && lock.Ahead != "":
		return model.Because(model.CodeLockQueued, "cluster %s waits for the gateway's lock", cluster.Name).With("%s is ahead", lock.Ahead)
	case !held:
		return taking(cluster)
	//guard:read-under-the-lock
	case !after(p, p.askGateway(closely, lock.Since), lock.Since):
		return taking(cluster)
	}
	return model.Reason{}
}

func taking(cluster *model.Cluster) model.Reason {
	return model.Because(model.CodeLockQueued, "cluster %s waits for the gateway's lock", cluster.Name)
}

// leavesLast reports a gateway that queues queries while it has no cluster for them.
func (p *Planner) leavesLast() bool { return p.hasGateway() && p.snap.Rules.Trino.Gateway.LeaveLast }
