package turn

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/holdstate"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

const (
	// reprobe is the time between two probes of a cluster that another relies on.
	reprobe = time.Minute
	// prompt is how long an answer is waited for while users may have no cluster.
	prompt = 5 * time.Second
)

// belief is how far the readings bear something out. A cluster leaves only on a high one, and goes back only on the
// lowest, so an answer that is late or lost moves nothing either way.
type belief uint8

const (
	ruledOut belief = iota
	possible
	// noWorse is for a peer that fails the probe, as does the cluster that it stands in for.
	noWorse
	certain
)

// promptly gives up on an answer that was wanted at since.
func (p *Planner) promptly(b belief, since time.Time) belief {
	if b == possible && p.timers.Reached(since.Add(prompt)) {
		return ruledOut
	}
	return b
}

// routed returns the fleet with only those clusters available that get queries and, by at least this belief, run them.
func (p *Planner) routed(fleet *safety.Fleet, own *model.Cluster, least belief) *safety.Fleet {
	fork := fleet.Suppose(func(set *model.Set, _ safety.Down) bool { return set.Cluster == own })
	// Whoever finishes a lost delete leaves the other lost ones aside, but cannot rely on their pods.
	held := fork.Suppose(func(*model.Set, safety.Down) bool { return false })
	for _, hold := range p.snap.Ledger.Holds {
		if set, ordinal := p.snap.Slot(hold.Pod); set != nil && holdstate.Of(&hold, set.At(ordinal)) == holdstate.Unsent {
			held.Take(set, ordinal)
		}
	}
	for _, cluster := range p.snap.Clusters {
		works := cluster == own || held.Available(cluster)
		if works && cluster != own && p.snap.Contacts(cluster) {
			b, _ := p.standsIn(cluster, own)
			works = b >= least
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
			if _, waiting := p.standsIn(cluster, own); waiting.Code == model.CodeTurn {
				return waiting
			}
		}
	}
	return model.Reason{}
}

// standsIn says whether a peer can run own's queries. The gateway calls a cluster without workers healthy, so its
// coordinator is asked.
func (p *Planner) standsIn(peer, own *model.Cluster) (_ belief, waiting model.Reason) {
	r := p.roster(peer, loosely, time.Time{})
	switch workerless := timer.Workerless.Of(peer.String()); {
	case p.misdirected(peer, loosely).Code == model.CodeWrongBackend:
		return ruledOut, model.Reason{}
	// The own cluster may have the last copy of what the peer has lost.
	//guard:last-copy-stays
	case p.lacksCatalogs(peer) && !p.lacksCatalogs(own):
		return ruledOut, model.Reason{}
	case peer.Replicas(model.Worker) > 0:
	case r != nil && r.active == 0, r == nil && (hasWorkerSets(peer) || p.timers.Running(workerless)):
		// Its coordinator may be set to run queries itself. If not, the probe waits for a worker.
		since := p.timers.Since(workerless)
		b, waiting := p.probed(peer, since)
		if hasWorkerSets(peer) {
			b, waiting = p.promptly(b, since), model.Reason{}
		}
		//guard:workerless-peer
		if b != certain {
			return b, waiting
		}
		return certain, model.Reason{}
	}
	since := p.timers.Since(timer.TurnWanted.Of(own.String()))
	if r == nil {
		return possible, p.noRoster(peer, time.Time{})
	}
	if r.serving == 0 && peer.Replicas(model.Worker) > 0 {
		return ruledOut, model.Reason{}
	}
	b, waiting := p.probed(peer, since)
	//guard:peer-passes-probe=true
	if b != ruledOut {
		return b, waiting
	}
	// One failure may be a lost answer.
	again, _ := p.probed(peer, p.timers.Since(timer.PeerFailing.Of(peer.String())).Add(retry))
	switch b, waiting = p.probed(own, since); b {
	case ruledOut:
		// Nothing is lost, and the turn may bring what the probe needs.
		return noWorse, model.Reason{}
	case possible:
		return possible, waiting
	}
	return again, model.Reason{}
}

func (p *Planner) lacksCatalogs(cluster *model.Cluster) bool {
	state := p.snap.Ledger.Cluster(cluster.Key)
	return state != nil && len(state.Comeback.Lost) > 0
}

// probed is Passes as a belief.
func (p *Planner) probed(cluster *model.Cluster, since time.Time) (belief, model.Reason) {
	if !p.timers.Reached(since) {
		return possible, model.Reason{}
	}
	switch passed, waiting := p.Passes(cluster, since); {
	case passed:
		return certain, model.Reason{}
	case !waiting.None():
		return possible, waiting
	}
	return ruledOut, model.Reason{}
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

func hasWorkerSets(cluster *model.Cluster) bool { return cluster.Sets[0].Role == model.Worker }

// Useless reports a cluster that has long had no worker, or that alone fails the probe. It has nothing to lose by
// leaving, and its peers, which cannot rely on it, may be waiting for its fix.
func (p *Planner) Useless(cluster *model.Cluster) bool { return p.useless(cluster) == certain }

func (p *Planner) useless(cluster *model.Cluster) belief {
	switch r := p.roster(cluster, loosely, time.Time{}); {
	case r == nil && p.noRoster(cluster, time.Time{}).Code == model.CodeTurn:
		return possible
	case r == nil:
		return ruledOut
	case r.active > 0:
		return p.failsAlone(cluster)
	}
	if cluster.Replicas(model.Worker) == 0 {
		if passed, _ := p.Passes(cluster, p.timers.Since(timer.Workerless.Of(cluster.String()))); passed {
			return ruledOut
		}
	}
	if p.persists(cluster, timer.NoWorker, cluster.String()) {
		return certain
	}
	return possible
}

// failsAlone leaves out a probe that fails everywhere, which may itself be what is wrong.
func (p *Planner) failsAlone(cluster *model.Cluster) (alone belief) {
	since := p.timers.Since(timer.TurnWanted.Of(cluster.String()))
	own, _ := p.probed(cluster, since)
	if last, _ := p.probed(cluster, time.Time{}); last == certain {
		return ruledOut
	} else if own == possible {
		return p.promptly(own, since)
	}
	// It has been compared with its peers already, which may be down by now.
	if r := p.snap.Ledger.Refusal(cluster.Key); r != nil && r.Check == model.CheckProbe && !r.Doubted && own == ruledOut {
		return certain
	}
	for _, peer := range p.snap.Clusters {
		if r := p.roster(peer, loosely, time.Time{}); peer != cluster && alone != certain && r != nil && r.active > 0 {
			b, _ := p.probed(peer, since)
			alone = max(alone, b)
		}
	}
	return alone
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
