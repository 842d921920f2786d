package simulation

import (
	"slices"

	"pgregory.net/rapid"
)

// feature is a setting that one schedule in eight has, with the steps that mean nothing without it.
type feature struct {
	clusters int
	gateway  bool
	switchOn func(*schedule)
	steps    *rapid.Generator[step]
}

var features = []feature{
	{switchOn: func(s *schedule) { s.Rules.Windows = true }, steps: stepsOf([]string{"upgrade", "expedite"})},
	{switchOn: func(s *schedule) { s.Rules.Stages = true }, clusters: 2, steps: stepsOf([]string{"upgrade-all", "approve", "expedite"})},
	{switchOn: func(s *schedule) { s.Rules.Together, s.Fleet.Clusters = true, 3 }, gateway: true, steps: stepsOf([]string{"upgrade-all"})},
	{switchOn: func(s *schedule) { s.Rules.ConfigMaps = true }, steps: stepsOf([]string{"edit-configmap", "lose-configmap"})},
	{switchOn: func(s *schedule) { s.Rules.Trials = true }, steps: stepsOf([]string{"deny-deletes"})},
	{switchOn: func(s *schedule) { s.Fleet.Ephemeral = true }, steps: stepsOf([]string{"leave-claim"})},
	{switchOn: func(s *schedule) { s.Fleet.Outsider = true }, clusters: 2, steps: stepsOf([]string{"adopt"})},
}

func (f feature) fits(s schedule) bool {
	return s.Fleet.Clusters >= f.clusters && (s.Rules.Gateway || !f.gateway)
}

// add puts the feature's steps among the first, where they meet the work that is under way.
func (f feature) add(t *rapid.T, s schedule) schedule {
	f.switchOn(&s)
	for _, own := range rapid.SliceOfN(f.steps, 1, 3).Draw(t, "feature") {
		s.Steps = slices.Insert(s.Steps, min(below(t, 8), len(s.Steps)), own)
	}
	return s
}
