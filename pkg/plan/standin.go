package plan

import (
	"cmp"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// This file makes a standby a backend of Trino Gateway. A cluster that was alone then has a peer, and takes an ordinary turn.

// standsIn reports a cluster whose turns get such a peer, or says why that is not known.
func (p *planner) standsIn(c *Cluster) (_ bool, unknown model.Reason) {
	settings := p.standbyOf(c)
	if settings == nil || settings.Implied {
		return false, model.Reason{}
	}
	if gateway := p.snap.Rules.Trino.Gateway; gateway == nil || gateway.Kind != config.TrinoGateway {
		return false, model.Reason{}
	}
	alone, unknown := p.trino.Alone(c.Cluster)
	return len(alone) > 0, unknown
}

// leavesByStandby reports a cluster whose release can have a standby serve its users meanwhile.
func (p *planner) leavesByStandby(c *Cluster) bool {
	standsIn, _ := p.standsIn(c)
	sb := p.standby(c, model.UseStandIn, c.targets())
	return standsIn && (sb == nil || sb.Outcome != model.Unable)
}

// standIn says what a turn waits for. It is none once the gateway routes to the standby, or the cluster must do without.
func (p *planner) standIn(c *Cluster, v versions) model.Reason {
	sb, no := p.want(c, model.UseStandIn, v)
	if sb == nil {
		return no
	}
	p.moveStandby(sb, model.StandbyServes)
	alone, _ := p.trino.Alone(c.Cluster)
	unrouted := slices.DeleteFunc(alone, func(own model.Backend) bool { return p.trino.Routed(sb.BackendFor(own.Name)) })
	no = p.unstaffed(c, sb)
	if len(unrouted) == 0 && no.None() {
		return no
	}
	last := p.snap.Readings.StandbyTries[sb.ID]
	if p.timers.Reached(sb.Since.Add(p.standbyPatience(c))) {
		p.doWithout(sb, cmp.Or(last.Err, "the gateway does not route to it; it must reach a pod's IP, and over HTTPS accept a certificate that does not name that"))
	}
	for _, own := range unrouted {
		if backend, lacking := p.trino.StandIn(p.trino.Shadow(c.Cluster, sb), own, sb.BackendFor(own.Name)); lacking && sb.Step == model.StandbyServes {
			p.switchFor(sb, model.Switch{Backend: backend.Name, Add: &backend}, "add")
		}
	}
	return no.Or(model.Because(model.CodeStandby, "waiting for the gateway to route to the standby of cluster %s", c.Name).With("%s", last.Err))
}

func (p *planner) switchFor(sb *model.Standby, change model.Switch, verb string) {
	change.Cluster = sb.Cluster
	p.writeFor(sb, model.StandbyWrite{Action: model.StandbySwitch, Switch: change}, "%s backend %q of the standby", verb, change.Backend)
}

// endStandIn keeps a standby for as long as users need it, and then takes it out as a turn would a cluster.
func (p *planner) endStandIn(c *Cluster, sb *model.Standby) model.Reason {
	backends, unknown := p.trino.BackendsOf(sb)
	head := p.headOf(sb)
	alive := head != nil && !head.Ended && !p.snap.Broken(head.Pod) && c != nil
	if alive && sb.Step == model.StandbyServes {
		unrelieved := !unknown.None() || !p.trino.Relieved(backends)
		//guard:stand-in-outlasts-the-turn
		if p.ledger.Turn(c.Key) != nil || p.snap.Contacts(c.Cluster) && (unrelieved || !p.outlived(c, sb)) {
			p.makePods(c, sb)
			return model.Because(model.CodeStandby, "a standby serves the users of cluster %s", c.Name)
		}
	}
	if p.moveStandby(sb, model.StandbyLeaves); !unknown.None() {
		return unknown
	}
	if i := slices.IndexFunc(backends, func(b model.Backend) bool { return b.Active }); i >= 0 {
		p.switchFor(sb, model.Switch{Backend: backends[i].Name}, "deactivate")
		return model.Reason{}
	}
	//guard:stand-in-is-drained
	if alive && len(backends) > 0 {
		if busy := p.trino.Idle(p.trino.Shadow(c.Cluster, sb)); !busy.None() {
			return model.Because(model.CodeStandby, "waiting for the queries on the standby of cluster %s to end", c.Name).With("%s", busy.Detail)
		}
	}
	for _, backend := range backends {
		p.switchFor(sb, model.Switch{Backend: backend.Name, Remove: true}, "remove")
	}
	if len(backends) == 0 {
		p.dropAll(sb)
	}
	return model.Reason{}
}
