package turn

import (
	"iter"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
)

// Shadow returns a standby as a cluster, so that it is asked and checked like one. It has the key, and so the settings, of the real one.
func (p *Planner) Shadow(cluster *model.Cluster, sb *model.Standby) *model.Cluster {
	if known := p.shadows[sb.ID]; known != nil {
		return known
	}
	shadow := &model.Cluster{Key: cluster.Key}
	for _, real := range cluster.Sets {
		set := &model.Set{SetObject: &model.SetObject{Key: real.Key, ServiceName: real.ServiceName, Workload: real.Workload}, Cluster: shadow, Role: real.Role}
		for i := 0; i < sb.Replicas[real.Name] || p.snap.Standbys.Named(sb.ID, sb.PodName(real.Name, i)) != nil; i++ {
			set.Names, set.Slots, set.Replicas = append(set.Names, sb.PodName(real.Name, i)), append(set.Slots, nil), i+1
			if pod := p.snap.Standbys.Named(sb.ID, set.Names[i]); pod != nil && !pod.Terminating && !pod.Ended {
				set.Slots[i] = new(*pod.Pod)
				set.Slots[i].Ordinal = i
			}
		}
		shadow.Sets = append(shadow.Sets, set)
	}
	p.shadows[sb.ID] = shadow
	return shadow
}

// Watch has a cluster's workers listed closely.
func (p *Planner) Watch(cluster *model.Cluster) { p.roster(cluster, closely, time.Time{}) }

// Rehearse is Compare for a standby, whose peer is its own cluster.
func (p *Planner) Rehearse(shadow, cluster *model.Cluster, exam model.Exam, every time.Duration, since time.Time) model.Reading[model.Finding] {
	if c, ok := p.serving(cluster); ok {
		exam.Peers = []model.Question{p.question(c, model.TopicRehearsal)}
	}
	return p.Examine(shadow, model.TopicRehearsal, exam, every, since)
}

// lenders lists the workers of standbys that may have joined a cluster's coordinator.
func (p *Planner) lenders(cluster *model.Cluster) (pods []*model.StandbyPod) {
	for _, pod := range p.snap.Standbys.Pods {
		if pod.Use == model.UseTakeOver && pod.Role == model.Worker && p.snap.Cluster(pod.Cluster) == cluster {
			pods = append(pods, pod)
		}
	}
	return pods
}

// staysLent goes by the stored ledger, in which a standby leaves before its pod does.
func (p *Planner) staysLent(pod *model.StandbyPod) bool {
	sb := p.snap.Ledger.Standby(pod.ID)
	return sb != nil && sb.Step == model.StandbyServes && pod.Ready && !pod.Terminating
}

// borrows reports a cluster that has a standby's worker at work. It also says what a decision on one of its own must wait for.
func (p *Planner) borrows(set *model.Set, pod *model.Pod) (_ bool, waiting model.Reason) {
	cluster := set.Cluster
	if !p.snap.Contacts(cluster) || !slices.ContainsFunc(p.lenders(cluster), p.staysLent) {
		return false, model.Reason{}
	}
	r := p.roster(cluster, closely, time.Time{})
	switch {
	case r == nil:
		return false, p.noRoster(cluster, time.Time{})
	// It needs no turn if it turns out to be of another version.
	case p.snap.HookFault(set, pod) != "" && !r.lists(pod) && !p.timeless && !p.Overdue(pod):
		return false, model.Because(model.CodeTurn, "waiting for the new coordinator of cluster %s to list worker %s", cluster.Name, pod.Name)
	}
	return r.lent > 0, model.Reason{}
}

// Borrower returns the UID of the cluster's coordinator if that lists one of these workers, or says why that is not known.
func (p *Planner) Borrower(cluster *model.Cluster, pods []*model.StandbyPod) (uid string, unknown model.Reason) {
	if !p.snap.Contacts(cluster) {
		return "", model.Reason{}
	}
	r := p.roster(cluster, closely, time.Time{})
	if slices.ContainsFunc(pods, func(pod *model.StandbyPod) bool { return r.lists(pod.Pod) }) {
		return coordinatorUIDs(cluster), model.Reason{}
	}
	if i := slices.IndexFunc(pods, func(pod *model.StandbyPod) bool { return pod.Ready && !p.Overdue(pod.Pod) }); i >= 0 {
		return "", model.Because(model.CodeStandby, "waiting to see whether the coordinator of cluster %s counts worker %s", cluster.Name, pods[i].Name)
	}
	return "", p.noRoster(cluster, time.Time{})
}

// KeepsAWorker reports a cluster that has one of its own at work, or has none to have.
func (p *Planner) KeepsAWorker(fleet *safety.Fleet, cluster *model.Cluster) bool {
	r := p.roster(cluster, closely, time.Time{})
	lasts := func(set *model.Set, pod *model.Pod) bool { return p.lasts(fleet, set, pod) }
	return cluster.Replicas(model.Worker) == 0 || r != nil && keepsAWorker(cluster, r, lasts) && p.Registering(cluster).None()
}

// asPeer returns a backend as others may count on it. One of a standby is no peer once that leaves, and works only with its pods.
func (p *Planner) asPeer(backend model.Backend) (_ model.Backend, isPeer bool) {
	_, id := model.StandsInFor(backend.Name)
	if id == "" {
		return backend, true
	}
	ready := func(role model.Role) bool {
		return slices.ContainsFunc(p.snap.Standbys.Of(id), func(pod *model.StandbyPod) bool { return pod.Role == role && pod.Ready && !pod.Terminating })
	}
	sb := p.snap.Ledger.Standby(id)
	hasWorkers := sb != nil && p.snap.Cluster(sb.Cluster) != nil && hasWorkerSets(p.snap.Cluster(sb.Cluster))
	//guard:dead-stand-in-is-no-peer
	backend.Routed = backend.Routed && ready(model.Coordinator) && (!hasWorkers || ready(model.Worker))
	return backend, sb != nil && sb.Step == model.StandbyServes
}

// Alone lists a cluster's active backends that have no peer but a standby, or says why that is not known.
func (p *Planner) Alone(cluster *model.Cluster) (alone []model.Backend, unknown model.Reason) {
	if !p.askGateway(closely, time.Time{}).Known(p.snap.Now) {
		return nil, p.gatewayUnknown()
	}
	real := func(peer model.Backend) bool { _, id := model.StandsInFor(peer.Name); return id == "" }
	for _, name := range cluster.Backends {
		if backend := p.backends[name]; backend.Active && !slices.ContainsFunc(p.peers(cluster, backend), real) {
			alone = append(alone, backend)
		}
	}
	return alone, model.Reason{}
}

// Routed reports a backend that gets queries.
func (p *Planner) Routed(name string) bool { return p.backends[name].Routed }

// StandIn returns the backend that leads to a standby in the place of one of its cluster's, and whether the gateway lacks it.
func (p *Planner) StandIn(shadow *model.Cluster, own model.Backend, name string) (_ model.Backend, lacking bool) {
	c, up := p.serving(shadow)
	if _, listed := p.backends[name]; listed || !up {
		return model.Backend{}, false
	}
	// The gateway speaks to it as it does to the cluster.
	settings := *p.snap.RulesOf(shadow.Key).Trino
	if address, err := url.Parse(own.ProxyTo); err == nil && c.pod.Ports.HTTP != 0 && address.Scheme == "http" {
		settings.Scheme, settings.Port = "http", 0
	}
	scheme, port := settings.Endpoint(c.pod.Ports)
	ip, err := netip.ParseAddr(c.pod.IP)
	return model.Backend{Name: name, RoutingGroup: own.RoutingGroup, ProxyTo: scheme + "://" + netip.AddrPortFrom(ip, uint16(port)).String()}, err == nil
}

// StandIns yields the ID and the cluster of each standby that the gateway has a backend for.
func (p *Planner) StandIns() iter.Seq2[string, *model.Cluster] {
	return func(yield func(string, *model.Cluster) bool) {
		for _, backend := range p.snap.Readings.Gateway.Value {
			if own, id := model.StandsInFor(backend.Name); id != "" && p.owners[own] != nil && !yield(id, p.owners[own]) {
				return
			}
		}
	}
}

// BackendsOf lists those of a standby, or says why they are not known.
func (p *Planner) BackendsOf(sb *model.Standby) (own []model.Backend, unknown model.Reason) {
	up := slices.ContainsFunc(p.snap.Standbys.Of(sb.ID), func(pod *model.StandbyPod) bool {
		return pod.Role == model.Coordinator && pod.Ready && !pod.Terminating
	})
	switch {
	case sb.Use != model.UseStandIn || !p.hasGateway() && !up:
		return nil, model.Reason{}
	case !p.hasGateway():
		return nil, model.Because(model.CodeLeftOut, "the standby of cluster %s may still get queries, and its group's gateway is no longer configured; undo that, or remove its backend and delete its coordinator yourself", sb.Cluster.Name)
	}
	if !p.askGateway(closely, time.Time{}).Known(p.snap.Now) {
		return nil, p.gatewayUnknown()
	}
	for _, backend := range p.snap.Readings.Gateway.Value {
		if _, id := model.StandsInFor(backend.Name); id == sb.ID {
			own = append(own, p.backends[backend.Name])
		}
	}
	return own, model.Reason{}
}

// Relieved reports that each of a standby's backends that gets queries has another to leave them to.
func (p *Planner) Relieved(backends []model.Backend) bool {
	return !slices.ContainsFunc(backends, func(own model.Backend) bool {
		return own.Routed && !slices.ContainsFunc(p.listed, func(other model.Backend) bool {
			return other.Name != own.Name && other.RoutingGroup == own.RoutingGroup && other.Routed
		})
	})
}
