package release

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Obey carries out a person's ruling, once. It reports that a canary is to pass now.
func (c Course) Obey(ruling model.Ruling) (passes bool) {
	// A ruling on another release stays on its sets, and must not wake when that release comes back.
	if !ruling.At.After(c.Ruled) {
		return false
	}
	if c.Ruled = ruling.At; ruling.Release != c.Latest().ID {
		return false
	}
	switch ruling.Order {
	case model.OrderAbort, model.OrderUndo:
		c.abort(ruling.Order)
	case model.OrderAccept:
		c.accept()
	case model.OrderPass:
		return c.Attempt.State == model.StateCanary
	}
	return false
}

func (c Course) abort(order model.Order) {
	a := &c.Attempt
	if a.State == model.StateGood {
		//guard:abort-needs-a-release
		if len(c.Before.Sets) == 0 || order == model.OrderAbort && !Spreading(c.Ledger, c.ClusterState) {
			return
		}
		*a = model.Attempt{Wanted: c.Good, Arrived: c.Since, Purpose: model.PurposeChange, State: model.StateChecking, Begun: c.Since}
		c.Pins, c.Good, c.Before, c.Basis = c.Good.Sets, c.Before, model.Release{}, model.BasisFound
		c.Comeback.Catalogs = nil // They are those of the release that is good no longer.
	}
	if len(a.Wanted.Changes) == 0 {
		return
	}
	if c.Accepted = ""; c.Refused() == nil || a.Forward() && a.State != model.StateRefused {
		a.Purpose, a.Back = model.PurposeChange, nil
		c.refuse(model.CheckAbort, "somebody ran `trino-rollout "+string(order)+"`")
	}
	// A check that passes again no longer lifts it.
	refusal := c.Refused()
	refusal.Check, refusal.Doubted, refusal.Undo = model.CheckAbort, false, refusal.Undo || order == model.OrderUndo
	if a.Forward() {
		a.Failed = model.CheckAbort
	}
}

// Spreading reports a good release that other clusters had waiting when it proved so, and have not finished.
func Spreading(ledger *model.Ledger, state *model.ClusterState) bool {
	for i := range ledger.Clusters {
		other := &ledger.Clusters[i].Attempt
		if other.Open() && !other.Arrived.After(state.Since) && Shared(state.Good.Changes, other.Wanted.Changes) != "" {
			return true
		}
	}
	return false
}

func (c Course) accept() {
	a := &c.Attempt
	if len(c.Comeback.Lost) > 0 {
		c.Comeback.Catalogs, c.Comeback.Lost = Without(c.Comeback.Catalogs, c.Comeback.Lost), nil
		return
	}
	// Where only an earlier release was refused, this one is still to be checked.
	if c.Refused() != nil || c.Ledger.Refusal(c.Cluster) == nil && a.UnderWay() {
		c.Accepted = a.Wanted.ID
	}
	c.Ledger.Refusals = slices.DeleteFunc(slices.Clone(c.Ledger.Refusals), func(r model.Refusal) bool {
		return r.By == c.Cluster || Orphan(c.Ledger, &r) && !c.Holds(&r, false).None()
	})
	switch c.Record(model.CheckAbort, "", ""); {
	case a.State == model.StateRefused && a.Back == nil && !a.Begun.IsZero():
		c.Accepted = a.Wanted.ID
		c.enter(model.StateRolling)
	case c.Waived() && (a.State == model.StateRefused || a.Back != nil):
		c.resume()
	}
}

// Orphan reports a refusal that cannot be lifted where it was made. It is lifted through the clusters that it holds.
func Orphan(ledger *model.Ledger, r *model.Refusal) bool {
	return ledger.Cluster(r.By) == nil && !r.Echoes
}
