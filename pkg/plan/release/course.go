package release

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Course changes one cluster's state, and the refusals that follow from it.
type Course struct {
	*model.ClusterState
	Ledger *model.Ledger
	Now    time.Time
	// Undoes is the setting that has a refused cluster go back.
	Undoes bool
	// Skew is syncSkew.
	Skew time.Duration
	// Sets is those of the cluster.
	Sets []*model.Set
}

func (c Course) enter(state model.State) {
	a := &c.Attempt
	a.State, a.Since, a.Until, a.Failed, a.FailedSet = state, c.Now, time.Time{}, "", ""
}

// Follow starts an attempt at what the owner has settled on. stalled is about the attempt that it replaces.
func (c Course) Follow(wanted model.Release, stalled bool) {
	old := c.Attempt
	c.answer(wanted)
	c.keepHolds(wanted)
	had := among(wanted.Changes, c.had())
	c.Attempt, c.CheckReport = model.Attempt{Wanted: wanted, Arrived: c.Now, Had: had}, model.CheckReport{}
	c.Arrive(old.Wanted.Changes, wanted.Changes)
	if !old.Begun.IsZero() || c.Ledger.Refusal(c.Cluster) != nil {
		// Its queries no longer show how it fared on a good release.
		c.Attempt.Baseline = model.Baseline{Sample: old.Baseline.Sample, Queries: old.Baseline.Queries, Users: old.Baseline.Users}
	}
	if len(wanted.Changes) == 0 {
		c.Attempt.Purpose, c.Pins = model.PurposeUndo, nil
		c.enter(model.StateRolling)
		return
	}
	if c.resume(); stalled || old.Purpose == model.PurposeFix {
		c.Attempt.Purpose = model.PurposeFix
	}
}

// had lists the changes that the attempt has brought to a set. One that began with no pin moved has reached them all.
func (c Course) had() []string {
	if a := &c.Attempt; a.Forward() && !a.Begun.IsZero() && len(a.Had) == 0 {
		return a.Wanted.Changes
	}
	return c.Attempt.Had
}

// HadWith lists the wanted changes that the cluster has had once these sets have theirs.
func (c Course) HadWith(sets []*model.Set) []string {
	return among(c.Attempt.Wanted.Changes, slices.Concat(c.Attempt.Had, c.changes(sets)))
}

// Rename gives the wanted release the ID that it has now that a set has joined or gone.
func (c Course) Rename(id string) {
	old := c.Attempt.Wanted.ID
	for i, r := range c.Ledger.Refusals {
		if r.By == c.Cluster && r.Release.ID == old {
			c.Ledger.Refusals[i].Release.ID = id
		} else if r.Waiting[c.Cluster] == old {
			c.Ledger.Refusals[i].Waiting = model.With(r.Waiting, c.Cluster, id)
		}
	}
	if c.Attempt.Wanted.ID = id; c.Accepted == old {
		c.Accepted = id
	}
}

// resume aims at what the owner wants again. That stays refused if it has been.
func (c Course) resume() {
	a := &c.Attempt
	a.Purpose, a.Back, a.Begun, a.Baseline.Passed = model.PurposeChange, nil, time.Time{}, false
	if c.enter(model.StateWaiting); c.Ledger.Refusal(c.Cluster) != nil {
		a.Purpose = model.PurposeFix
	}
	//guard:known-bad-release
	if refusal := c.Refused(); refusal != nil && !refusal.Doubted {
		a.State, a.Failed = model.StateRefused, refusal.Check
	}
}

// Go lets a waiting release set out. From then on the gates that pace releases no longer stop it.
func (c Course) Go() {
	if c.Attempt.State == model.StateWaiting {
		c.enter(model.StateRolling)
	}
}

// Begin has a set's new pods get the attempt's target.
func (c Course) Begin(set string, target model.Version, inTurn bool) {
	a := &c.Attempt
	if a.State == model.StateGood {
		return
	}
	switch pin, _ := c.Pin(set); {
	case pin == target:
	case a.Forward():
		c.Pins = model.With(c.Pins, set, target)
		a.Had = c.HadWith(slices.DeleteFunc(slices.Clone(c.Sets), func(other *model.Set) bool { return other.Name != set }))
	default:
		c.Pins = model.Without(c.Pins, set)
	}
	first := a.Begun.IsZero()
	if first {
		a.Begun = c.Now
	}
	switch {
	//guard:first-wave
	case first && a.Forward() && a.Baseline.Passed && !inTurn:
		c.enter(model.StateFirstWave)
	case a.State == model.StateWaiting || inTurn && a.State != model.StateRolling:
		c.enter(model.StateRolling)
	}
}

// Move makes the step that Next has returned.
func (c Course) Move(to model.State, checks Checks, found Result) {
	if c.Attempt.Forward() {
		c.record(to, found)
	}
	switch a := &c.Attempt; {
	case to == model.StateRefused:
		if c.refuse(found.Check, found.Why); a.State == model.StateRefused {
			a.FailedSet = found.Set
		}
	case to == model.StateGood:
		c.end(checks)
	case a.State == model.StateGood:
		c.Follow(model.Release{ID: c.Good.ID, Sets: c.Good.Sets}, false)
	case a.State == model.StateRefused:
		// What the check lacked was outside the cluster.
		if c.Record(a.Failed, "", ""); a.Forward() {
			c.dropRefusals(func(r model.Refusal) bool { return r.Release.ID == a.Wanted.ID })
		}
		c.enter(to)
	default:
		if c.enter(to); to == model.StateChecking && a.Begun.IsZero() {
			a.Begun = c.Now // It has reached every pod by somebody else's doing.
		}
	}
}

// record keeps how the checks went that have led to a step.
func (c Course) record(to model.State, found Result) {
	if to == model.StateChecking || found.Report.Checks != nil {
		c.Record(model.CheckStart, model.Passed, "")
	}
	for check, outcome := range found.Report.Checks {
		c.Record(check, outcome, found.Report.Notes[check])
	}
}

// end is for an attempt that has passed all that it had to.
func (c Course) end(checks Checks) {
	a, refusal := c.Attempt, c.Refused()
	c.Pins = nil
	switch {
	case a.Forward():
		// A set without pods shows nothing of what it has.
		running := slices.DeleteFunc(slices.Clone(c.Sets), func(set *model.Set) bool { return set.Replicas == 0 })
		shown := c.changes(running)
		// An image is proved even where nothing is left to show that it was new.
		for _, set := range running {
			for _, image := range set.Template.Images {
				shown = append(shown, Image(image))
			}
		}
		c.Before, c.Good, c.Tried, c.Since, c.Basis = c.Good, a.Wanted, a.Begun, c.Now, model.BasisStarted
		if c.Accepted == a.Wanted.ID {
			c.Basis = model.BasisPromoted
		} else if checks.Probe {
			c.Basis = model.BasisChecked
		}
		c.Before, c.Attempt, c.Fixed = model.Release{ID: c.Before.ID, Sets: c.Before.Sets}, model.Attempt{}, false
		c.mend(model.Release{ID: a.Wanted.ID, Changes: shown})
	case len(a.Wanted.Changes) == 0:
		c.Good.ID, c.Attempt = a.Wanted.ID, model.Attempt{}
		c.mend(a.Wanted)
	case refusal != nil && !refusal.Doubted:
		c.enter(model.StateUndone)
		c.Attempt.Begun = time.Time{}
	default:
		c.resume()
	}
}

// WayBack returns an earlier release as far as new pods can be given it, and whether that differs from what the owner
// wants. Unless it is whole, it would be a mixture of templates that nobody has checked.
func WayBack(cluster *model.Cluster, earlier model.Release) (back map[string]model.Version, whole, differs bool) {
	back = make(map[string]model.Version, len(cluster.Sets))
	for _, set := range cluster.Sets {
		version, known := earlier.Sets[set.Name]
		if !known {
			version = set.Wanted()
		}
		given := set.Givable(version)
		if given.Revision != version.Revision {
			return nil, false, false
		}
		//guard:undo-brings-no-configmap
		if given.Config != version.Config {
			given.Config = model.AnyConfig
		}
		back[set.Name] = given
		differs = differs || !back[set.Name].Alike(set.Wanted())
	}
	return back, true, differs
}

// GoBack aims at the good release, as far as that can be given, until it runs on every pod.
func (c Course) GoBack(to map[string]model.Version) {
	c.Attempt.Had = c.had()
	c.Attempt.Purpose, c.Attempt.Back, c.Attempt.Begun = model.PurposeUndo, to, time.Time{}
	c.enter(model.StateRolling)
}

// GiveUp ends an undo whose pods do not get the good release.
func (c Course) GiveUp(retry time.Time) {
	if refusal := c.Refused(); refusal != nil {
		refusal.Doubted = false
	}
	c.resume()
	c.Attempt.Retry = retry
}
