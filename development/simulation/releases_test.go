package simulation

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// badReleases sync one bad release to every cluster, and then let the daemon, the gateway and the drains misbehave.
var badReleases = rapid.Custom(func(t *rapid.T) schedule {
	s := schedule{
		Fleet: fleet{
			Clusters: pick(t, 2, 3), Workers: pick(t, 1, 2, 3), Spot: rarely(t), Stop: pick[seconds](t, 0, 3, 40), Start: pick[seconds](t, 2, 15),
			Tail: pick[seconds](t, 0, 25), Skew: pick[seconds](t, 0, 0, 20, -20),
		},
		Rules: rules{Trino: true, Gateway: below(t, 8) > 0, Limit: pick(t, 1, 2), MinAvailable: 1, Checks: pick(t, true, true, false), Undo: pick(t, false, true)},
		Steps: []step{{Do: "break-all", N: below(t, 9), Wait: pick[seconds](t, 0, 30)}},
	}
	s.Rules.Together = s.Rules.Gateway && rarely(t)
	s.Steps = append(s.Steps, rapid.SliceOfN(noExcuse, 0, 12).Draw(t, "steps")...)
	s.Steps = append(s.Steps, step{Do: "elect", Wait: 1200})
	return s
})

var noExcuse = stepsOf(slices.DeleteFunc(weighted(), func(name string) bool { return slices.Contains(excusesSpread, name) }))

func TestNoBadReleaseReachesASecondCluster(t *testing.T) {
	// Each plays twenty minutes, so there are fewer of them.
	reached := search{of: badReleases, count: batch / 4, maxFaults: 1}.play(t)
	for _, name := range []string{"bad release", "undo", "turn for a bad release"} {
		if t.Logf("%q: %d of %d", name, reached[name], reached["schedule"]); !t.Failed() && reached[name]*20 < reached["schedule"] {
			t.Errorf("%q was reached too seldom for the run to prove much", name)
		}
	}
}
