package turn

import (
	"iter"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// roster is what a cluster's coordinators say of its workers.
type roster struct {
	// active is all the workers that they call active, whether we know their pods or not.
	active int
	// serving counts the active pods that are not terminating, and counted those of them that are Ready.
	serving, counted int
	// uncounted is the Ready pods that are not active.
	uncounted []*model.Pod
	// strangers has the hosts of the active workers that are none of the cluster's pods.
	strangers []string
	// anonymous means that the workers go by names that say nothing of their pods, so only their number can be compared.
	anonymous bool
	// listed has each name and address of a worker, and whether that worker is active.
	listed map[string]bool
	// outversioned has those of the workers that are of another version than an active one.
	outversioned map[string]bool
	// lent counts the active workers of standbys that are staying.
	lent int
}

// roster returns nil unless every coordinator has listed its workers at or after since.
func (p *Planner) roster(cluster *model.Cluster, every time.Duration, since time.Time) *roster {
	var nodes []model.Node
	known := true
	for _, c := range coordinators(cluster) {
		reading := p.askCoordinator(c, model.TopicWorkers, every, since).Workers
		known = known && after(p, reading, since)
		if p.rosters[cluster] == nil {
			nodes = append(nodes, reading.Value...)
		}
	}
	if !known {
		return nil
	}
	if p.rosters[cluster] == nil {
		p.rosters[cluster] = p.match(cluster, nodes)
	}
	return p.rosters[cluster]
}

// noRoster says why a roster is nil: an answer is on its way, or a Ready coordinator gives none.
// It is none where the coordinator is down, since its workers then serve nobody.
func (p *Planner) noRoster(cluster *model.Cluster, since time.Time) (no model.Reason) {
	for _, c := range coordinators(cluster) {
		if p.deaf() || c.pod == nil || c.pod.IP == "" || c.pod.Terminating {
			continue
		}
		switch reading := p.snap.Readings.Coordinators[c.pod.UID].Workers; {
		case awaits(p, reading, since):
			return model.Because(model.CodeTurn, "waiting for coordinator %s to list its workers", c.name)
		case reading.Err != "" && c.pod.Ready:
			no = model.Because(model.CodeTrinoUnknown, "cannot list the workers of coordinator %s: %s", c.name, reading.Err)
		}
	}
	return no
}

// namesOf lists what the pod of a worker may be called, or its address.
func namesOf(node model.Node) (names []string, named bool) {
	if ip, err := netip.ParseAddr(strings.Trim(node.Host, "[]")); err == nil {
		return []string{ip.String()}, false
	}
	label, _, _ := strings.Cut(node.Host, ".")
	return []string{label, node.ID, strings.ReplaceAll(label, "-", ".")}, true
}

// workerPods yields every pod of a cluster's worker sets, with or without a slot.
func workerPods(cluster *model.Cluster) iter.Seq2[*model.Set, *model.Pod] {
	return func(yield func(*model.Set, *model.Pod) bool) {
		for _, set := range cluster.Sets {
			for _, pods := range [][]*model.Pod{set.Slots, set.Surplus, set.Leaving} {
				for _, pod := range pods {
					if set.Role == model.Worker && pod != nil && !yield(set, pod) {
						return
					}
				}
			}
		}
	}
}

// match goes by identity, since a coordinator still counts a worker for seconds after it has gone.
func (p *Planner) match(cluster *model.Cluster, nodes []model.Node) *roster {
	ours, pods := map[string]bool{}, 0
	for _, pod := range workerPods(cluster) {
		ours[pod.Name], ours[pod.IP] = true, true
		pods++
	}
	lenders := p.lenders(cluster)
	for _, pod := range lenders {
		ours[pod.Name], ours[pod.IP] = true, true
		pods++
	}
	delete(ours, "")
	r := &roster{listed: make(map[string]bool, len(nodes)), outversioned: map[string]bool{}}
	working := slices.IndexFunc(nodes, func(node model.Node) bool { return node.Active })
	seen, recognised, anyNamed := map[model.Node]bool{}, false, false
	for _, node := range nodes {
		names, named := namesOf(node)
		for _, name := range names {
			if r.listed[name] = r.listed[name] || node.Active; working >= 0 && !node.Active && name != "" && node.Version != nodes[working].Version {
				r.outversioned[name] = true
			}
		}
		own := slices.ContainsFunc(names, func(name string) bool { return ours[name] })
		recognised, anyNamed = recognised || own, anyNamed || named
		if node.Active && !seen[node] {
			if seen[node], r.active = true, r.active+1; !own {
				r.strangers = append(r.strangers, node.Host)
			}
		}
	}
	delete(r.listed, "")
	// An address may have passed from a worker that has gone to one that is at work.
	maps.DeleteFunc(r.outversioned, func(name string, _ bool) bool { return r.listed[name] })
	slices.Sort(r.strangers)
	for _, pod := range lenders {
		if r.calls(pod.Pod) && p.staysLent(pod) {
			r.lent++
		}
	}
	for set, pod := range workerPods(cluster) {
		switch {
		case pod.Terminating || set.At(pod.Ordinal) != pod:
		case r.calls(pod):
			if r.serving++; pod.Ready {
				r.counted++
			}
		case pod.Ready:
			r.uncounted = append(r.uncounted, pod)
		}
	}
	if r.anonymous = anyNamed && !recognised; r.anonymous {
		r.strangers = r.strangers[min(len(r.strangers), pods):]
		if r.serving = min(r.active, pods); r.active >= len(r.uncounted) {
			r.counted, r.uncounted = len(r.uncounted), nil
		}
	}
	return r
}

// calls reports a pod that is known to be an active worker.
func (r *roster) calls(pod *model.Pod) bool { return r.listed[pod.Name] || r.listed[pod.IP] }

// lists reports a pod that is known to be a worker, in any state.
func (r *roster) lists(pod *model.Pod) bool {
	if r == nil {
		return false
	}
	_, byName := r.listed[pod.Name]
	_, byAddress := r.listed[pod.IP]
	return byName || byAddress
}
