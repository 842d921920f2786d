package simulation

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// standIn is a standby's backend in the gateway.
type standIn struct {
	name, id string
	cluster  *cluster
	active   bool
	switched moment
	queries  []query
}

func (w *world) standInNamed(name string) *standIn {
	return first(w.standIns, func(b *standIn) bool { return b.name == name })
}

// hasStandIn reports a cluster with such a backend of which something holds.
func (w *world) hasStandIn(c *cluster, holds func(*standIn) bool) bool {
	return slices.ContainsFunc(w.standIns, func(b *standIn) bool { return b.cluster == c && holds(b) })
}

// serves reports one that gets queries and runs them.
func (w *world) serves(b *standIn) bool {
	head := w.spareHead(b.id)
	if head == nil || !b.active {
		return false
	}
	_, works := w.workers(head)
	return works
}

// switchStandIn adds, deactivates or removes one. The gateway ignores what it has done already.
func (w *world) switchStandIn(t *task, change model.Switch, own, id string) {
	b := w.standInNamed(change.Backend)
	switch {
	case b == nil && change.Add != nil:
		b = &standIn{name: change.Backend, id: id, cluster: first(w.clusters, func(c *cluster) bool { return c.name == own }), active: true}
		w.standIns = append(w.standIns, b)
		w.judge.addsStandIn(t, b, change.Add.ProxyTo)
	case b == nil || change.Add != nil || !b.active && !change.Remove:
		return
	default:
		if w.judge.endsStandIn(t, b, change.Remove); b.active && w.Fleet.Tail > 0 {
			b.queries = append(b.queries, query{began: w.moment(), ends: w.now + w.Fleet.Tail.duration()})
			w.after(w.Fleet.Tail.duration(), w.wakeAll)
		}
		if b.active = false; change.Remove {
			w.standIns = where(w.standIns, func(other *standIn) bool { return other != b })
		}
	}
	w.logf("%s %s backend %s", t, either(b.active, "adds", either(change.Remove, "removes", "deactivates")), b.name)
	b.switched = w.moment()
	w.after(healthCheck, w.wakeAll)
	w.wakeAll()
}
