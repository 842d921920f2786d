package turn

import (
	"cmp"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// backedUp lists the clusters that the backup names, each with the backends that are ours to put back.
func (p *Planner) backedUp() []absent {
	var all []absent
	for _, off := range p.snap.Readings.OffBackends {
		cluster := p.snap.Cluster(off.Cluster)
		i := slices.IndexFunc(all, func(a absent) bool { return a.Cluster == cluster })
		if i < 0 {
			// An earlier release noted no rank, and may have been holding a bad release out.
			i, all = len(all), append(all, absent{Cluster: cluster, rank: cmp.Or(off.Rank, model.RankRefused)})
		}
		if _, listed := p.backends[off.Backend]; (off.Off || !off.Unanswered.IsZero()) && (listed || !p.snap.Readings.Gateway.Good()) {
			all[i].backends = append(all[i].backends, off.Backend)
		}
	}
	return slices.DeleteFunc(all, func(a absent) bool { return !p.snap.Contacts(a.Cluster) })
}

// WithoutLedger is all that is done while the ledger or a cache cannot be read: by the backup alone, it ends an outage,
// and takes a refused cluster out again once a peer works. It returns what is then switched off.
func (p *Planner) WithoutLedger(fleet *safety.Fleet) []model.OffBackend {
	all := slices.Clone(p.snap.Readings.OffBackends)
	if code := p.snap.Unknown.Code; !p.hasGateway() || code != model.CodeLedgerUnreadable && code != model.CodeUnreadable {
		return all
	}
	for _, a := range p.backedUp() {
		// Another replica's webhook may still take the ledger's word that the cluster is drained.
		//guard:cleared-stays-out
		if turn := p.snap.Ledger.Turn(a.Key); turn != nil && !p.timers.Reached(turn.Cleared.Add(model.ClearedLife+timer.Skew)) {
			continue
		}
		out := a
		out.backends = slices.DeleteFunc(slices.Clone(a.backends), func(name string) bool { return p.backends[name].Active })
		if no := p.recall(fleet, out); !no.None() && no.Code != model.CodeTurn {
			p.goesBack(a, no)
			p.flip(a.Cluster, out.backends, true)
			// Whoever ranked it must still know it once it is back.
			for _, name := range out.backends {
				entry(&all, a.Key, name).Rank = a.rank
			}
			continue
		}
		known := p.askGateway(closely, time.Time{}).Known(p.snap.Now)
		for _, name := range a.backends {
			if known && p.backends[name].Routed {
				entry(&all, a.Key, name).Off = false
			}
		}
		refused := slices.ContainsFunc(all, func(off model.OffBackend) bool { return off.Cluster == a.Key && off.Rank == model.RankRefused })
		// Two that left at once could each count on the other.
		if !refused || len(p.Switches) > 0 {
			continue
		}
		if turn, no := p.Withdraw(fleet, a.Cluster); no.None() {
			active := p.active(turn.Backends)
			p.flip(a.Cluster, active, false)
			for _, name := range active {
				off := entry(&all, a.Key, name)
				off.Off, off.Rank = true, model.RankRefused
			}
		}
	}
	return all
}
