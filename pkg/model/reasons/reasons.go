// Package reasons says what each code of model.Reason means: to the planner, in the status, and for a person.
package reasons

import "github.com/trino-rollout/trino-rollout/pkg/model"

// State is what a reason makes of the cluster or group that waits for it.
type State string

// The states. A stall is not among them: it outlasts the arrival of its fix, so no code alone can tell.
const (
	Done    State = "done"
	Rolling State = "rolling"
	Waiting State = "waiting"
	Paused  State = "paused"
	Unknown State = "unknown"
)

// Trait is a fact about a reason.
type Trait uint8

const (
	// Brief reasons are lifted by time alone. What waits for one keeps its place in the queue, and its room.
	Brief Trait = 1 << iota
	// Long reasons may last for hours, so a labelled pod does not wait behind a rollout that has one.
	Long
	// GivesWay reasons let the sets behind go first.
	GivesWay
	// Routine reasons are logged only for the cluster that the group waits on. In the others they merely echo it.
	Routine
	// Lingers marks a warning about a moment that has passed. It is shown for a while, or nobody would see it.
	Lingers
	// NeedsPeer reasons may last until another cluster is in order again, which must then not wait for this one.
	NeedsPeer
	// Gated reasons wait for a person or a window, and NeedsFix ones for something to be mended. A GitOps tool is told which.
	Gated
	NeedsFix
)

// meaning is one row of the table.
type meaning struct {
	state  State
	traits Trait
	advice string
}

// Is reports whether a code has a trait.
func Is(code model.Code, trait Trait) bool { return table[code].traits&trait != 0 }

// Advice returns the next thing to do about a code, or "" for one that this version does not know.
func Advice(code model.Code) string { return table[code].advice }

// StateOf returns the state that a code stands for.
func StateOf(code model.Code) State {
	if code == "" {
		return Done
	}
	if known, ok := table[code]; ok {
		return known.state
	}
	return Waiting
}
