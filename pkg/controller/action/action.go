// Package action carries out the writes of a stored decision.
package action

import (
	"context"
	"errors"
)

// Action is one write.
type Action struct {
	// Chain names what it depends on: it is skipped once an earlier action of the same chain has failed.
	Chain string
	Do    func(context.Context) error
	// Remembered means that the next plan learns of a failure by itself, and gives it as a reason.
	Remembered bool
}

// ErrSkipped is the result of an action that was not tried.
var ErrSkipped = errors.New("an earlier step failed")

// Results has one error, or nil, for each action.
type Results []error

// Run carries out actions in their order. It also returns the first failure that no later plan would tell of.
func Run(ctx context.Context, actions []Action) (results Results, untold error) {
	results = make(Results, len(actions))
	broken := map[string]bool{}
	for i, a := range actions {
		if broken[a.Chain] {
			results[i] = ErrSkipped
			continue
		}
		if results[i] = a.Do(ctx); results[i] == nil {
			continue
		}
		if broken[a.Chain] = true; untold == nil && !a.Remembered {
			untold = results[i]
		}
	}
	return results, untold
}
