package release

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// maxRefusals bounds what one cluster's bad fixes add to the ledger.
const maxRefusals = 8

// Refused returns the cluster's own refusal of its latest release, or nil.
func (c Course) Refused() *model.Refusal {
	for i, r := range c.Ledger.Refusals {
		if r.By == c.Cluster && !r.Mended && r.Release.ID == c.Attempt.Wanted.ID {
			return &c.Ledger.Refusals[i]
		}
	}
	return nil
}

func (c Course) refuse(check model.Check, why string) {
	a := &c.Attempt
	// A cluster that only went back to wait has nothing to go back to. What its owner wants is all that may mend it.
	if !a.Forward() && len(a.Wanted.Changes) > 0 && c.Refused() == nil {
		c.resume()
		a.GoodFails = true
		return
	}
	c.enter(model.StateRefused)
	a.Failed = check
	outcome := model.Failed
	if check == model.CheckAbort {
		outcome = "" // No check has failed.
	}
	c.Record(check, outcome, why)
	// The good release is never refused: it is all that there is to go back to.
	if !a.Forward() {
		c.Doubt(check)
		return
	}
	refusal := model.Refusal{By: c.Cluster, Release: a.Wanted, Since: c.Now, Check: check, Why: why, Undo: c.Undoes, Waiting: map[model.Key]string{}}
	refusal.Sync = model.Sync{Arrivals: only(c.Arrivals, a.Wanted.Changes), Arrived: a.Arrived.Unix(), Skew: seconds(c.Skew)}
	if closes := a.Arrived.Add(c.Skew); closes.Before(c.Now) {
		refusal.Sync.Closed = closes
	}
	refusal.Untried = check == model.CheckAbort && !c.Touched()
	for i := range c.Ledger.Clusters {
		other := &c.Ledger.Clusters[i].Attempt
		// Two clusters that have both refused would hold each other's fix.
		waits := other != a && len(other.Wanted.Changes) > 0 && other.State != model.StateUnchecked && c.Ledger.Refusal(c.Ledger.Clusters[i].Cluster) == nil
		// Pods that do not start may be their cluster's own trouble, which must not block the queue. What has begun
		// elsewhere has checks of its own.
		if waits && (check != model.CheckStart && len(c.Ledger.Clusters[i].Pins) == 0 || mayShare(other.Wanted, a.Wanted.Changes)) {
			refusal.Waiting[c.Ledger.Clusters[i].Cluster] = other.Wanted.ID
		}
	}
	// The first is the one that the others are most likely to have waiting.
	own := 0
	c.dropRefusals(func(r model.Refusal) bool { own++; return r.Release.ID == a.Wanted.ID || own >= maxRefusals })
	c.Ledger.Refusals = append(c.Ledger.Refusals, refusal)
}

// keepHolds has a cluster's next release held as its last was, while it keeps a value for a field that was refused elsewhere.
func (c Course) keepHolds(next model.Release) {
	if c.Ledger.Refusal(c.Cluster) != nil {
		return // No other refusal holds a fix for merely having waited.
	}
	last := c.Attempt.Wanted
	kept := among(next.Changes, last.Changes)
	for i, r := range c.Ledger.Refusals {
		switch held, waits := r.Waiting[c.Cluster]; {
		//guard:hold-outlasts-other-changes
		case waits && held == last.ID && Shared(kept, r.Release.Changes) != "":
			c.Ledger.Refusals[i].Waiting = model.With(r.Waiting, c.Cluster, next.ID)
		case waits && r.Mended:
			c.Ledger.Refusals[i].Waiting = model.Without(r.Waiting, c.Cluster)
		}
	}
}

// answer notes what the cluster's next release does about its own refusals.
func (c Course) answer(next model.Release) {
	for i := range c.Ledger.Refusals {
		switch r := &c.Ledger.Refusals[i]; {
		case r.By != c.Cluster:
		case r.Overwritten && r.Release.ID == next.ID:
			r.Release, r.Mended = next, false
		case !r.Mended && Shared(differing(c.Attempt.Wanted.Changes, next.Changes), r.Release.Changes) != "":
			Answered(r, c.Now)
		}
	}
	// A release that was reverted everywhere may be tried again.
	c.dropRefusals(func(r model.Refusal) bool {
		return r.Mended && r.Release.ID == next.ID && !slices.ContainsFunc(c.Ledger.Clusters, func(other model.ClusterState) bool {
			return other.Cluster != c.Cluster && !Course{ClusterState: &other, Ledger: c.Ledger}.Holds(&r, false).None()
		})
	})
}

// Doubt notes that the good release does not work on the cluster either. Its refusal may then be for the same trouble.
func (c Course) Doubt(failed model.Check) {
	if r := c.Refused(); r != nil && (r.Check == failed || r.Check == model.CheckStart || r.Check == model.CheckProbe) {
		r.Doubted = true
	}
}

// dropRefusals is for the cluster's own.
func (c Course) dropRefusals(picks func(model.Refusal) bool) {
	c.Ledger.Refusals = slices.DeleteFunc(slices.Clone(c.Ledger.Refusals), func(r model.Refusal) bool { return r.By == c.Cluster && picks(r) })
}

// mend leaves of the cluster's refusals what its new good release has dropped. The others must not be sent into what it fled from.
func (c Course) mend(good model.Release) {
	c.dropRefusals(func(r model.Refusal) bool { return r.Release.ID == good.ID })
	for i, r := range c.Ledger.Refusals {
		if r.By != c.Cluster {
			continue
		}
		c.Fixed = len(good.Changes) > 0
		r.Release.Changes = Without(r.Release.Changes, good.Changes)
		reverted := slices.DeleteFunc(slices.Clone(r.Release.Changes), func(change string) bool { return Shared([]string{change}, good.Changes) != "" })
		waiting := map[model.Key]string{}
		for key, release := range r.Waiting {
			other := c.Ledger.Cluster(key)
			still := func(change string) bool {
				return Shared([]string{change}, other.Attempt.Wanted.Changes) != "" && !movedOn(&r, other, Name(change))
			}
			//guard:revert-spreads-nothing
			if other != nil && other.Attempt.Wanted.ID == release && slices.ContainsFunc(reverted, still) {
				waiting[key] = release
			}
		}
		if !r.Mended || len(good.Changes) > 0 {
			r.Fix = good.Changes
		}
		r.Mended, r.Waiting, r.Release.Sets, r.Overwritten = true, waiting, nil, r.Overwritten && len(good.Changes) == 0
		c.Ledger.Refusals[i] = r
	}
}

// Holds says why a refusal keeps a cluster from the release that its owner wants. With isolated, only its images do.
func (c Course) Holds(r *model.Refusal, isolated bool) model.Reason {
	state, wanted := c.ClusterState, c.Attempt.Wanted
	if len(wanted.Changes) == 0 || r.By == state.Cluster && (!r.Mended || r.Release.ID != wanted.ID) || isolated && r.Mended {
		return model.Reason{}
	}
	held := func() model.Reason {
		lifts := r.By
		if Orphan(c.Ledger, r) {
			lifts = state.Cluster
		}
		if r.From != "" {
			return model.Because(model.CodeHeld, "cluster %s is held, since release %s of cluster %s in group %s was bad", state.Cluster.Name, r.Release.ID, r.By.Name, r.From).For(lifts)
		}
		return model.Because(model.CodeHeld, "cluster %s is held, since release %s of cluster %s was bad", state.Cluster.Name, r.Release.ID, r.By.Name).For(lifts)
	}
	//guard:same-change-is-held
	if same := c.SameValues(r); len(same) > 0 && (!isolated || IsImage(same[0])) {
		return held().With("it has the same change: %s", Name(same[0]))
	}
	//guard:waiting-change-is-held
	if r.Waiting[state.Cluster] == wanted.ID && !isolated && (!r.Mended || !c.leavesAll(r)) {
		return held().With("it had a change waiting then")
	}
	//guard:same-commit-is-held
	if name := c.sameCommit(r); name != "" && !isolated && r.By != state.Cluster {
		return held().With("it got a change to %s at about the same time", name)
	}
	return model.Reason{}
}

// SameValues lists the changes that are known to be a refused release's, the images first. Any other hold is a guess.
func (c Course) SameValues(r *model.Refusal) []string {
	a := &c.Attempt
	same := among(r.Release.Changes, a.Wanted.Changes)
	if r.Mended || slices.Equal(r.Release.Changes, a.Wanted.Changes) {
		return same
	}
	// A fix may have to keep a part of what its own cluster has had. What none has had, any that refused it may try.
	if a.Purpose == model.PurposeFix {
		same = Without(same, a.Had)
	}
	for _, own := range c.Ledger.Refusals {
		if r.Untried && own.By == c.Cluster {
			same = Without(same, own.Release.Changes)
		}
	}
	return same
}
