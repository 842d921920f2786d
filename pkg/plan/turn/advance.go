package turn

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// Work is what a turn has left to do to its cluster's pods.
type Work struct {
	// Pending means that a pod is still to be restarted or evicted.
	Pending bool
	// Costless means that none of those does any work.
	Costless bool
	// Waiting is why it is too early to tell that all is done: a pod on its way back, or a template that has just changed.
	Waiting model.Reason
	Stalled bool
	// Unproven is a check that the cluster's release has yet to pass. Waived means that it need not pass the probe.
	Unproven model.Reason
	Waived   bool
	// Hooked is the user's hook, while that has not passed. It may make what the probe needs.
	Hooked model.Reason
	// Refused keeps a cluster with a bad release out, for as long as a peer works.
	Refused model.Reason
}

// Outcome is where a turn stands. With neither field set, its pods may be restarted.
type Outcome struct {
	Done   bool
	Reason model.Reason
}

// Parked says why a turn cannot go on until somebody brings back what it needs. It then holds up no other cluster.
func Parked(snap *model.Snapshot, turn *model.Turn) model.Reason {
	cluster, trino := snap.Cluster(turn.Cluster), snap.Rules.Trino
	var cause string
	switch {
	case trino == nil || trino.Gateway == nil && len(turn.Backends) > 0:
		cause = "its group's gateway is no longer configured"
	case cluster == nil:
		cause = "its StatefulSets have left the group"
	case !snap.Contacts(cluster):
		cause = "it has no coordinator"
	default:
		return model.Reason{}
	}
	return model.Because(model.CodeLeftOut, "cluster %s is left out of the gateway in mid-turn, since %s; undo that, or see to backends %q yourself",
		turn.Cluster.Name, cause, turn.Ours).For(turn.Cluster)
}

// Advance moves a turn on by as many steps as the readings allow.
func (p *Planner) Advance(fleet *safety.Fleet, turn *model.Turn, work Work) Outcome {
	cluster := p.snap.Cluster(turn.Cluster)
	parked := Parked(p.snap, turn)
	if turn.Parked = !parked.None(); turn.Parked {
		return p.park(turn, cluster, parked)
	}
	if turn.Step != model.StepRejoin && turn.Step != model.StepRouted {
		if no := p.whileOut(fleet, turn, cluster, work); turn.Step != model.StepRejoin {
			return Outcome{Reason: no}
		}
	}
	// A cluster that the gateway will not take back needs a new turn for its fix.
	if turn.Step == model.StepRouted && work.Stalled && work.Pending {
		return Outcome{Done: true}
	}
	no := p.rejoin(turn, cluster)
	return Outcome{Done: no.None(), Reason: no}
}

// park keeps a turn for as long as the gateway may have a backend that it deactivated.
// Putting back a cluster that no longer exists would send queries nowhere.
func (p *Planner) park(turn *model.Turn, cluster *model.Cluster, why model.Reason) Outcome {
	if len(turn.Ours) == 0 {
		return Outcome{Done: true}
	}
	if p.hasGateway() {
		since := p.timers.Since(timer.Parked.Of(turn.Cluster.String()))
		out := slices.ContainsFunc(turn.Ours, func(name string) bool { backend, ok := p.backends[name]; return ok && !backend.Active })
		if after(p, p.askGateway(loosely, since), since) && !out {
			return Outcome{Done: true}
		}
	}
	p.warn(cluster, why)
	return Outcome{Reason: why}
}

func (p *Planner) move(turn *model.Turn, step model.Step) {
	if turn.Step != step {
		turn.Step, turn.Since = step, p.snap.Now
	}
}

// reached returns when we first saw a turn at its present step. Another leader may have ended
// the last turn and begun this one between two of our plans, and answers from then do not count.
func (p *Planner) reached(step timer.Kind, turn *model.Turn) time.Time {
	return p.timers.Since(step.Of(turn.Cluster.String(), turn.Since.UTC().String()))
}

// whileOut covers the steps from leave to verify. It goes back a step whenever what an earlier one proved stops being so.
func (p *Planner) whileOut(fleet *safety.Fleet, turn *model.Turn, cluster *model.Cluster, work Work) model.Reason {
	finished := !work.Pending && work.Waiting.None()
	// A turn that began for a fix, or has begun to restart for one, keeps the terms on which any other goes on.
	turn.Refused = !work.Refused.None() && (!work.Pending || turn.Refused && turn.Step != model.StepRestart)
	untouched := !turn.Restarted && turn.Coordinators == coordinatorUIDs(cluster)
	if finished && untouched && !turn.Refused {
		p.move(turn, model.StepRejoin)
		return model.Reason{}
	}
	p.noteIdleWorkers(cluster, untouched)
	peers, own := p.forRepair(fleet, turn.Cause), absentIn(turn, cluster)
	// A backend that somebody else took out is not ours to give back, so going back would help nobody.
	own.backends = append(p.active(turn.Backends), turn.Ours...)
	back := p.recall(peers, own)
	if own.rank == model.RankUntouched {
		back = back.Or(p.misbegun(turn, cluster))
	}
	//guard:outage-comes-first
	if !back.None() && back.Code != model.CodeTurn {
		p.goesBack(own, back)
		p.move(turn, model.StepRejoin)
		return model.Reason{}
	}
	in := p.keepOut(peers, turn, cluster)
	switch {
	//guard:refused-stays-out
	case finished && turn.Refused:
		return p.keepRefused(turn, work.Refused, in)
	case finished:
		p.move(turn, model.StepVerify)
		if !work.Hooked.None() {
			return work.Hooked
		}
		no := p.verify(fleet, cluster, work.Waived).Or(work.Unproven)
		if no.None() {
			p.move(turn, model.StepRejoin)
		}
		return no
	case !work.Pending:
		if turn.Step == model.StepVerify && work.Waiting.Code == model.CodeSettling {
			// An autoscaler's write looks the same as a new template for a moment, and must not cancel the probe.
			p.verify(fleet, cluster, work.Waived)
		}
		return work.Waiting
	case in.Code == model.CodeLockUnknown && !turn.Restarted:
		// A turn that waited for a lost site would keep its cluster's workers from being evicted.
		p.move(turn, model.StepRejoin)
		return model.Reason{}
	case in.Code == model.CodeLastRouted && work.Stalled && turn.Step == model.StepLeave:
		// Somebody has put it back, and it cannot leave again. Its peers may be waiting for it to count as available.
		p.move(turn, model.StepRejoin)
		return model.Reason{}
		//guard:leave-the-gateway
	case !in.None():
		if len(p.active(turn.Backends)) > 0 {
			p.move(turn, model.StepLeave)
			turn.Forced = false
		}
		return in
	//guard:no-wave-while-asked
	case !back.None():
		return back
	}
	if turn.Exposed {
		// Half upgraded, it has no worker until its coordinator follows.
		p.unprotect(fleet, cluster)
	}
	return p.drain(turn, cluster, work.Costless)
}

// goesBack tells of a turn that ends early.
func (p *Planner) goesBack(own absent, why model.Reason) {
	how := map[model.Rank]string{model.RankUntouched: "without its restart", model.RankRestarted: "before its turn is over", model.RankRefused: "with its bad release"}
	p.warn(own.Cluster, model.Because(why.Code, "cluster %s goes back %s: %s", own.Name, how[own.rank], why.Text))
}

// misbegun says why a turn that has restarted nothing yet would not be started now.
func (p *Planner) misbegun(turn *model.Turn, cluster *model.Cluster) (no model.Reason) {
	if p.snap.Readings.Gateway.Known(p.snap.Now) {
		no = p.unlisted(cluster, turn.Backends)
	}
	if turn.Coordinators != coordinatorUIDs(cluster) {
		return no
	}
	return no.Or(p.overwritten(cluster)).Or(known(p.mistaken(cluster, loosely)))
}

// keepOut deactivates the turn's active backends, and says why the cluster is not known to be out.
func (p *Planner) keepOut(fleet *safety.Fleet, turn *model.Turn, cluster *model.Cluster) model.Reason {
	if len(turn.Backends) == 0 {
		return model.Reason{}
	}
	if !p.askGateway(closely, time.Time{}).Known(p.snap.Now) {
		return p.refused(cluster, turn.Ours).Or(p.gatewayUnknown())
	}
	active := p.active(turn.Backends)
	if len(active) == 0 {
		return p.unlisted(cluster, turn.Backends)
	}
	if turn.Step != model.StepLeave {
		p.noteOverwrite(cluster)
		p.warn(cluster, model.Because(model.CodeReactivated, "backend %q was activated in the middle of the turn of cluster %s, and is taken out again; pause the cluster to end its turn", active[0], cluster.Name))
	}
	if no := p.mustStay(fleet, absent{Cluster: cluster, backends: active, rank: turn.Rank()}); !no.None() {
		return no
	}
	leaving := model.Because(model.CodeLeaving, "taking cluster %s out of the gateway", cluster.Name)
	unlocked := p.locked(cluster)
	// An older answer could hide that somebody else has just deactivated it, or a peer.
	if since := p.reached(timer.Leaving, turn); !after(p, p.askGateway(closely, since), since) {
		return leaving
	}
	if !unlocked.None() {
		return p.refused(cluster, active).Or(unlocked)
	}
	for _, name := range active {
		if !slices.Contains(turn.Ours, name) {
			turn.Ours = append(slices.Clone(turn.Ours), name)
		}
	}
	return p.flip(cluster, active, false).Or(leaving)
}

// flip asks for backends to be switched, and passes on why the last attempt failed.
func (p *Planner) flip(cluster *model.Cluster, names []string, active bool) model.Reason {
	for _, name := range names {
		p.Switches = append(p.Switches, model.Switch{Cluster: cluster.Key, Backend: name, Active: active})
	}
	return p.refused(cluster, names)
}

func (p *Planner) refused(cluster *model.Cluster, names []string) model.Reason {
	var failed model.Reason
	for _, name := range names {
		if err := p.snap.Readings.Refused[name]; err != "" {
			failed = model.Because(model.CodeGatewayUnknown, "the gateway does not switch cluster %s: %s", cluster.Name, err)
			p.warn(cluster, failed)
		}
	}
	return failed
}

// rejoin puts back what the turn took out, and waits until it gets queries.
func (p *Planner) rejoin(turn *model.Turn, cluster *model.Cluster) model.Reason {
	//guard:only-ours-go-back
	if len(turn.Ours) == 0 {
		return model.Reason{}
	}
	rejoining := model.Because(model.CodeRejoining, "putting cluster %s back into the gateway", cluster.Name)
	since := p.reached(timer.Rejoining, turn)
	if reading := p.askGateway(closely, since); reading.Err != "" {
		return p.gatewayUnknown()
	} else if !after(p, reading, since) {
		return p.refused(cluster, turn.Ours).Or(rejoining)
	}
	var inactive, unrouted []string
	for _, name := range turn.Backends {
		switch backend, listed := p.backends[name]; {
		//guard:only-ours-go-back
		case !slices.Contains(turn.Ours, name):
		case !listed:
			return p.unlisted(cluster, turn.Ours)
		case !backend.Active:
			inactive = append(inactive, name)
		case !backend.Routed && !backend.Retiring:
			unrouted = append(unrouted, name)
		}
	}
	// Once it has been seen back, an inactive backend is somebody else's doing.
	if len(inactive) > 0 && turn.Step == model.StepRejoin {
		return p.flip(cluster, inactive, true).Or(rejoining)
	}
	p.move(turn, model.StepRouted)
	if len(unrouted) > 0 {
		return p.unreadable(cluster).Or(model.Because(model.CodeNotRouted, "waiting for the gateway to call backend %q healthy and route to it", unrouted[0]))
	}
	return model.Reason{}
}
