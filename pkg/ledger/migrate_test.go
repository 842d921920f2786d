package ledger_test

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// versionTwo has a cluster at each point that a verdict could be at. The files never change.
func versionTwo(t *testing.T) model.Record {
	read := func(name string) string {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	stored := record(read("v2.json"))
	stored.Verdicts = read("verdicts-v1.json")
	return stored
}

func TestVerdictsBecomeStates(t *testing.T) {
	state, err := ledger.Decode(versionTwo(t))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range state.Clusters {
		pin, _ := c.Pin("w")
		line := fmt.Sprintf("%s: %s %s, good %s, wants %s, pin %s", c.Cluster.Name, c.Attempt.Purpose, c.Attempt.State, c.Good.Sets["w"].Revision, c.Latest().ID, pin.Revision)
		if r := state.Refusal(c.Cluster); r != nil {
			line += fmt.Sprintf(", refuses %s by %s, undo %t, holds %d", r.Release.ID, r.Check, r.Undo, len(r.Waiting))
		}
		got = append(got, line)
	}
	want := []string{
		"admitted: change rolling, good old, wants r, pin old",
		"canary: change canary, good old, wants r, pin new",
		"first-wave: change first-wave, good old, wants r, pin new",
		"fix: fix waiting, good old, wants f, pin old, refuses r by canary, undo false, holds 0",
		"good:  , good new, wants r, pin new",
		"held: change refused, good old, wants r, pin new, refuses r by probe, undo false, holds 1",
		"in-turn: change rolling, good old, wants r, pin new",
		"stray: change waiting, good old, wants r, pin old",
		"undoing: undo rolling, good old, wants r, pin old, refuses r by abort, undo true, holds 0",
		"undone: undo undone, good old, wants r, pin old, refuses r by rehearsal, undo true, holds 1",
		"waiting: change waiting, good old, wants r, pin old",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	key := func(name string) model.Key { return model.Key{Namespace: "ns", Name: name} }
	canary, good := state.Cluster(key("canary")), state.Cluster(key("good"))
	if canary.Attempt.Until.IsZero() || canary.Attempt.Baseline.Queries.Failed != 3 || canary.Notes[model.CheckRehearsal] != "all passed" {
		t.Errorf("the canary has become %+v", canary)
	}
	if good.Before.Sets["w"].Revision != "old" || good.Basis != model.BasisPromoted || good.Ruled.IsZero() || good.Tried.IsZero() {
		t.Errorf("the good release has become %+v", good)
	}
	if len(state.StageSoaks) != 1 || len(state.Configs) != 1 || state.Stalls[0].Attempt.IsZero() {
		t.Errorf("the rest has become %+v", state)
	}

	var reader ledger.Reader
	written, err := ledger.Record(state, "2")
	if back, failure := reader.Decode(written); err != nil || failure != nil || written.Verdicts != "" || ledger.Pending(&model.Snapshot{Ledger: state}, model.Change{Ledger: back}) {
		t.Errorf("read back %+v, %v, %v", back, err, failure)
	}
}

func TestDamagedReleasesAreRefused(t *testing.T) {
	for want, stored := range map[string]model.Record{
		"newer release": {Releases: `{"version":2}`},
		"unknown state": {Releases: `{"version":1,"clusters":[{"cluster":"ns/a","attempt":{"state":"dance"}}]}`},
		"its releases":  {Releases: "{"},
		"unknown field": {Verdicts: `{"version":1,"verdicts":[{"what":1}]}`},
		"its verdicts":  {Verdicts: "{"},
	} {
		stored.ResourceVersion, stored.Data = "1", `{"version":1}`
		if _, err := ledger.Decode(stored); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", stored, err, want)
		}
	}
}
