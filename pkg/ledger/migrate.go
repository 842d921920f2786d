package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// This file reads what earlier releases stored: versions 1 and 2 of the ledger, and verdicts.json.

// anyLedger has the fields of every version.
type anyLedger struct {
	stored
	// Rolling lists the clusters whose rollout had begun. Templates only spared a new leader the wait for `settle`.
	Rolling   []model.Key `json:"rolling"`
	Templates string      `json:"templates"`
	// Admitted has the release with which each cluster had got past the stages.
	Admitted map[model.Key]string    `json:"admitted"`
	Proofs   map[model.Key]proof     `json:"proofs"`
	Stalls   []anyStall              `json:"stalls"`
	Configs  map[model.Key]anyConfig `json:"configs"`
}

// anyConfig has the contents that a record used to pin by itself. Its cluster's versions now say which is which.
type anyConfig struct {
	model.ConfigRecord
	Good        model.Digests `json:"good"`
	Before      model.Digests `json:"before"`
	Pinned      model.Digests `json:"pinned"`
	PinnedAfter time.Time     `json:"pinnedAfter"`
}

// proof says that By tried its release Tried for a cluster that had Release waiting.
type proof struct {
	Release string    `json:"release"`
	By      model.Key `json:"by"`
	Tried   string    `json:"tried"`
}

// anyStall has what a stall used to blame. That now follows from its cluster's attempt and its pods.
type anyStall struct {
	model.Stall
	Templates map[string]string `json:"templates"`
	Images    []string          `json:"images"`
}

type verdict struct {
	Cluster      model.Key                `json:"cluster"`
	Release      string                   `json:"release"`
	State        model.Verdict            `json:"state"`
	Since        time.Time                `json:"since"`
	Sets         map[string]model.Version `json:"sets"`
	Good         map[string]model.Version `json:"good"`
	Changes      []string                 `json:"changes"`
	Restarted    bool                     `json:"restarted"`
	Waved        bool                     `json:"waved"`
	FailedBefore bool                     `json:"failedBefore"`
	Sample       string                   `json:"sample"`
	Before       model.Tally              `json:"before"`
	Until        time.Time                `json:"until"`
	Failed       model.Check              `json:"failed"`
	Notes        map[model.Check]string   `json:"notes"`
	Bad          badRelease               `json:"bad"`
	Ruled        time.Time                `json:"ruled"`
	Accepted     string                   `json:"accepted"`
}

type badRelease struct {
	Release string                   `json:"release"`
	Since   time.Time                `json:"since"`
	Check   model.Check              `json:"check"`
	Why     string                   `json:"why"`
	Sets    map[string]model.Version `json:"sets"`
	Changes []string                 `json:"changes"`
	Waiting map[model.Key]string     `json:"waiting"`
	// Undo is when the good templates were asked for. Tried and Restored were about writing them into a StatefulSet.
	Undo     time.Time `json:"undo"`
	Tried    time.Time `json:"tried"`
	Restored bool      `json:"restored"`
	// Stray means that the cluster was only broken by a part of what another had refused.
	Stray  bool `json:"stray"`
	Mended bool `json:"mended"`
}

// migrate gives each cluster the state that its verdict and the ledger's other fields amount to.
func (old *anyLedger) migrate(verdicts string) error {
	var whole struct {
		Version  int       `json:"version"`
		Verdicts []verdict `json:"verdicts"`
	}
	if verdicts != "" {
		if err := decodeVersioned(verdicts, &whole, &whole.Version, 1); err != nil {
			return fmt.Errorf("its verdicts: %w", err)
		}
	}
	ledger := &old.Ledger
	for _, v := range whole.Verdicts {
		ledger.Clusters = append(ledger.Clusters, old.stateOf(v))
		if bad := v.Bad; bad.Release != "" && !bad.Stray {
			ledger.Refusals = append(ledger.Refusals, model.Refusal{
				By: v.Cluster, Release: bad.release(), Since: bad.Since, Check: bad.Check, Why: bad.Why, Waiting: bad.Waiting, Undo: !bad.Undo.IsZero(), Mended: bad.Mended,
				Overwritten: !bad.Tried.IsZero(),
			})
		}
	}
	// The first release kept no verdicts. The planner fills in what these clusters run, and what they are to get.
	begun := slices.Clone(old.Rolling)
	for _, turn := range ledger.Turns {
		if turn.Restarted && turn.Cause == model.CauseRollout && old.Version < version {
			begun = append(begun, turn.Cluster)
		}
	}
	for _, key := range begun {
		longAgo := time.Unix(0, 0).UTC()
		ledger.Clusters = append(ledger.Clusters, model.ClusterState{
			Cluster: key, Attempt: model.Attempt{Purpose: model.PurposeChange, State: model.StateRolling, Arrived: longAgo, Since: longAgo, Begun: longAgo},
		})
	}
	ledger.Clusters = sorted(ledger.Clusters)
	for i, stall := range ledger.Stalls {
		if state := ledger.Cluster(stall.Cluster); state != nil && !state.Attempt.Begun.IsZero() {
			ledger.Stalls[i].Attempt = state.Attempt.Begun
		}
	}
	return nil
}

func (b badRelease) release() model.Release {
	return model.Release{ID: b.Release, Sets: b.Sets, Changes: named(b.Changes)}
}

// named keeps a release whose change could not be named, such as a removal, from passing for a revert.
func named(changes []string) []string {
	if len(changes) == 0 {
		return []string{"template="}
	}
	return changes
}

func (old *anyLedger) stateOf(v verdict) model.ClusterState {
	state := model.ClusterState{Cluster: v.Cluster, Basis: model.BasisFound, Since: v.Since, CheckReport: model.CheckReport{Notes: v.Notes}, Ruled: v.Ruled, Accepted: v.Accepted}
	latest := model.Release{ID: v.Release, Sets: v.Sets, Changes: v.Changes}
	if v.State == model.VerdictGood {
		state.Good, state.Before = latest, model.Release{Sets: v.Good}
		if v.Accepted == v.Release {
			state.Basis = model.BasisPromoted
		} else if v.Restarted {
			state.Basis = model.BasisChecked
		}
		if slices.ContainsFunc(slices.Collect(maps.Values(old.Proofs)), func(p proof) bool { return p.By == v.Cluster && p.Tried == v.Release }) {
			state.Tried = v.Since
		}
		return state
	}
	if state.Good.Sets = v.Good; len(v.Good) == 0 {
		state.Good.Sets = v.Sets
	}
	a := &state.Attempt
	*a = model.Attempt{
		Wanted: latest, Arrived: v.Since, Purpose: model.PurposeChange, State: old.stateAfter(v), Since: v.Since, Until: v.Until, Failed: v.Failed,
		Baseline: model.Baseline{Sample: v.Sample, Queries: v.Before, Users: v.Before.Queries > 0, Passed: v.Restarted && !v.FailedBefore && old.Turn(v.Cluster) == nil},
	}
	if v.Restarted && v.State != model.VerdictUndone {
		a.Begun, state.Pins = v.Since, v.Sets
	}
	stands, onGood := v.Bad.Release != "" && !v.Bad.Mended, maps.EqualFunc(v.Sets, state.Good.Sets, func(a, b model.Version) bool { return !a.Adds(b) })
	switch {
	case stands && !v.Bad.Undo.IsZero() && v.Release != v.Bad.Release:
		// A verdict was on what the undo aimed at, where an attempt keeps what the owner wants.
		a.Had = v.Bad.Changes
		a.Wanted, a.Purpose, a.Back, state.Good.ID = v.Bad.release(), model.PurposeUndo, v.Sets, v.Release
	case onGood && v.State != model.VerdictBad:
		a.Purpose, a.Wanted.Changes = model.PurposeUndo, nil
	case v.Bad.Stray && v.State == model.VerdictBad:
		// The other cluster's refusal holds it.
		a.State, a.Failed, a.Begun, a.Wanted.Changes = model.StateWaiting, "", time.Time{}, named(v.Changes)
	default:
		if a.Wanted.Changes = named(v.Changes); stands && v.Release != v.Bad.Release {
			a.Purpose, a.Had = model.PurposeFix, v.Bad.Changes
		}
	}
	if a.Purpose == model.PurposeUndo && (a.Open() || v.Bad.Stray) {
		a.State, a.Until = model.StateRolling, time.Time{}
	}
	return state
}

func (old *anyLedger) stateAfter(v verdict) model.State {
	turn := old.Turn(v.Cluster)
	switch {
	case v.State != model.VerdictPending:
		return cmp.Or(map[model.Verdict]model.State{model.VerdictCanary: model.StateCanary, model.VerdictUndone: model.StateUndone}[v.State], model.StateRefused)
	case v.Restarted && !v.Waved && !v.FailedBefore && turn == nil:
		return model.StateFirstWave
	case v.Restarted || old.Admitted[v.Cluster] == v.Release || turn != nil && turn.Cause == model.CauseRollout:
		return model.StateRolling
	}
	return model.StateWaiting
}
