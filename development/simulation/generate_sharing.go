package simulation

import (
	"slices"

	"pgregory.net/rapid"
)

// share gives a schedule more groups behind its gateway, spreads its steps over them, and has all upgraded at once.
func share(t *rapid.T, s schedule) schedule {
	shape := below(t, 3)
	s.Fleet.SecondGroup, s.Fleet.SecondSite = shape != 0, shape != 1
	// With one cluster in each, the groups need each other most.
	s.Fleet.Clusters = pick(t, 1, 1, 1, 2)
	s.Fleet.Outsider, s.Rules.After = false, s.Fleet.SecondSite && rarely(t)
	var names []string
	for _, a := range sharingActions {
		names = append(names, a.name)
	}
	own := rapid.SliceOfN(stepsOf(names), 1, 8).Draw(t, "sharing")
	s.Steps = slices.Concat([]step{{Do: "upgrade-everywhere"}}, own, s.Steps)
	for i := range s.Steps {
		s.Steps[i].Group = below(t, 4)
	}
	return s
}
