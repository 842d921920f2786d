package simulation

import (
	"slices"
	"strings"
	"testing"
)

func wantInOrder(t *testing.T, told string, parts ...string) {
	t.Helper()
	rest := told
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("the story lacks %q, or has it too early:\n%s", part, told)
		}
	}
}

func TestAStoryTellsTheFleetTheStepsAndWhatTheDaemonDid(t *testing.T) {
	wantInOrder(t, story(schedule{
		Fleet: fleet{Clusters: 2, Workers: 1, Stop: 2, Start: 5, Ordered: true},
		Rules: rules{Limit: 1, Trino: true, Gateway: true},
		Steps: []step{{Do: "label", Set: 1}, {Do: "lag-pods", Replica: 1, For: 30}},
	}),
		"The fleet has 2 clusters, each with a coordinator and 1 worker. A pod takes 2s to stop and 5s to start. Also: ordered.",
		"talks to Trino and a gateway.",
		"0:01 > somebody labels a-coordinator-0 for a restart", "> the pod cache of replica 1 lags by 30s",
		"stores the turn of a (step leave)", "backend a is now inactive", "stores the hold on a-coordinator-0", "deletes a-coordinator-0#",
		"backend a is now active", "ends the turn of a", "Every promise is kept.",
	)
}

// allowRogue adds a step that breaks a promise.
func allowRogue(t *testing.T) {
	own := actions
	t.Cleanup(func() { actions = own })
	actions = append([]action{{name: "rogue", says: "POD is deleted in the daemon's name", do: func(w *world, s step) { w.judge.disrupt(w.podOf(s)) }}}, own...)
}

func TestAFaultIsToldWithoutTheStepsThatItDoesNotNeed(t *testing.T) {
	allowRogue(t)
	long := schedule{Fleet: fleet{Clusters: 1, Workers: 2}, Rules: rules{Limit: 1}, Steps: []step{{Do: "vanish", Pod: 1, Wait: 5}, {Do: "rogue", Wait: 3}, {Do: "label"}}}
	if got := shorten(long, "no-hold").Steps; !slices.Equal(got, []step{{Do: "rogue"}}) {
		t.Errorf("got the steps %+v", got)
	}
}

func TestAStoryEndsWithTheBrokenPromise(t *testing.T) {
	allowRogue(t)
	wantInOrder(t, story(schedule{Fleet: fleet{Clusters: 1, Workers: 2}, Rules: rules{Limit: 1}, Steps: []step{{Do: "vanish", Pod: 1}, {Do: "rogue"}}}),
		"> a-worker-1 vanishes", "> a-worker-0 is deleted in the daemon's name", "at this moment, in cluster a a-worker-1 is",
		`This breaks the promise "no-hold": a-worker-0#`,
	)
}

func TestEveryActionHasItsSentence(t *testing.T) {
	for _, a := range actions {
		if a.says == "" {
			t.Errorf("the action %s lacks a sentence under says", a.name)
		}
	}
}
