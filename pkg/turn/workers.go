package turn

import (
	"net/netip"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/internal/timer"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// registration is how long a Ready worker may take to be counted before that is a fault. 22 s has been measured.
const registration = time.Minute

// roster is which of a cluster's Ready workers its coordinators count.
type roster struct {
	// active is all the workers that they call active, whether we know their pods or not.
	active    int
	counted   int
	uncounted []*model.Pod
}

// roster returns nil unless every coordinator has listed its workers at or after since.
func (p *Planner) roster(cluster *model.Cluster, every time.Duration, since time.Time) *roster {
	var nodes []model.Node
	known := true
	for _, c := range coordinators(cluster) {
		reading := p.askCoordinator(c, model.TopicWorkers, every, since).Workers
		known = known && after(p, reading, since)
		nodes = append(nodes, reading.Value...)
	}
	if !known {
		return nil
	}
	if p.rosters[cluster] == nil {
		p.rosters[cluster] = match(cluster, nodes)
	}
	return p.rosters[cluster]
}

// match goes by identity, since a coordinator still counts a worker for seconds after it has gone.
func match(cluster *model.Cluster, nodes []model.Node) *roster {
	active := map[string]bool{}
	named := 0
	for _, node := range nodes {
		if !node.Active {
			continue
		}
		if ip, err := netip.ParseAddr(strings.Trim(node.Host, "[]")); err == nil {
			active[ip.String()] = true
			continue
		}
		label, _, _ := strings.Cut(node.Host, ".")
		active[label], active[node.ID], active[strings.ReplaceAll(label, "-", ".")] = true, true, true
		named++
	}
	r := &roster{active: len(active)}
	for _, set := range cluster.Sets {
		for _, pod := range set.Slots {
			switch {
			case set.Role != model.Worker || pod == nil || !pod.Ready || pod.Terminating:
			case active[pod.Name] || pod.IP != "" && active[pod.IP]:
				r.counted++
			default:
				r.uncounted = append(r.uncounted, pod)
			}
		}
	}
	// Where the workers go by names that say nothing of their pods, only their number can be compared.
	if r.counted == 0 && named >= len(r.uncounted) {
		return &roster{active: r.active, counted: len(r.uncounted)}
	}
	return r
}

// Counts reports whether the coordinator has counted a new worker since it came up.
func (p *Planner) Counts(cluster *model.Cluster, pod *model.Pod) bool {
	r := p.roster(cluster, closely, p.timers.Since(timer.WorkerUp.Of(pod.UID)))
	if r == nil {
		return false
	}
	for _, other := range r.uncounted {
		if other.UID == pod.UID {
			return false
		}
	}
	return true
}

// Overdue reports that a new worker has had all the time that being counted takes.
func (p *Planner) Overdue(pod *model.Pod) bool {
	return p.timers.Lasted(timer.WorkerUp.Of(pod.UID), p.patience())
}

func (p *Planner) patience() time.Duration { return min(registration, p.snap.Config.RepairAfter) }

// persists reports a state that a roster still shows after our patience has run out. The last one may be older than that.
func (p *Planner) persists(cluster *model.Cluster, state timer.Kind, subject string) bool {
	end, proven := p.timers.Since(state.Of(subject)).Add(p.patience()), timer.SeenToOutlast.Of(subject)
	if !p.timers.Running(proven) && (!p.timers.Reached(end) || p.roster(cluster, loosely, end) == nil) {
		return false
	}
	p.timers.Since(proven)
	return true
}

// Uncounted names a worker that has long been Ready and that its coordinator does not count.
func (p *Planner) Uncounted(cluster *model.Cluster) model.Reason {
	var suspects []*model.Pod
	if r := p.roster(cluster, loosely, time.Time{}); r != nil {
		suspects = r.uncounted
	} else {
		// A lost answer or a reload clears nobody.
		for _, set := range cluster.Sets {
			for _, pod := range set.Slots {
				if pod != nil && p.timers.Running(timer.Uncounted.Of(pod.UID)) {
					suspects = append(suspects, pod)
				}
			}
		}
	}
	var reason model.Reason
	for _, pod := range suspects {
		if p.persists(cluster, timer.Uncounted, pod.UID) && reason.None() {
			reason = model.Because(model.CodeVersionMismatch,
				"worker %s is Ready, but the coordinator of cluster %s does not count it, as happens when their versions differ", pod.Name, cluster.Name)
		}
	}
	return reason
}
