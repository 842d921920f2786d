package simulation

import (
	"slices"

	"pgregory.net/rapid"
)

// feature is a setting that some schedules have, with the steps that mean nothing without it.
type feature struct {
	// oneIn is how rare it is among those that it fits.
	oneIn    int
	fits     func(schedule) bool
	switchOn func(*rapid.T, *schedule)
	steps    *rapid.Generator[step]
}

func always(schedule) bool    { return true }
func several(s schedule) bool { return s.Fleet.Clusters > 1 }

var features = []feature{
	{3, always, func(t *rapid.T, s *schedule) {
		s.Fleet.Deployments, s.Fleet.Mixed, s.Fleet.Replaces = true, s.Fleet.Volumes, rarely(t)
		for i := range s.Fleet.Lags {
			s.Fleet.Lags[i] = pick[seconds](t, 0, 0, 1, 3)
		}
	}, stepsOf([]string{"reconfigure", "suspend", "delete-replicaset", "lag-controller", "lag-replicasets", "fail-write", "linger-write", "freeze-write"})},
	{3, func(s schedule) bool { return s.Rules.Trino }, func(t *rapid.T, s *schedule) {
		switch s.Rules.Standby = standbyAskedFor; {
		case s.Fleet.Deployments && !rarely(t):
			s.Rules.Standby, s.Rules.Gateway = standbyByDefault, false
		case s.Rules.Gateway && pick(t, false, true):
			s.Fleet.Clusters = 1
		}
	}, standbyStep},
	{4, always, func(t *rapid.T, s *schedule) {
		s.Rules.ConfigMaps, s.Rules.Auto = true, pick(t, false, true)
		s.Rules.Keep = !s.Rules.Auto && pick(t, false, true)
	}, stepsOf([]string{
		"edit-configmap", "edit-configmap", "edit-configmap", "revert-configmap", "break-configmaps", "edit-rules", "lose-configmap", "delete-copies", "lag-configmaps", "freeze-write",
	})},
	{4, always, func(_ *rapid.T, s *schedule) { s.Fleet.NoHistory = true }, stepsOf([]string{"break", "upgrade", "delete-copies", "lag-revisions", "fail-write", "freeze-write"})},
	{8, always, func(_ *rapid.T, s *schedule) { s.Rules.Windows = true }, stepsOf([]string{"upgrade", "expedite"})},
	{8, several, func(_ *rapid.T, s *schedule) { s.Rules.Soak = true }, stepsOf([]string{"upgrade-all"})},
	{8, several, func(_ *rapid.T, s *schedule) { s.Rules.Stages = true }, stepsOf([]string{"upgrade-all", "approve", "expedite"})},
	{8, func(s schedule) bool { return s.Rules.Gateway }, func(_ *rapid.T, s *schedule) { s.Rules.Together, s.Fleet.Clusters = true, 3 }, stepsOf([]string{"upgrade-all"})},
	{8, always, func(_ *rapid.T, s *schedule) { s.Rules.DryRuns = true }, stepsOf([]string{"deny-deletes"})},
	{8, always, func(_ *rapid.T, s *schedule) { s.Fleet.Ephemeral = true }, stepsOf([]string{"leave-claim"})},
	{8, always, func(_ *rapid.T, s *schedule) { s.Fleet.Hookless = true }, stepsOf([]string{"query"})},
	// Kubernetes would roll a Deployment that is outside the group.
	{8, func(s schedule) bool { return several(s) && !s.Fleet.Deployments }, func(_ *rapid.T, s *schedule) { s.Fleet.Outsider = true }, stepsOf([]string{"adopt"})},
	{12, always, func(*rapid.T, *schedule) {}, stepsOf([]string{"leave", "leave", "delete-copies"})},
}

// withFeatures puts each one's steps among the first, where they meet the work that is under way.
func withFeatures(t *rapid.T, s schedule) schedule {
	for _, f := range features {
		if !f.fits(s) || below(t, f.oneIn) < f.oneIn-1 {
			continue
		}
		f.switchOn(t, &s)
		for _, own := range rapid.SliceOfN(f.steps, 1, 4).Draw(t, "feature") {
			s.Steps = slices.Insert(s.Steps, min(below(t, 8), len(s.Steps)), own)
		}
	}
	return s
}
