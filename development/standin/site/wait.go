package site

import (
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func (s *Site) ledger() (ledger model.Ledger) {
	s.T.Helper()
	stored, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Get(s.Ctx, "trino-rollout-ledger-"+fleet.Group, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return ledger
	}
	s.Must(err)
	s.Must(json.Unmarshal([]byte(stored.Data["ledger.json"]), &ledger))
	return ledger
}

// Steps returns the step of each turn in the ledger of fleet.Group, by cluster name.
func (s *Site) Steps() map[string]model.Step {
	s.T.Helper()
	steps := map[string]model.Step{}
	for _, turn := range s.ledger().Turns {
		steps[turn.Cluster.Name] = turn.Step
	}
	return steps
}

// WaitStep waits until a cluster's turn stands at a step. Hold it there, or the step may be missed.
func (s *Site) WaitStep(cluster string, step model.Step) {
	s.T.Helper()
	s.Eventually(func() error {
		if got := s.Steps()[cluster]; got != step {
			return fmt.Errorf("the turn of %s is at %q, want %q", cluster, got, step)
		}
		return nil
	})
}

// WaitNoTurn waits until the ledger holds no turn.
func (s *Site) WaitNoTurn() {
	s.T.Helper()
	s.Eventually(func() error {
		if steps := s.Steps(); len(steps) > 0 {
			return fmt.Errorf("turns are still under way: %v", steps)
		}
		return nil
	})
}

// WaitRouted waits until each backend gets new queries.
func (s *Site) WaitRouted(backends ...string) {
	s.T.Helper()
	for _, backend := range backends {
		s.WaitFor(backend+" to be routed", func() bool { return s.Gateway.Routed(backend) })
	}
}

// WaitDone waits until all sets are rolled out and no turn is left, and fails unless every backend is then routed.
func (s *Site) WaitDone() {
	s.T.Helper()
	s.WaitRolledOut()
	s.WaitNoTurn()
	s.mu.Lock()
	var backends []string
	for backend := range s.backends {
		backends = append(backends, backend)
	}
	s.mu.Unlock()
	s.WaitRouted(backends...)
}

// WantSwitches fails unless the daemon has made just these, such as "deactivate a", in this order.
func (s *Site) WantSwitches(want ...string) {
	s.T.Helper()
	if got := s.Gateway.Switches(); !slices.Equal(got, want) {
		s.T.Fatalf("the gateway was told %q, want %q", got, want)
	}
}
