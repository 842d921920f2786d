// Package release is the state machine that takes one cluster from a good release to the next, or back, and the
// group's record of the releases that were refused. docs/architecture.md has its picture.
package release

import "github.com/trino-rollout/trino-rollout/pkg/model"

// Checks is what a cluster's release has to pass.
type Checks struct{ Probe, Canary bool }

// Next returns the state that follows from what the pods are, and from what a check of them has found.
// StateGood stands for the attempt's end. Only a go, a ruling, an undo and a new release change the state besides.
func Next(a *model.Attempt, checks Checks, pods Census, found model.Outcome) model.State {
	//guard:failed-is-refused
	if found == model.Failed {
		return model.StateRefused
	}
	// The good release has had its canary.
	canary := checks.Probe && checks.Canary && a.Forward()
	switch a.State {
	case model.StateGood, model.StateUndone:
		if pods.Due {
			return model.StateRolling
		}
	case model.StateWaiting:
		if pods.Whole() {
			return model.StateChecking
		}
	case model.StateFirstWave:
		switch {
		case !checks.Probe || !pods.Due || pods.Mixed():
			return model.StateRolling
		case found == model.Passed && canary:
			return model.StateCanary
		case found == model.Passed:
			return model.StateRolling
		}
	case model.StateRolling:
		switch {
		case pods.Whole() && !a.Forward() && a.Begun.IsZero():
			return model.StateGood
		case pods.Whole():
			return model.StateChecking
		case a.Forward() && a.Begun.IsZero() && !pods.InTurn:
			return model.StateWaiting
		}
	case model.StateChecking:
		switch {
		case pods.Due || pods.Coming:
			return model.StateRolling
		case !checks.Probe && !pods.Lacking(), pods.Parked && !a.Forward():
			return model.StateGood
		//guard:parked-proves-nothing
		case pods.Parked && checks.Probe:
			return model.StateUnchecked
		case found == model.Passed && canary:
			return model.StateCanary
		case found == model.Passed:
			return model.StateGood
		}
	case model.StateCanary:
		switch over := found == model.Passed || !canary; {
		case pods.Mixed() || pods.Parked || over && pods.Due:
			return model.StateRolling
		case over && pods.Whole():
			return model.StateGood
		}
	case model.StateUnchecked:
		if pods.Due || !pods.Parked || !checks.Probe {
			return model.StateRolling
		}
	case model.StateRefused:
		if found == model.Passed {
			return model.StateRolling
		}
	}
	return a.State
}
