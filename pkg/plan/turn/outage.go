package turn

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/holdstate"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// healthCheck outlasts the time that a gateway takes, by default, to route to a backend that is back.
const healthCheck = 90 * time.Second

// absent is a cluster whose backends we have switched off, and have not seen routed again.
type absent struct {
	*model.Cluster
	backends []string
	rank     model.Rank
	// returning means that it has been sent back already.
	returning bool
}

func absentIn(turn *model.Turn, cluster *model.Cluster) absent {
	return absent{Cluster: cluster, backends: turn.Ours, rank: turn.Rank(), returning: turn.Step == model.StepRejoin || turn.Step == model.StepRouted}
}

// absentees lists them all, by the ledger or else by the backup.
func (p *Planner) absentees() []absent {
	var all []absent
	for i := range p.snap.Ledger.Turns {
		turn := &p.snap.Ledger.Turns[i]
		all = append(all, absentIn(turn, p.snap.Cluster(turn.Cluster)))
	}
	if !p.snap.Unknown.None() {
		all = p.backedUp()
	}
	return slices.DeleteFunc(all, func(a absent) bool { return !p.snap.Contacts(a.Cluster) || len(a.backends) == 0 })
}

// recall says why a cluster that is out must go back now, whatever else it waits for. One that has been touched goes
// only to end an outage, and only as the best there is. While the reason has the code CodeTurn, it may be about to.
func (p *Planner) recall(fleet *safety.Fleet, own absent) model.Reason {
	if len(own.backends) == 0 {
		return model.Reason{}
	}
	outage := timer.Outage.Of(own.String())
	if own.rank != model.RankUntouched {
		fleet = p.forRepair(fleet, model.CauseRepair)
	}
	// The peers are asked meanwhile too: each switch leaves the gateway unknown for a moment.
	routed := p.routed(fleet, own.Cluster, possible)
	no := p.needed(routed, own, possible)
	p.watchCover(routed, own)
	switch known := p.askGateway(closely, time.Time{}).Known(p.snap.Now); {
	case !known && p.timers.Running(outage):
		p.timers.Since(outage)
		fallthrough
	case !known || no.None():
		return model.Reason{}
	//guard:go-straight-back
	case own.rank == model.RankUntouched:
		return no
	}
	patient := !p.timers.Lasted(outage, healthCheck)
	fit := p.fit(fleet, own)
	//guard:best-goes-back
	if patient && p.outranked(fleet, routed, own) {
		return model.Reason{}
	}
	switch {
	// A peer that still gets queries holds them through a moment without workers, where a bad release would fail them.
	case own.rank == model.RankRefused && p.allReplaced(own) && !p.timers.Lasted(outage, prompt):
	case fit == certain:
		return no
	case fit == possible:
		// Its next wave could take away what the probe is about to find.
		return model.Because(model.CodeTurn, "no backend works in the place of cluster %s; asking whether it could serve as it is", own.Name)
	}
	return model.Reason{}
}

// watchCover probes one peer of each backend more often than the rest, so that an outage does not go unseen for long.
func (p *Planner) watchCover(routed *safety.Fleet, own absent) {
	for _, name := range own.backends {
		peers := p.peers(own.Cluster, p.backends[name])
		i := slices.IndexFunc(peers, func(peer model.Backend) bool {
			return peer.Routed && p.snap.Contacts(p.owners[peer.Name]) && routed.Available(p.owners[peer.Name])
		})
		if i < 0 {
			continue
		}
		for _, c := range coordinators(p.owners[peers[i].Name]) {
			// A slow probe runs less often.
			took := p.askCoordinator(c, model.TopicProbe, reprobe, time.Time{}).Probe.Took
			p.askCoordinator(c, model.TopicProbe, max(loosely, 4*took), time.Time{})
		}
	}
}

func (p *Planner) allReplaced(own absent) bool {
	return !slices.ContainsFunc(own.backends, func(name string) bool { return !p.replaced(own.Cluster, name) })
}

// outranked reports another cluster that ends the same outage better, or as well and sooner.
func (p *Planner) outranked(fleet, routed *safety.Fleet, own absent) bool {
	others := slices.DeleteFunc(p.absentees(), func(other absent) bool {
		sooner := other.returning || len(p.active(other.backends)) > 0 || other.Compare(own.Key) < 0
		ahead := other.rank.Before(own.rank) || other.rank == own.rank && sooner
		return other.Cluster == own.Cluster || !ahead || p.fit(fleet, other) == ruledOut
	})
	return !slices.ContainsFunc(own.backends, func(name string) bool {
		relieved := slices.ContainsFunc(p.peers(own.Cluster, p.backends[name]), func(peer model.Backend) bool {
			return slices.ContainsFunc(others, func(other absent) bool { return slices.Contains(other.backends, peer.Name) })
		})
		return !relieved && !p.covered(routed, own.Cluster, name)
	})
}

// fit says whether a cluster could serve as it is. One in mid-restart must pass its probe. The others need only answer:
// some of their queries may fail, but with no cluster all would.
func (p *Planner) fit(fleet *safety.Fleet, a absent) belief {
	a.Cluster = withSuccessors(a.Cluster)
	for _, c := range coordinators(a.Cluster) {
		if c.pod == nil || c.pod.IP == "" {
			return ruledOut
		}
		// A held pod may be deleted at any moment.
		//guard:held-coordinator-stays-out
		if !p.lasts(fleet, c.set, c.pod) {
			return ruledOut
		}
	}
	since := p.timers.Since(timer.Fit.Of(a.String(), coordinatorUIDs(a.Cluster)))
	// An eviction may never come. If it does, queries wait for the next worker, where without a backend they fail.
	mayLast := func(set *model.Set, pod *model.Pod) bool {
		return p.lasts(fleet, set, pod) || set.At(pod.Ordinal) == pod && holdstate.At(&p.snap.Ledger, set, pod.Ordinal) == holdstate.Admitted
	}
	if a.Replicas(model.Worker) > 0 {
		switch r := p.roster(a.Cluster, 2*closely, since); {
		case r == nil && p.noRoster(a.Cluster, since).Code == model.CodeTurn:
			return p.promptly(possible, since)
		case r == nil || r.serving == 0 || !keepsAWorker(a.Cluster, r, mayLast):
			return ruledOut
		//guard:recall-needs-probe=true
		case a.rank != model.RankRestarted:
			return certain
		}
	}
	// A probe from before it had a worker says nothing.
	since = p.timers.Since(timer.Fit.Of(a.String(), coordinatorUIDs(a.Cluster), "probe"))
	b, _ := p.probed(a.Cluster, since)
	return p.promptly(b, since)
}

// withSuccessors gives each slot of a terminating pod to one that has replaced it already, as in a Deployment.
func withSuccessors(cluster *model.Cluster) *model.Cluster {
	next := *cluster
	next.Sets = slices.Clone(cluster.Sets)
	for i, original := range cluster.Sets {
		set := *original
		set.Slots, next.Sets[i] = slices.Clone(set.Slots), &set
		ready := slices.DeleteFunc(slices.Clone(set.Surplus), func(pod *model.Pod) bool { return !pod.Ready || pod.Terminating })
		for slot, old := range set.Slots {
			if old != nil && old.Terminating && len(ready) > 0 {
				successor := *ready[0]
				successor.Ordinal, set.Slots[slot], ready = old.Ordinal, &successor, ready[1:]
			}
		}
	}
	return &next
}

// lasts reports a pod that stays, or that is up in a slot whose hold only waits for the pod before it to go.
func (p *Planner) lasts(fleet *safety.Fleet, set *model.Set, pod *model.Pod) bool {
	hold := p.snap.Ledger.Hold(set.Pod(pod.Ordinal))
	if hold == nil || !pod.Ready || pod.Terminating || set.At(pod.Ordinal) != pod {
		return stays(fleet, set, pod)
	}
	state := holdstate.Of(hold, p.snap.Held[hold.Pod])
	return hold.UID != pod.UID && state != holdstate.Unsent && state != holdstate.Admitted
}

// keepsAWorker reports a cluster with an active worker that is not on its way out.
func keepsAWorker(cluster *model.Cluster, r *roster, lasts func(*model.Set, *model.Pod) bool) bool {
	for set, pod := range workerPods(cluster) {
		if lasts(set, pod) && (r.calls(pod) || r.anonymous) {
			return true
		}
	}
	return false
}
