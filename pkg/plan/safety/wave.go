package safety

import "github.com/trino-rollout/trino-rollout/pkg/model"

// AtRest is the fleet once every restart and turn has ended. Only the excused slots are still down.
func AtRest(snap *model.Snapshot) *Fleet {
	return Assess(snap, &model.Ledger{Scales: snap.Ledger.Scales}).Suppose(func(_ *model.Set, down Down) bool { return !down.Excused })
}

// Wave counts how many of a set's pods the rule lets go together, up to most. It leaves the fleet as it was.
func (f *Fleet) Wave(set *model.Set, standing Standing, most int) (n int) {
	defer func(before []Down) { f.down[set.Index] = before }(f.down[set.Index])
	for ordinal := set.Start + set.Replicas - 1; ordinal >= set.Start && n < most; ordinal-- {
		if _, down := f.Slot(set, ordinal); down {
			continue
		}
		req := Request{Set: set, Ordinal: ordinal, Standing: standing}
		// Only a role's last pod can cost a cluster, and asking for each would be slow in a large group.
		if !f.withinMaxUnavailable(req).Or(f.withinBudgets(req)).None() || f.Up(set.Cluster, set.Role) == 1 && !f.enoughClusters(req).None() {
			break
		}
		f.Take(set, ordinal)
		n++
	}
	return n
}
