package action

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func TestAFailureStopsOnlyItsOwnChain(t *testing.T) {
	refused, denied := errors.New("refused"), errors.New("denied")
	var ran []string
	step := func(chain, name string, err error) Action {
		return Action{Chain: chain, Remembered: chain == "gateway", Do: func(context.Context) error { ran = append(ran, name); return err }}
	}
	results, untold := Run(t.Context(), []Action{
		step("gateway", "switch", refused), step("a", "a-1", denied), step("b", "b-1", nil), step("a", "a-0", nil), step("b", "b-0", nil),
	})
	if want := []string{"switch", "a-1", "b-1", "b-0"}; !slices.Equal(ran, want) {
		t.Errorf("ran %v, want %v", ran, want)
	}
	if want := (Results{refused, denied, nil, ErrSkipped, nil}); !slices.Equal(results, want) || !errors.Is(untold, denied) {
		t.Errorf("got %v and %v, want %v and %v", results, untold, want, denied)
	}
}
