package turn

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
)

func (p *Planner) gatewayUnknown() model.Reason {
	reading := p.snap.Readings.Gateway
	if reading.Err == "" {
		return model.Because(model.CodeTurn, "waiting for the gateway's list of backends")
	}
	return model.Because(model.CodeGatewayUnknown, "the gateway's state is unknown: %s", reading.Err)
}

// unlisted names a backend of the cluster that the gateway does not have.
func (p *Planner) unlisted(cluster *model.Cluster, names []string) model.Reason {
	for _, name := range names {
		if _, ok := p.backends[name]; !ok {
			return model.Because(model.CodeBackendUnknown, "the gateway has no backend %q for cluster %s; name it in the annotation %s", name, cluster.Name, model.AnnotationBackend)
		}
	}
	return model.Reason{}
}

// unreadable names a backend of the cluster whose health the gateway does not give.
func (p *Planner) unreadable(cluster *model.Cluster) model.Reason {
	for _, name := range cluster.Backends {
		if problem := p.backends[name].Problem; problem != "" {
			return model.Because(model.CodeGatewayUnknown, "the gateway's state is unknown: %s", problem)
		}
	}
	return model.Reason{}
}

// peers lists the backends that get a backend's queries while it is out.
func (p *Planner) peers(cluster *model.Cluster, backend model.Backend) []model.Backend {
	var peers []model.Backend
	for _, other := range p.listed {
		owner := p.owners[other.Name]
		own := owner == cluster || slices.Contains(cluster.Backends, other.Name) || other.ProxyTo != "" && other.ProxyTo == backend.ProxyTo
		// trino-lb does not reveal its groups, so a stranger's cluster may serve other users altogether.
		stranger := backend.RoutingGroup == "" && owner == nil
		if other.RoutingGroup == backend.RoutingGroup && !own && !stranger {
			peers = append(peers, other)
		}
	}
	return peers
}

// leavable splits off the backends that are alone in their routing group, and must stay.
func (p *Planner) leavable(cluster *model.Cluster) (names []string, exposed bool) {
	if !p.hasGateway() {
		return nil, true
	}
	for _, name := range cluster.Backends {
		if p.leavesLast() || len(p.peers(cluster, p.backends[name])) > 0 {
			names = append(names, name)
		}
	}
	return names, len(names) < len(cluster.Backends)
}

// unprotect keeps minAvailableClusters from protecting a useless cluster against its own fix.
func (p *Planner) unprotect(fleet *safety.Fleet, cluster *model.Cluster) {
	if !fleet.Spare(cluster, true).None() && p.Useless(cluster) {
		fleet.Unroute(cluster)
	}
}

// needed is the one test of whether the group can do without a cluster's backends, and says why not. routed has the
// peers that work, by at least the given belief. Only a cluster that is whole keeps minAvailableClusters.
func (p *Planner) needed(routed *safety.Fleet, own absent, least belief) model.Reason {
	// A refused cluster fails its probe as a rule, and may still answer most queries.
	useless := func() bool { return own.rank != model.RankRefused && p.useless(own.Cluster) >= least }
	for _, name := range own.backends {
		//guard:last-routed
		if !p.covered(routed, own.Cluster, name) && (!useless() || !p.replaced(own.Cluster, name)) && !p.leavesLast() {
			return model.Because(model.CodeLastRouted, "cluster %s must stay in the gateway: no other backend of its routing group gets queries and works", own.Name).
				With("backend %q, routing group %q", name, p.backends[name].RoutingGroup)
		}
	}
	if own.rank != model.RankUntouched || len(own.backends) == 0 {
		return model.Reason{}
	}
	if no := routed.Spare(own.Cluster, true); !no.None() && !useless() {
		return no
	}
	return model.Reason{}
}

// mustStay is needed for a cluster that is about to leave.
func (p *Planner) mustStay(fleet *safety.Fleet, own absent) model.Reason {
	least := noWorse
	if own.rank == model.RankRefused {
		// Beside a peer that fails too, it would leave and return as its own probe fails and passes.
		least = certain
	}
	routed := p.routed(fleet, own.Cluster, least)
	for _, off := range p.snap.Readings.OffBackends {
		if peer := p.snap.Cluster(off.Cluster); peer != nil && peer != own.Cluster && p.inDoubt(off) {
			routed.Unroute(peer)
		}
	}
	if no := p.needed(routed, own, least); !no.None() {
		return p.awaited(own.Cluster).Or(no)
	}
	return model.Reason{}
}

// replaced reports a backend with a peer that gets queries.
func (p *Planner) replaced(cluster *model.Cluster, name string) bool {
	return slices.ContainsFunc(p.peers(cluster, p.backends[name]), func(peer model.Backend) bool { return peer.Routed })
}

// covered reports one whose peer is also available, or a stranger's.
func (p *Planner) covered(routed *safety.Fleet, cluster *model.Cluster, name string) bool {
	return slices.ContainsFunc(p.peers(cluster, p.backends[name]), func(peer model.Backend) bool {
		return peer.Routed && (p.owners[peer.Name] == nil || routed.Available(p.owners[peer.Name]))
	})
}

func (p *Planner) active(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !p.backends[name].Active })
}

// InService decides on restarting a worker of a cluster that stays in the gateway. Some balancers drop a cluster
// that misses one worker, so the last routed one is left alone while a peer is on its way back.
func (p *Planner) InService(cluster *model.Cluster, ledger *model.Ledger) model.Reason {
	if !p.hasGateway() {
		return model.Reason{}
	}
	if !p.askGateway(closely, time.Time{}).Known(p.snap.Now) {
		return p.gatewayUnknown()
	}
	if no := p.unreadable(cluster); !no.None() {
		return no
	}
	for _, name := range cluster.Backends {
		backend := p.backends[name]
		peers := p.peers(cluster, backend)
		if !backend.Routed || slices.ContainsFunc(peers, func(peer model.Backend) bool { return peer.Routed }) {
			continue
		}
		for _, peer := range peers {
			if owner := p.owners[peer.Name]; peer.Active && p.snap.Contacts(owner) && ledger.Stall(owner.Key) == nil {
				return model.Because(model.CodeLastRouted, "cluster %s is the last one that gets queries: waiting for the gateway to call %q healthy", cluster.Name, peer.Name)
			}
		}
	}
	return model.Reason{}
}
