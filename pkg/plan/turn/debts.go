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
	for _, debt := range p.snap.Readings.OffBackends {
		if !debt.Unanswered.IsZero() && p.timers.Reached(debt.Unanswered.Add(vigil)) {
			debt.Unanswered = time.Time{}
		}
		switch {
		case debt.In(ledger):
			debt.Off = false // Debts takes that from the turn.
		case debt.Off || !debt.Unanswered.IsZero():
			debt.Off = !p.settle(ledger, debt) && debt.Off
		}
		if debt.Off || !debt.Unanswered.IsZero() {
			p.debts = append(p.debts, debt)
		}
		if debt.Off {
			p.unsettled = model.Because(model.CodeLedgerLost, "the ledger has lost the turn of cluster %s; asking the gateway whether backend %q is still off", debt.Cluster.Name, debt.Backend).
				With("%s", p.snap.Readings.Gateway.Problem())
			if p.snap.Readings.Gateway.Err != "" {
				p.warn(nil, p.unsettled)
			}
		}
	}
	return p.unsettled
}

// settle reports whether the backend is now known to be on, or is in a turn's care.
func (p *Planner) settle(ledger *model.Ledger, debt model.OffBackend) bool {
	if p.hasGateway() {
		every := loosely
		if debt.Off || p.inDoubt(debt) {
			every = closely
		}
		if since := p.timers.Since(timer.Owed.Of(debt.Backend)); !after(p, p.askGateway(every, since), since) {
			return false
		}
		//guard:reclaim-backend=true
		if backend, listed := p.backends[debt.Backend]; !listed || backend.Active {
			return true
		}
	} else if !debt.Off {
		return true
	}
	p.takeOver(ledger, debt)
	return true
}

func (p *Planner) takeOver(ledger *model.Ledger, debt model.OffBackend) {
	cluster := p.snap.Cluster(debt.Cluster)
	if ledger.Turn(debt.Cluster) == nil {
		ledger.Turns = append(ledger.Turns, model.Turn{Cluster: debt.Cluster, Cause: model.CauseRepair, Step: model.StepRouted})
	}
	turn := ledger.Turn(debt.Cluster)
	turn.Backends, turn.Ours = with(turn.Backends, debt.Backend), with(turn.Ours, debt.Backend)
	if !debt.Off {
		p.warn(cluster, model.Because(model.CodeLateSwitch, "backend %q was deactivated after the daemon had given up on that call, and is put back", debt.Backend))
		if turn.Step == model.StepRouted {
			p.move(turn, model.StepRejoin)
		}
		return
	}
	p.warn(cluster, model.Because(model.CodeLedgerLost, "the ledger has lost the turn of cluster %s, which had switched off backend %q; the turn is taken up again", debt.Cluster.Name, debt.Backend))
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

func (p *Planner) inDoubt(debt model.OffBackend) bool {
	return !debt.Unanswered.IsZero() && !p.timers.Reached(debt.Unanswered.Add(doubt))
}

// indebted says why a cluster may not count on the backends of the others yet.
func (p *Planner) indebted(cluster *model.Cluster) model.Reason {
	for _, debt := range p.debts {
		//guard:switch-in-doubt
		if debt.Cluster != cluster.Key && p.inDoubt(debt) {
			return model.Because(model.CodeSwitchInDoubt, "cluster %s stays in the gateway for now: a call to deactivate backend %q got no answer, and may still be carried out", cluster.Name, debt.Backend)
		}
	}
	return p.unsettled
}

// Debts returns what is owed once the plan has been carried out. A parked turn is a person's to end, and owes nothing.
func (p *Planner) Debts(ledger *model.Ledger) []model.OffBackend {
	debts := slices.DeleteFunc(p.debts, func(debt model.OffBackend) bool { turn := ledger.Turn(debt.Cluster); return turn != nil && turn.Parked })
	for _, turn := range ledger.Turns {
		if turn.Parked || turn.Step == model.StepRouted {
			continue
		}
		for _, name := range turn.Ours {
			if i := slices.IndexFunc(debts, func(debt model.OffBackend) bool { return debt.Backend == name }); i >= 0 {
				debts[i].Off = true
			} else {
				debts = append(debts, model.OffBackend{Cluster: turn.Cluster, Backend: name, Off: true})
			}
		}
	}
	return debts
}
