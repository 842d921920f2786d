package turn

import (
	"slices"
	"strconv"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// registration is how long a Ready worker may take to be counted before that is a fault. 22 s has been measured.
const registration = time.Minute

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

// Registering names an up-to-date worker that its coordinator does not count, and still may.
func (p *Planner) Registering(cluster *model.Cluster) model.Reason {
	return p.registering(cluster, false)
}

// PassedBefore probes a cluster whose release has yet to begin. A failure counts only if the coordinator has had time to
// count its workers, and has not got them back since.
func (p *Planner) PassedBefore(cluster *model.Cluster, release string) (passed bool, waiting model.Reason) {
	r := p.roster(cluster, loosely, time.Time{})
	//guard:baseline-after-an-outage
	works := r != nil && r.active > 0
	passed, waiting = p.Passes(cluster, p.timers.Since(timer.Baseline.Of(cluster.String(), release, strconv.FormatBool(works))))
	//guard:baseline-needs-counted-workers
	if !passed && !works {
		waiting = waiting.Or(p.registering(cluster, true))
	}
	return passed, waiting
}

func (p *Planner) registering(cluster *model.Cluster, outdated bool) model.Reason {
	r := p.roster(cluster, loosely, time.Time{})
	if r == nil {
		if waiting := p.noRoster(cluster, time.Time{}); waiting.Code == model.CodeTurn {
			return waiting
		}
		return model.Reason{}
	}
	var no model.Reason
	for set, pod := range workerPods(cluster) {
		if set.Outdated(pod) == outdated && slices.Contains(r.uncounted, pod) && !p.Overdue(pod) && no.None() {
			p.roster(cluster, closely, time.Time{})
			no = model.Because(model.CodeNotCounted, "waiting for the coordinator of cluster %s to count worker %s", cluster.Name, pod.Name)
		}
	}
	return no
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
