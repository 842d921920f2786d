package turn

import (
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/holdstate"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// Removal is the one question that a rollout, a label, an eviction and a repair all put to Trino, besides the rule:
// what would users lose with this pod? It may go now, or in a turn of its cluster, or not yet. A turn then asks Drained.
func (p *Planner) Removal(fleet *safety.Fleet, ledger *model.Ledger, req safety.Request) (byTurn bool, no model.Reason) {
	set, pod := req.Set, req.Set.At(req.Ordinal)
	switch {
	case !p.snap.IsTrino(set.Cluster) && pod.Ready:
		no = twoInstances(set.Cluster)
		// Where the rule says no, its reason comes first.
		//guard:worker-draining-unasked
		if no.None() && set.Role == model.Coordinator && fleet.Ask(req).None() {
			no = p.drainingWorker(set, pod)
		}
		return false, no
	case !p.snap.IsTrino(set.Cluster):
		return false, model.Reason{}
	case set.Role == model.Coordinator:
		return p.coordinatorRemoval(ledger, coordinator{set, pod.Name, pod}, req.Eviction)
	case !pod.Ready:
		return p.unreadyWorkerRemoval(fleet, ledger, set, pod)
	}
	switch borrows, waiting := p.borrows(set, pod); {
	case !waiting.None():
		return false, waiting
	case p.snap.Contacts(set.Cluster) && !borrows && lastWorker(fleet, ledger, set.Cluster):
		return true, model.Reason{}
	//guard:unsound-hook
	case p.snap.Contacts(set.Cluster) && p.snap.HookFault(set, pod) != "":
		return true, model.Reason{}
	case ledger.Turn(set.Cluster.Key) == nil && !fleet.Ask(req).None():
		// The rule has the reason, and Trino is asked once the pod could go.
		return false, model.Reason{}
	//guard:last-active-takes-a-turn
	case p.snap.Contacts(set.Cluster) && p.worksAlone(fleet, ledger, set, pod):
		return true, model.Reason{}
	case !fleet.Ask(req).None():
		return false, model.Reason{}
	}
	return false, p.inService(fleet, ledger, set, pod, req.Eviction)
}

// worksAlone reports the last active worker of a cluster that is about to get no other.
func (p *Planner) worksAlone(fleet *safety.Fleet, ledger *model.Ledger, set *model.Set, pod *model.Pod) bool {
	cluster := set.Cluster
	r := p.roster(cluster, loosely, time.Time{})
	if r == nil {
		// A turn that came for an eviction does not go back while an answer is on its way.
		turn := ledger.Turn(cluster.Key)
		return turn != nil && turn.Cause == model.CauseEviction && !turn.Restarted
	}
	if !lastActive(fleet, cluster, r, pod) {
		return false
	}
	// By the pods' own times, so that the webhook and the leader agree.
	registers := func(other *model.Pod) bool {
		return other != nil && other != pod && !p.timers.Reached(other.Since.Add(p.patience()))
	}
	if slices.ContainsFunc(r.uncounted, registers) || slices.ContainsFunc(coordinators(cluster), func(c coordinator) bool { return registers(c.pod) }) {
		return false
	}
	return ledger.Stall(cluster.Key) != nil || !othersRestart(fleet, cluster, pod)
}

// lastWorker reports a cluster with one worker, not counting those that are expected back.
func lastWorker(fleet *safety.Fleet, ledger *model.Ledger, cluster *model.Cluster) bool {
	stalled := ledger.Stall(cluster.Key) != nil
	expected := fleet.Suppose(func(set *model.Set, down safety.Down) bool {
		return set.Cluster == cluster && (down.Reserved || !down.Excused && !stalled || holdstate.At(ledger, set, down.Ordinal) == holdstate.Unsent)
	})
	unseen := slices.ContainsFunc(cluster.Sets, func(set *model.Set) bool { return set.Unseen > 0 })
	return expected.Up(cluster, model.Worker) <= 1 && !unseen
}

// inService decides on a Ready worker whose cluster stays in the gateway.
func (p *Planner) inService(fleet *safety.Fleet, ledger *model.Ledger, set *model.Set, pod *model.Pod, eviction bool) model.Reason {
	cluster := set.Cluster
	if !p.snap.Contacts(cluster) {
		return firm(p.disagreement(cluster, loosely), p.misplaced(set, pod, loosely))
	}
	if borrows, _ := p.borrows(set, pod); !borrows && fleet.Up(cluster, model.Worker) <= 1 {
		return model.Because(model.CodeMaxUnavailable, "waiting for another worker of cluster %s to be up: pod %s is the last", cluster.Name, pod.Name)
	}
	balancer := p.retiring(cluster)
	if !eviction {
		balancer = balancer.Or(p.InService(cluster, ledger))
	}
	since := p.since(timer.Removing.Of(cluster.String()))
	r := p.roster(cluster, 2*closely, since)
	no := p.disagreement(cluster, loosely)
	if known := p.roster(cluster, loosely, time.Time{}); !known.lists(pod) && no.None() {
		no = p.misplaced(set, pod, loosely)
	}
	switch {
	case r == nil:
		no = firm(no, p.unlistable(ledger, cluster, since))
	//guard:last-active
	case lastActive(fleet, cluster, r, pod):
		last := model.Because(model.CodeLastActive, "pod %s is the only worker that the coordinator of cluster %s calls active", pod.Name, cluster.Name)
		if i := slices.IndexFunc(r.uncounted, func(other *model.Pod) bool { return other != pod }); i >= 0 {
			last = last.With("pod %s is Ready, and not active", r.uncounted[i].Name)
		}
		no = firm(no, last)
	}
	return firm(balancer, no)
}

// unlistable lets a rollout that has begun go on by what Kubernetes says: its own fix may be what the list needs.
func (p *Planner) unlistable(ledger *model.Ledger, cluster *model.Cluster, since time.Time) model.Reason {
	no := p.noRoster(cluster, since)
	state := ledger.Cluster(cluster.Key)
	troubled := ledger.Stall(cluster.Key) != nil || state != nil && (state.Attempt.UnderWay() || len(state.Pins) > 0)
	if no.Code == model.CodeTrinoUnknown && troubled && !p.timeless && p.timers.Reached(since.Add(p.patience())) {
		return model.Reason{}
	}
	return no
}

// lastActive reports a pod without which the cluster would have no active worker that is staying.
func lastActive(fleet *safety.Fleet, cluster *model.Cluster, r *roster, pod *model.Pod) bool {
	if r.lent > 0 || !r.calls(pod) && (!r.anonymous || r.active == 0 || !pod.Ready) {
		return false
	}
	going := 1
	for set, other := range workerPods(cluster) {
		switch stays := stays(fleet, set, other); {
		case other == pod:
		case stays && r.calls(other):
			return false
		case !stays && other.Ready:
			going++
		}
	}
	return !r.anonymous || r.active <= going
}

// stays reports a pod that keeps its slot, and is neither terminating nor held.
func stays(fleet *safety.Fleet, set *model.Set, pod *model.Pod) bool {
	down, _ := fleet.Slot(set, pod.Ordinal)
	return set.At(pod.Ordinal) == pod && !pod.Terminating && !down.Held
}

// unreadyWorkerRemoval lets the pod go unless Trino says that it is at work, as when only a sidecar fails.
func (p *Planner) unreadyWorkerRemoval(fleet *safety.Fleet, ledger *model.Ledger, set *model.Set, pod *model.Pod) (byTurn bool, no model.Reason) {
	cluster := set.Cluster
	if pod.IP == "" {
		return false, model.Reason{}
	}
	since := p.since(timer.Removing.Of(cluster.String()))
	r := p.roster(cluster, 2*closely, since)
	if r == nil {
		if waiting := p.noRoster(cluster, since); waiting.Code == model.CodeTurn {
			return false, waiting
		}
	}
	switch {
	case !r.lists(pod):
		return false, p.misplaced(set, pod, loosely)
	//guard:unready-unsound-hook
	case r.calls(pod) && p.snap.HookFault(set, pod) != "":
	//guard:unready-yet-active=true
	case !lastActive(fleet, cluster, r, pod):
		return false, model.Reason{}
	case othersRestart(fleet, cluster, pod):
		if ledger.Stall(cluster.Key) == nil {
			return false, model.Because(model.CodeLastActive, "pod %s is not Ready, but is the only worker that the coordinator of cluster %s calls active", pod.Name, cluster.Name)
		}
	}
	return true, model.Reason{}
}

// othersRestart reports another worker that is held, and so expected back.
func othersRestart(fleet *safety.Fleet, cluster *model.Cluster, except *model.Pod) bool {
	return slices.ContainsFunc(cluster.Sets, func(set *model.Set) bool {
		return set.Role == model.Worker && slices.ContainsFunc(fleet.Down(set), func(down safety.Down) bool { return down.Held && set.At(down.Ordinal) != except })
	})
}

// coordinatorRemoval takes a turn for every coordinator that users can reach. A broken one that they cannot is
// replaced without, once it is idle, so that its fix never waits for a peer.
func (p *Planner) coordinatorRemoval(ledger *model.Ledger, c coordinator, eviction bool) (byTurn bool, no model.Reason) {
	cluster := c.set.Cluster
	if !p.snap.Broken(c.pod) {
		return true, model.Reason{}
	}
	if dead, waiting := p.dead(c); dead || !waiting.None() {
		return false, waiting
	}
	turn := ledger.Turn(cluster.Key)
	verifying := turn != nil && turn.Step == model.StepVerify
	if eviction || turn != nil && slices.Contains([]model.Step{model.StepLeave, model.StepDrain, model.StepRestart}, turn.Step) {
		return true, model.Reason{}
	}
	if p.hasGateway() && !verifying {
		if !p.askGateway(closely, time.Time{}).Known(p.snap.Now) {
			return false, p.gatewayUnknown()
		}
		names, _ := p.leavable(cluster)
		if slices.ContainsFunc(names, func(name string) bool { return p.backends[name].Routed }) {
			return true, model.Reason{}
		}
	}
	timeout := p.snap.RulesOf(cluster.Key).Trino.IdleTimeout
	if no = p.Idle(cluster); p.proceeds(cluster) && p.timers.Lasted(timer.Removing.Of(c.pod.UID), timeout) {
		return false, model.Reason{}
	}
	return false, no
}

// dead reports a broken coordinator that can have no query. Readiness does not tell: a sidecar may be all that fails.
func (p *Planner) dead(c coordinator) (dead bool, waiting model.Reason) {
	if c.pod.IP == "" || p.deaf() {
		return true, model.Reason{}
	}
	since := p.since(timer.Unready.Of(c.pod.UID))
	report := p.askCoordinator(c, model.TopicStarted, closely, since)
	switch {
	case awaits(p, report.Started, since):
		return false, model.Because(model.CodeTurn, "asking coordinator %s, which is not Ready, whether it still runs", c.name)
	//guard:unready-yet-running=true
	case !report.Started.Value:
		return true, model.Reason{}
	}
	// One that was born out of the gateway has had no user, and its fix may be what lets us see its queries.
	turn := p.snap.Ledger.Turn(c.set.Cluster.Key)
	unused := turn != nil && !turn.Exposed && turn.Step != model.StepRouted && !slices.Contains(strings.Split(turn.Coordinators, ","), c.pod.UID)
	return unused && p.askCoordinator(c, model.TopicQueries, closely, since).Queries.Err != "", model.Reason{}
}

// Drained is Removal for a pod whose cluster is out of the gateway and idle.
func (p *Planner) Drained(set *model.Set, pod *model.Pod) model.Reason {
	if no := p.drainingWorker(set, pod); !no.None() || set.Role != model.Coordinator || !set.Outdated(pod) {
		return no
	}
	// Workers can leave the group at any time.
	since := p.since(timer.Wave.Of(pod.UID))
	if p.roster(set.Cluster, loosely, since) == nil {
		if waiting := p.noRoster(set.Cluster, since); waiting.Code == model.CodeTurn {
			return waiting
		}
	}
	return p.strangers(set.Cluster, loosely)
}

// drainingWorker keeps a coordinator for as long as a worker needs it to finish. That takes no question to Trino.
func (p *Planner) drainingWorker(set *model.Set, pod *model.Pod) model.Reason {
	if set.Role != model.Coordinator {
		return model.Reason{}
	}
	if _, worker := p.Draining(set.Cluster); worker != nil {
		return model.Because(model.CodeWorkerDraining, "waiting for worker %s to finish draining before coordinator %s restarts", worker.Name, pod.Name)
	}
	return model.Reason{}
}

// Draining finds a worker that is on its way out, by anybody's doing, and still needs its coordinator for that.
// It also reports whether that worker is within its grace period.
func (p *Planner) Draining(cluster *model.Cluster) (inTime bool, _ *model.Pod) {
	for set, pod := range workerPods(cluster) {
		inTime = pod.Terminating && !p.timers.Reached(pod.GraceEnds)
		if !pod.Ready && set.At(pod.Ordinal) == pod && !p.snap.IsTrino(cluster) {
			continue // Only Trino could show that it is at work, and the rule has its slot.
		}
		// A pod above the set's replicas may not have been deleted yet, and one on a lost node never finishes.
		//guard:worker-draining
		if pod.IP != "" && (inTime || pod.Ready && (pod.Terminating || slices.Contains(set.Leaving, pod))) {
			return inTime, pod
		}
	}
	return false, nil
}

// Active reports a worker that its coordinator counts, Ready or not.
func (p *Planner) Active(cluster *model.Cluster, pod *model.Pod) bool {
	if !p.snap.Contacts(cluster) || pod.IP == "" {
		return false
	}
	r := p.roster(cluster, loosely, time.Time{})
	return r != nil && r.calls(pod)
}

// Inactive reports a Ready worker that its coordinator was last seen not to count. Its restart costs nothing.
func (p *Planner) Inactive(cluster *model.Cluster, pod *model.Pod) bool {
	r := p.roster(cluster, loosely, time.Time{})
	return r != nil && len(r.uncounted) > 0 && !r.calls(pod)
}
