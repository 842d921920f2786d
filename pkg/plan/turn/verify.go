package turn

import (
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// verify proves that a restarted cluster runs queries. Each proof must be newer than the one before it.
func (p *Planner) verify(fleet *safety.Fleet, cluster *model.Cluster, waived bool) model.Reason {
	uids := coordinatorUIDs(cluster)
	since := p.timers.Since(timer.Verifying.Of(uids))
	// A cold coordinator answers slowly while it runs the probe. Only an answer that says no undoes an earlier proof.
	probing, every := p.timers.Running(timer.Probing.Of(uids)), closely
	if probing {
		every = loosely
	}
	for _, c := range coordinators(cluster) {
		started := p.askCoordinator(c, model.TopicStarted, every, since).Started
		if !c.set.Up(c.pod, p.snap.Now) || !probing && (!after(p, started, since) || !started.Value) {
			return model.Because(model.CodeVerifying, "waiting for coordinator %s to start", c.name).With("%s", started.Err)
		}
	}
	if cluster.Replicas(model.Worker) > 0 {
		if no := p.enoughWorkers(fleet, cluster, since, probing); !no.None() {
			return no
		}
		//guard:probe-without-workers=true
	} else if hasWorkerSets(cluster) {
		// An autoscaler brings workers only for queries. Its peers do not rely on it until it has passed the probe.
		p.warn(cluster, model.Because(model.CodeExposed, "cluster %s is scaled to no workers, so it goes back without its probe", cluster.Name))
		return model.Reason{}
	}
	if since = p.timers.Since(timer.Probing.Of(uids)); waived {
		return model.Reason{}
	}
	return p.Probe(cluster, since, "stays out, since")
}

func (p *Planner) enoughWorkers(fleet *safety.Fleet, cluster *model.Cluster, since time.Time, probing bool) model.Reason {
	every := closely
	if probing {
		every = loosely
	}
	need := p.workersNeeded(fleet, cluster)
	short := model.Because(model.CodeNotCounted, "waiting for the coordinator of cluster %s to count %d of its workers", cluster.Name, need)
	switch r := p.roster(cluster, every, since); {
	case r == nil && probing:
	case r == nil:
		return short.With("%s", p.askCoordinator(coordinators(cluster)[0], model.TopicWorkers, closely, since).Workers.Problem())
	case r.counted+p.excusedWorkers(cluster, r, since, probing) < need:
		return short.With("it counts %d", r.counted)
	}
	return model.Reason{}
}

// noteIdleWorkers remembers through a turn which workers did no work before it, beside others that did.
func (p *Planner) noteIdleWorkers(cluster *model.Cluster, untouched bool) {
	if untouched {
		if r := p.roster(cluster, loosely, time.Time{}); r != nil && r.counted > 0 {
			for _, pod := range r.uncounted {
				p.timers.Since(timer.IdleBefore.Of(pod.UID))
			}
			return
		}
	}
	for _, pod := range workerPods(cluster) {
		if key := timer.IdleBefore.Of(pod.UID); p.timers.Running(key) {
			p.timers.Since(key)
		}
	}
}

// excusedWorkers counts the uncounted workers that say nothing against the restart: those that have only just come up,
// and those that were stuck before it and have had their time to register since.
func (p *Planner) excusedWorkers(cluster *model.Cluster, r *roster, since time.Time, probing bool) (n int) {
	if r.counted == 0 {
		return 0
	}
	for _, pod := range r.uncounted {
		late := probing && pod.Since.After(p.timers.Since(timer.Probing.Of(coordinatorUIDs(cluster)))) && !p.Overdue(pod)
		if late || p.timers.Running(timer.IdleBefore.Of(pod.UID)) && p.timers.Reached(since.Add(p.patience())) {
			n++
		}
	}
	return n
}

// workersNeeded leaves out the excused slots, which block nobody here either.
func (p *Planner) workersNeeded(fleet *safety.Fleet, cluster *model.Cluster) int {
	wanted := cluster.Replicas(model.Worker)
	for _, set := range cluster.Sets {
		for _, down := range fleet.Down(set) {
			if set.Role == model.Worker && down.Excused {
				wanted--
			}
		}
	}
	return max(1, min(wanted, p.snap.RulesOf(cluster.Key).Trino.MinWorkers.Ceil(wanted)))
}
