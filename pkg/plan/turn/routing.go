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
	for _, other := range p.snap.Readings.Gateway.Value {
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

// spare says why the other clusters are too few to do without this one.
func (p *Planner) spare(routed *safety.Fleet, cluster *model.Cluster) model.Reason {
	if no := routed.Spare(cluster, true); !no.None() && !p.Useless(cluster) {
		return no
	}
	return model.Reason{}
}

// lastRouted says which of the backends has no routed peer to take its queries.
func (p *Planner) lastRouted(routed *safety.Fleet, cluster *model.Cluster, names []string) model.Reason {
	for _, name := range names {
		backend := p.backends[name]
		covered := slices.ContainsFunc(p.peers(cluster, backend), func(peer model.Backend) bool {
			return peer.Routed && (p.owners[peer.Name] == nil || routed.Available(p.owners[peer.Name]) || p.Useless(cluster))
		})
		//guard:last-routed
		if !covered && !p.leavesLast() {
			return model.Because(model.CodeLastRouted, "cluster %s must stay in the gateway: no other backend of its routing group gets queries and works", cluster.Name).
				With("backend %q, routing group %q", name, backend.RoutingGroup)
		}
	}
	return model.Reason{}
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
