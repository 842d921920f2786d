package simulation

import (
	"math/bits"
	"slices"

	"pgregory.net/rapid"
)

var coin = rapid.Bool()

// below draws from coin flips, since rapid's integers favour their ends and would starve most actions.
func below(t *rapid.T, n int) int {
	width, value := bits.Len(uint(n-1)), 0
	if n&(n-1) != 0 {
		width++
	}
	for range width {
		if value *= 2; coin.Draw(t, "") {
			value++
		}
	}
	return value * n >> width
}

// pick shrinks towards its first value.
func pick[T any](t *rapid.T, values ...T) T { return values[below(t, len(values))] }

func rarely(t *rapid.T) bool { return below(t, 4) == 3 }

var schedules = rapid.Custom(func(t *rapid.T) schedule {
	s := schedule{
		Fleet: fleet{
			Clusters: pick(t, 1, 2, 2, 3), Workers: pick(t, 1, 2, 2, 3), Spot: rarely(t), Ordered: rarely(t),
			MinReady: pick[seconds](t, 0, 0, 0, 10), Stop: pick[seconds](t, 0, 0, 3, 40), Start: pick[seconds](t, 2, 15),
			Tail: pick[seconds](t, 0, 25), Skew: pick[seconds](t, 0, 0, 0, 0, 3, -3, 20, -20),
		},
		Rules: rules{
			Trino: pick(t, false, true), Limit: pick(t, 1, 1, 2, 3), Tolerate: pick(t, 0, 0, 0, 1), MinAvailable: pick(t, 1, 1, 2, 0),
			BySet: rarely(t), MaxWait: below(t, 8) == 7,
		},
	}
	if s.Rules.Trino {
		s.Rules.Gateway, s.Rules.AllAtOnce, s.Rules.Proceed = below(t, 8) > 0, pick(t, false, true), rarely(t)
		s.Rules.Checks = rarely(t)
	}
	s.Rules.Undo, s.Fleet.NoWebhook = !rarely(t), below(t, 8) == 7
	if s.Fleet.Volumes = rarely(t); s.Fleet.Volumes {
		s.Fleet.Offline, s.Fleet.Releases, s.Fleet.Cordons = pick(t, false, true), pick(t, false, true), pick(t, false, true)
		s.Steps = rapid.SliceOfN(volumeStep, 1, 5).Draw(t, "volumes")
	}
	// Three lists, since rapid keeps each short. One source of work comes first, so that faults have something to hit.
	s.Steps = append(s.Steps, workStep.Draw(t, "work"))
	for range 3 {
		s.Steps = append(s.Steps, rapid.SliceOfN(anyStep, 0, 12).Draw(t, "steps")...)
	}
	s = withFeatures(t, s)
	if s.Rules.Gateway && rarely(t) {
		return share(t, s)
	}
	return s
})

var (
	workStep   = stepsOf([]string{"label", "drain", "reconfigure", "upgrade", "upgrade-all", "upgrade-all", "break", "break-probe", "break-all", "break-all"})
	volumeStep = stepsOf([]string{"resize", "resize", "resize", "delete-node", "node-down", "cordon", "fail-storage", "crash-storage", "freeze-storage"})
	anyStep    = stepsOf(weighted())
	// standbyStep hits a standby, or gives it another release.
	standbyStep = stepsOf([]string{
		"upgrade", "reconfigure", "query", "query", "fill-nodes", "lose-standby", "sicken-standby", "drain-standby", "lag-standbys", "mishap-standby", "mishap-standby",
	})
)

func weighted() []string {
	var names []string
	for _, a := range actions {
		for range a.weight {
			names = append(names, a.name)
		}
	}
	return names
}

func stepsOf(names []string) *rapid.Generator[step] {
	return rapid.Custom(func(t *rapid.T) step {
		s := step{Do: pick(t, names...), Wait: pick[seconds](t, 0, 0, 0, 0, 1, 1, 2, 3, 5, 8, 11, 11, 20, 30, 70, 300)}
		a := actionNamed(s.Do)
		if a.takes&aSet != 0 {
			s.Set = below(t, 8)
		}
		if a.takes&aPod != 0 {
			s.Pod = below(t, 4)
		}
		if a.takes&aReplica != 0 {
			s.Replica = below(t, 2)
		}
		if a.takes&aTime != 0 {
			s.For = pick[seconds](t, 2, 5, 9, 18, 40, 100, 200, 600)
		}
		if a.calls != nil {
			s.Call = pick(t, a.calls...)
		}
		if a.variants > 0 {
			s.N = below(t, a.variants)
		}
		return s
	})
}

// badReleases sync one bad release to every cluster, and leave the time for it to spread.
var badReleases = rapid.Custom(func(t *rapid.T) schedule {
	s := schedule{
		Fleet: fleet{
			Clusters: pick(t, 2, 3), Workers: pick(t, 1, 2, 3), Spot: rarely(t), Stop: pick[seconds](t, 0, 3, 40), Start: pick[seconds](t, 2, 15),
			Tail: pick[seconds](t, 0, 25), Skew: pick[seconds](t, 0, 0, 20, -20), NoWebhook: below(t, 8) == 7,
		},
		Rules: rules{Trino: true, Gateway: below(t, 8) > 0, Limit: pick(t, 1, 2), MinAvailable: 1, Checks: pick(t, true, true, false), Undo: pick(t, false, true)},
	}
	s.Steps = rapid.SliceOfN(anyStep, 0, 12).Draw(t, "steps")
	s = withFeatures(t, s)
	first := step{Do: "break-all", N: below(t, badVariants), Wait: pick[seconds](t, 0, 30)}
	if s.Rules.ConfigMaps && pick(t, false, true) {
		first.Do, first.N = "break-configmaps", below(t, 4)
	}
	s.Steps = slices.Concat([]step{first}, s.Steps, []step{{Do: "elect", Wait: 900}})
	return s
})

// withStandbys have a standby at work when their faults come.
var withStandbys = rapid.Custom(func(t *rapid.T) schedule {
	s := schedule{
		Fleet: fleet{
			Clusters: pick(t, 1, 1, 1, 2), Workers: pick(t, 1, 2, 3), Stop: pick[seconds](t, 0, 3, 40), Start: pick[seconds](t, 2, 15),
			Tail: pick[seconds](t, 0, 25), Skew: pick[seconds](t, 0, 0, 3, -3), Deployments: true, Hookless: rarely(t),
		},
		Rules: rules{Trino: true, Standby: standbyByDefault, Limit: pick(t, 1, 2), MinAvailable: 1, Checks: rarely(t), Undo: !rarely(t)},
	}
	if pick(t, false, true) {
		s.Rules.Standby, s.Rules.Gateway, s.Fleet.Deployments = standbyAskedFor, !rarely(t), pick(t, false, true)
	}
	s.Rules.ConfigMaps = rarely(t)
	s.Rules.Auto = s.Rules.ConfigMaps
	s.Steps = []step{workStep.Draw(t, "work")}
	for range below(t, 8) {
		s.Steps = append(s.Steps, pick(t, standbyStep, anyStep).Draw(t, "step"))
	}
	return s
})

// anySchedule is what a search plays.
var anySchedule = rapid.Custom(func(t *rapid.T) schedule {
	return pick(t, schedules, schedules, pick(t, withStandbys, skewedSyncs), badReleases).Draw(t, "")
})
