package safety

import (
	"fmt"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Standing is where a pod's cluster stands with the gateway.
type Standing int

const (
	// Serving is the usual case, and the whole rule applies.
	Serving Standing = iota
	// Leaving asks ahead of a turn: the rest of the group must do without the whole cluster.
	Leaving
	// Drained is out of the gateway and idle. The rest of the group was considered when it left.
	Drained
	// TurnedAway is a worker that gets no work for its version. Its cluster loses nothing with it, but sets still go one at a time.
	TurnedAway
)

// Request asks to disrupt the pod in one slot.
type Request struct {
	Set      *model.Set
	Ordinal  int
	Eviction bool
	Standing Standing
	// Together lets a cluster leave while others that are out of the gateway have pods down.
	Together bool
}

// Ask applies the rule. Every no names its clause and what is in the way.
func (f *Fleet) Ask(req Request) model.Reason {
	if !f.snap.Unknown.None() {
		return f.snap.Unknown
	}
	for _, clause := range []func(Request) model.Reason{
		f.withinMaxUnavailable, f.oneSetAtATime, f.enoughClusters, f.withinBudgets, f.recreatable,
	} {
		if no := clause(req); !no.None() {
			return no
		}
	}
	return model.Reason{}
}

// AskRepair decides on a broken pod, which is down already and so needs no new budget.
func (f *Fleet) AskRepair(req Request) model.Reason {
	if no := f.snap.Unknown.Or(f.recreatable(req)); !no.None() {
		return no
	}
	limit, _ := f.limit(req)
	var held []Down
	for _, down := range f.Down(req.Set) {
		if down.Ordinal == req.Ordinal && down.Held {
			return model.Reason{}
		}
		// Under OrderedReady a higher slot cannot come back before this one, so waiting for it would never end.
		if down.Held && (!req.Set.OrderedReady || down.Ordinal < req.Ordinal) {
			held = append(held, down)
		}
	}
	//guard:repair-limit=true
	if len(held) < limit {
		return model.Reason{}
	}
	return f.waitFor(req.Set, held[len(held)-1], model.CodeMaxUnavailable, fmt.Sprintf("the broken pods of %s are replaced %d at a time", req.Set.Name, limit))
}

// limit returns the set's maxUnavailable, and whether that of a drained cluster has taken its place.
func (f *Fleet) limit(req Request) (limit int, drained bool) {
	trino := f.snap.RulesOf(req.Set.Cluster.Key).Trino
	if req.Standing == Serving || req.Set.Role != model.Worker || trino == nil || trino.DrainedMaxUnavailable == nil {
		return req.Set.MaxUnavailable, false
	}
	return max(1, trino.DrainedMaxUnavailable.Floor(req.Set.Replicas)), true
}

func (f *Fleet) withinMaxUnavailable(req Request) model.Reason {
	after := f.unexcused(req.Set)
	if slot, down := f.Slot(req.Set, req.Ordinal); !down || slot.Excused {
		after++
	}
	limit, _ := f.limit(req)
	//guard:max-unavailable=true
	if after <= limit {
		return model.Reason{}
	}
	return f.Blocker(req.Set, model.CodeMaxUnavailable, fmt.Sprintf("only %d of the pods of %s may be down at a time", limit, req.Set.Name))
}

func (f *Fleet) oneSetAtATime(req Request) model.Reason {
	//guard:one-set-at-a-time=true
	if req.Standing == Drained || req.Eviction && req.Set.Role == model.Worker && f.snap.RulesOf(req.Set.Cluster.Key).Evictions.WorkersBySet {
		return model.Reason{}
	}
	for _, set := range f.snap.Sets {
		if set != req.Set && set.Recreating {
			return model.Because(model.CodeResizing, "waiting for %s to be re-created with larger volumes", set.Name)
		}
		if req.Together && req.Standing == Leaving && f.drained(set.Cluster) {
			continue
		}
		if set != req.Set && f.unexcused(set) > 0 && f.ledger.Stall(set.Cluster.Key) == nil {
			return f.Blocker(set, model.CodeOtherSetDown, "only one set may be down at a time")
		}
	}
	return model.Reason{}
}

func (f *Fleet) enoughClusters(req Request) model.Reason {
	own := req.Set.Cluster
	// A cluster that serves nobody has nothing to lose, and must be able to get its fix.
	//guard:unavailable-for-sure=true
	nobody := f.servesNobody(own)
	if req.Standing == Drained || req.Standing == TurnedAway || nobody && !f.Available(own) {
		return model.Reason{}
	}
	_, down := f.Slot(req.Set, req.Ordinal)
	lost := req.Standing == Leaving || !f.Available(own) || !down && f.Up(own, req.Set.Role) == 1
	return f.Spare(own, lost)
}

// Spare says why too few clusters would be available, with own counted among them unless it is lost.
func (f *Fleet) Spare(own *model.Cluster, lost bool) model.Reason {
	var clusters, available int
	var missing *model.Cluster
	for _, cluster := range f.snap.Clusters {
		if !inUse(cluster) {
			continue
		}
		clusters++
		switch {
		case cluster == own && lost:
		case cluster == own || f.Available(cluster):
			available++
		case missing == nil:
			missing = cluster
		}
	}
	need := min(f.snap.Rules.MinAvailableClusters, clusters-1)
	//guard:min-available-clusters=true
	if available >= need {
		return model.Reason{}
	}
	why := fmt.Sprintf("cluster %s is not available, and minAvailableClusters keeps %d in service", missing.Name, need)
	for _, set := range missing.Sets {
		if downs := f.Down(set); len(downs) > 0 && f.lacks(missing, set.Role) {
			return f.waitFor(set, downs[0], model.CodeMinAvailable, why)
		}
	}
	return model.Because(model.CodeMinAvailable, "%s", why).With("it gets no queries")
}

func (f *Fleet) withinBudgets(req Request) model.Reason {
	if f.snap.Rules.IgnoreBudgets {
		return model.Reason{}
	}
	_, drained := f.limit(req)
	for _, budget := range req.Set.Budgets {
		selects := slices.ContainsFunc(budget.Members, func(m model.Member) bool { return m.Set == req.Set && m.Selects(req.Ordinal) })
		if !selects || drained && budget.WorkersOf == req.Set.Cluster {
			continue
		}
		if no := f.withinBudget(req, budget); !no.None() {
			return no
		}
	}
	return model.Reason{}
}

func (f *Fleet) withinBudget(req Request, budget *model.Coverage) model.Reason {
	// Percentages round up, as they do in Kubernetes.
	room := budget.Total
	switch {
	case budget.MaxUnavailable != nil:
		room = budget.MaxUnavailable.Ceil(budget.Total)
	case budget.MinAvailable != nil:
		room = budget.Total - budget.MinAvailable.Ceil(budget.Total)
	}
	unhealthy := 1 + budget.OthersDown
	var inSet *model.Set
	var blocker Down
	for _, member := range budget.Members {
		unhealthy += member.Set.Unseen
		for _, down := range f.Down(member.Set) {
			if member.Selects(down.Ordinal) && (member.Set != req.Set || down.Ordinal != req.Ordinal) {
				unhealthy++
				inSet, blocker = member.Set, down
			}
		}
	}
	switch {
	//guard:budgets=true
	case unhealthy <= room:
		return model.Reason{}
	case room > 0 && inSet != nil:
		return f.waitFor(inSet, blocker, model.CodeBudget, "PodDisruptionBudget "+budget.Name+" has no room")
	}
	return model.Because(model.CodeBudget, "PodDisruptionBudget %s has no room for pod %s", budget.Name, req.Set.PodName(req.Ordinal)).
		With("it allows %d of %d pods down", max(room, 0), budget.Total)
}

func (f *Fleet) recreatable(req Request) model.Reason {
	//guard:no-restart-while-absent
	if req.Set.Recreating {
		return model.Because(model.CodeResizing, "%s is being re-created with larger volumes, and could not replace a pod", req.Set.Name)
	}
	const why = "under OrderedReady no higher pod is re-created before it"
	//guard:ordered-ready
	if downs := f.Down(req.Set); req.Set.OrderedReady && len(downs) > 0 && downs[0].Ordinal < req.Ordinal {
		return f.waitFor(req.Set, downs[0], model.CodeOrderedReady, why)
	}
	if req.Set.OrderedReady && req.Set.Unseen > 0 && req.Ordinal > req.Set.Start {
		return waitForUnseen(req.Set, model.CodeOrderedReady, why)
	}
	return model.Reason{}
}
