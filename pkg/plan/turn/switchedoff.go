package turn

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

// A deactivation that got no answer may still be carried out.
const (
	// doubt is how long no other cluster leaves on the strength of that backend. Proxies and databases give up sooner.
	doubt = time.Minute
	// vigil is how long it is put back if it is found inactive, without asking who did that.
	vigil = 15 * time.Minute
)

// Reclaim hands each backend that we have switched off, and that no turn would put back, to a turn.
// It says why it cannot tell yet whether there is one.
func (p *Planner) Reclaim(ledger *model.Ledger) model.Reason {
	for _, off := range p.snap.Readings.OffBackends {
		if !off.Unanswered.IsZero() && p.timers.Reached(off.Unanswered.Add(vigil)) {
			off.Unanswered = time.Time{}
		}
		switch {
		case off.In(ledger):
			off.Off = false // SwitchedOff takes that from the turn.
		case off.Off || !off.Unanswered.IsZero():
			off.Off = !p.settle(ledger, off) && off.Off
		}
		if !off.Off {
			off.Rank = ""
		}
		if off.Off || !off.Unanswered.IsZero() {
			p.off = append(p.off, off)
		}
		if off.Off {
			p.unsettled = model.Because(model.CodeLedgerLost, "the ledger has lost the turn of cluster %s; asking the gateway whether backend %q is still off", off.Cluster.Name, off.Backend).
				With("%s", p.snap.Readings.Gateway.Problem())
			if p.snap.Readings.Gateway.Err != "" {
				p.warn(nil, p.unsettled)
			}
		}
	}
	return p.unsettled
}

// settle reports whether the backend is now known to be on, or is in a turn's care.
func (p *Planner) settle(ledger *model.Ledger, off model.OffBackend) bool {
	if p.hasGateway() {
		every := loosely
		if off.Off || p.inDoubt(off) {
			every = closely
		}
		if since := p.timers.Since(timer.Unclaimed.Of(off.Backend)); !after(p, p.askGateway(every, since), since) {
			return false
		}
		//guard:reclaim-backend=true
		if backend, listed := p.backends[off.Backend]; !listed || backend.Active {
			return true
		}
	} else if !off.Off {
		return true
	}
	p.takeOver(ledger, off)
	return true
}

func (p *Planner) takeOver(ledger *model.Ledger, off model.OffBackend) {
	cluster := p.snap.Cluster(off.Cluster)
	if ledger.Turn(off.Cluster) == nil {
		ledger.Turns = append(ledger.Turns, model.Turn{Cluster: off.Cluster, Cause: model.CauseRepair, Step: model.StepRouted})
	}
	turn := ledger.Turn(off.Cluster)
	turn.Backends, turn.Ours = with(turn.Backends, off.Backend), with(turn.Ours, off.Backend)
	if !off.Off {
		p.warn(cluster, model.Because(model.CodeLateSwitch, "backend %q was deactivated after the daemon had given up on that call, and is put back", off.Backend))
		if turn.Step == model.StepRouted {
			p.move(turn, model.StepRejoin)
		}
		return
	}
	p.warn(cluster, model.Because(model.CodeLedgerLost, "the ledger has lost the turn of cluster %s, which had switched off backend %q; the turn is taken up again", off.Cluster.Name, off.Backend))
	// Nobody knows how far it had got, so it must pass its check.
	turn.Restarted, turn.Exposed = true, cluster != nil && len(turn.Backends) < len(cluster.Backends)
	p.move(turn, model.StepVerify)
}

func with(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(slices.Clone(names), name)
}

func (p *Planner) inDoubt(off model.OffBackend) bool {
	return !off.Unanswered.IsZero() && !p.timers.Reached(off.Unanswered.Add(doubt))
}

// unsureOfSwitches says why a cluster may not count on the backends of the others yet.
func (p *Planner) unsureOfSwitches(cluster *model.Cluster) model.Reason {
	for _, off := range p.off {
		//guard:switch-in-doubt
		if off.Cluster != cluster.Key && p.inDoubt(off) {
			return model.Because(model.CodeSwitchInDoubt, "cluster %s stays in the gateway for now: a call to deactivate backend %q got no answer, and may still be carried out", cluster.Name, off.Backend)
		}
	}
	return p.unsettled
}

// SwitchedOff returns what must be seen back once the plan has been carried out, and the refused clusters that are in
// the gateway. A parked turn is a person's to end.
func (p *Planner) SwitchedOff(ledger *model.Ledger) []model.OffBackend {
	all := slices.DeleteFunc(p.off, func(off model.OffBackend) bool { turn := ledger.Turn(off.Cluster); return turn != nil && turn.Parked })
	for _, cluster := range p.refusedIn {
		for _, name := range cluster.Backends {
			entry(&all, cluster.Key, name).Rank = model.RankRefused
		}
	}
	for _, turn := range ledger.Turns {
		if turn.Parked || turn.Step == model.StepRouted && !turn.Refused {
			continue
		}
		for _, name := range turn.Ours {
			off := entry(&all, turn.Cluster, name)
			off.Off, off.Rank = turn.Step != model.StepRouted, turn.Rank()
		}
	}
	return all
}

// entry finds a backend in the list, or adds it.
func entry(all *[]model.OffBackend, cluster model.Key, backend string) *model.OffBackend {
	i := slices.IndexFunc(*all, func(off model.OffBackend) bool { return off.Backend == backend })
	if i < 0 {
		i, *all = len(*all), append(*all, model.OffBackend{Cluster: cluster, Backend: backend})
	}
	return &(*all)[i]
}
