package turn

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// reprobe is the time between two probes of a cluster that another waits to rely on.
const reprobe = time.Minute

// routed returns the fleet with only the clusters that really get and run queries available.
func (p *Planner) routed(fleet *safety.Fleet, own *model.Cluster, underWay bool) *safety.Fleet {
	fork := fleet.Suppose(func(set *model.Set, _ safety.Down) bool { return set.Cluster == own })
	for _, cluster := range p.snap.Clusters {
		works := true
		if cluster != own && p.snap.Contacts(cluster) {
			works, _ = p.standsIn(cluster, own, underWay)
		}
		gets := !p.hasGateway() || slices.ContainsFunc(cluster.Backends, func(name string) bool { return p.backends[name].Routed })
		if !works || !gets {
			fork.Unroute(cluster)
		}
	}
	return fork
}

// awaited names a peer whose answer is still on its way, so that a refusal is not taken for lasting.
func (p *Planner) awaited(own *model.Cluster) model.Reason {
	for _, cluster := range p.snap.Clusters {
		up := slices.ContainsFunc(coordinators(cluster), func(c coordinator) bool { return c.pod != nil && c.pod.Ready })
		if cluster != own && up {
			if _, waiting := p.standsIn(cluster, own, false); waiting.Code == model.CodeTurn {
				return waiting
			}
		}
	}
	return model.Reason{}
}

// standsIn reports whether a peer can run own's queries. The gateway calls a cluster without workers healthy, so its
// coordinator is asked. A turn under way is not undone by one lost answer: there, only a no counts against the peer.
func (p *Planner) standsIn(peer, own *model.Cluster, underWay bool) (works bool, waiting model.Reason) {
	r := p.roster(peer, loosely, time.Time{})
	if p.misdirected(peer, loosely).Code == model.CodeWrongBackend {
		return false, model.Reason{}
	}
	if peer.Replicas(model.Worker) == 0 && r != nil && r.active == 0 {
		passed, waiting := p.runsAlone(peer)
		if hasWorkerSets(peer) {
			// Its probe is most likely waiting for a worker.
			waiting = model.Reason{}
		}
		//guard:workerless-peer=true
		works = passed || underWay && !waiting.None()
		return works, waiting
	}
	switch {
	case r == nil:
		return underWay && (peer.Replicas(model.Worker) > 0 || !hasWorkerSets(peer)), p.noRoster(peer, time.Time{})
	case r.serving == 0 && peer.Replicas(model.Worker) > 0:
		return false, model.Reason{}
	case underWay:
		return true, model.Reason{}
	}
	since := p.timers.Since(timer.TurnWanted.Of(own.String()))
	passed, waiting := p.Passes(peer, since)
	//guard:peer-passes-probe=true
	if passed || !waiting.None() {
		return passed, waiting
	}
	// Where both fail, nothing is lost, and the turn may bring what the probe needs.
	passed, waiting = p.Passes(own, since)
	return !passed && waiting.None(), waiting
}

// Passes reports whether every coordinator of a cluster has passed the probe at or after since.
func (p *Planner) Passes(cluster *model.Cluster, since time.Time) (passed bool, waiting model.Reason) {
	passed = true
	for _, c := range coordinators(cluster) {
		switch probe := p.askCoordinator(c, model.TopicProbe, reprobe, since).Probe; {
		case c.pod == nil || c.pod.IP == "":
			passed = false
		case probe.At.IsZero() || probe.At.Before(since):
			passed, waiting = false, model.Because(model.CodeTurn, "running the probe on coordinator %s", c.name)
		case probe.Err != "":
			passed = false
			p.askCoordinator(c, model.TopicProbe, retry, since)
		}
	}
	return passed, waiting
}

// runsAlone probes a cluster without workers, since its coordinator may be set to run queries itself.
func (p *Planner) runsAlone(cluster *model.Cluster) (passed bool, waiting model.Reason) {
	return p.Passes(cluster, p.timers.Since(timer.Workerless.Of(cluster.String())))
}

func hasWorkerSets(cluster *model.Cluster) bool { return cluster.Sets[0].Role == model.Worker }

// Useless reports a cluster that has long had no worker, or that alone fails the probe. It has nothing to lose by
// leaving, and its peers, which cannot rely on it, may be waiting for its fix.
func (p *Planner) Useless(cluster *model.Cluster) bool {
	if r := p.roster(cluster, loosely, time.Time{}); r == nil || r.active > 0 {
		return r != nil && p.failsAlone(cluster)
	}
	if cluster.Replicas(model.Worker) == 0 {
		if passed, _ := p.runsAlone(cluster); passed {
			return false
		}
	}
	return p.persists(cluster, timer.NoWorker, cluster.String())
}

// failsAlone leaves out a probe that fails everywhere, which may itself be what is wrong.
func (p *Planner) failsAlone(cluster *model.Cluster) bool {
	since := p.timers.Since(timer.TurnWanted.Of(cluster.String()))
	if passed, waiting := p.Passes(cluster, since); passed || !waiting.None() {
		return false
	}
	return slices.ContainsFunc(p.snap.Clusters, func(peer *model.Cluster) bool {
		r := p.roster(peer, loosely, time.Time{})
		if peer == cluster || r == nil || r.active == 0 {
			return false
		}
		passed, _ := p.Passes(peer, since)
		return passed
	})
}

// forRepair counts the unready pods of a cluster that Trino shows at work as up. One sidecar can make every cluster
// unready at once, and each would wait for another.
func (p *Planner) forRepair(fleet *safety.Fleet, cause model.Cause) *safety.Fleet {
	if cause != model.CauseRepair {
		return fleet
	}
	return fleet.Suppose(func(set *model.Set, down safety.Down) bool {
		if pod := set.At(down.Ordinal); down.Held || pod == nil || pod.Ready || pod.Terminating || !p.snap.Contacts(set.Cluster) {
			return false
		}
		r := p.roster(set.Cluster, loosely, time.Time{})
		return r != nil && r.serving > 0
	})
}
