package ledger_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

func record(data string) model.Record {
	return model.Record{Name: "the-ledger", ResourceVersion: "1", Data: data}
}

// versionOne uses every field of its format. The file never changes: every later release must open it.
func versionOne(tb testing.TB) string {
	data, err := os.ReadFile("testdata/v1.json")
	var compact bytes.Buffer
	if err == nil {
		err = json.Compact(&compact, data)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return compact.String()
}

func encode(t *testing.T, state model.Ledger) string {
	written, err := ledger.Record(state, "1")
	if err != nil {
		t.Fatal(err)
	}
	return written.Data
}

func TestVersionOneOpensWhole(t *testing.T) {
	state, err := ledger.Decode(record(versionOne(t)))
	if err != nil {
		t.Fatal(err)
	}
	if hold := state.Hold(model.Key{Namespace: "trino", Name: "etl-worker-2"}); hold == nil || hold.UID != "5c1e" || state.Turns[0].Step != model.StepRestart {
		t.Errorf("read %+v", state)
	}
	if etl := state.Cluster(model.Key{Namespace: "trino", Name: "etl"}); etl == nil || etl.Attempt.State != model.StateRolling {
		t.Errorf("the rollout that had begun is %+v", etl)
	}
	// All else is written back as it was.
	var before, after map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal([]byte(versionOne(t)), &before), json.Unmarshal([]byte(encode(t, state)), &after)); err != nil {
		t.Fatal(err)
	}
	for key, value := range before {
		if !slices.Contains([]string{"version", "rolling", "templates", "stalls"}, key) && !bytes.Equal(after[key], value) {
			t.Errorf("%s is written back as %s, want %s", key, after[key], value)
		}
	}
	if len(state.Stalls) != 1 || len(state.Stalls[0].Pods) == 0 || string(after["version"]) != "3" {
		t.Errorf("it is written as version %s, with the stalls %+v", after["version"], state.Stalls)
	}
}

func TestWhatCannotBeWrittenBackWholeIsRefused(t *testing.T) {
	const hold = `{"pod":"ns/a-0","uid":"1","cause":"label"}`
	for data, want := range map[string]string{
		``:                                       "is empty",
		`{}`:                                     "no version",
		`{"version":4,"holds":{}}`:               "version 4, from a newer release",
		`{"version":1,"extra":1}`:                `unknown field "extra"`,
		`{"version":1} {}`:                       "text after its end",
		`{"version":1,"holds":[{"pod":"a-0"}]}`:  "not namespace/name",
		`{"version":1,"holds":[{"pod":"ns/a"}]}`: `hold on "ns/a"`,
		`{"version":1,"holds":[` + hold + `,` + hold + `]}`:         "twice",
		`{"version":1,"turns":[{"cluster":"ns/a","step":"dance"}]}`: `unknown step "dance"`,
	} {
		if _, err := ledger.Decode(record(data)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "the-ledger") {
			t.Errorf("%s gives %v, want %q", data, err, want)
		}
	}
}

// The limits are those of docs/guarantees.md, with names of 30 characters.
func TestTheLargestGroupFitsAConfigMap(t *testing.T) {
	state := model.Ledger{Scales: map[model.Key]model.Scale{}}
	at, uid := time.Unix(1900000000, 123456789), strings.Repeat("u", 36)
	set := func(i int) model.Key {
		return model.Key{Namespace: strings.Repeat("n", 30), Name: fmt.Sprintf("%030d", i)}
	}
	for i := range 2000 {
		state.Holds = append(state.Holds, model.Hold{Pod: set(i).Pod(9999), UID: uid, Cause: model.CauseEviction, At: at, Rollout: true})
	}
	for i := range 500 {
		state.Evictions = append(state.Evictions, model.RefusedEviction{Pod: set(i).Pod(9999), UID: uid, First: at, Last: at, Why: strings.Repeat("w", 200)})
	}
	for i := range 1000 {
		state.Scales[set(i)] = model.Scale{End: 50}
	}
	if data := encode(t, state); len(data) > 750<<10 {
		t.Errorf("it takes %d KiB", len(data)>>10)
	}
}

func FuzzLedger(f *testing.F) {
	f.Add(versionOne(f))
	f.Add(strings.NewReplacer("trino/", "ns/", "etl", "a", "adhoc", "b").Replace(versionOne(f)))
	f.Add(`{"version":1,"holds":[{"pod":"ns/a-worker-0","uid":"uid2","cause":"label"}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		fleet := picture.Draw("a:o/ooo b:o/oL")
		fleet.Record = record(data)
		snap := fleet.Snapshot()
		p := plan.Next(snap, nil)
		if !snap.Unknown.None() {
			if ledger.Pending(snap, p.Change) {
				t.Fatalf("acts on a ledger that it cannot read: %+v", p.Change)
			}
			return
		}
		written, err := ledger.Record(p.Ledger, "2")
		if err != nil {
			return // Commit refuses it too.
		}
		read, err := ledger.Decode(written)
		if again, _ := ledger.Record(read, "2"); err != nil || again != written {
			t.Fatalf("wrote %v\nread  %v, %v", written, again, err)
		}
	})
}

// FuzzReleases plans from stored releases or verdicts, which name sets and releases that the fleet need not have.
func FuzzReleases(f *testing.F) {
	f.Add(`{"version":1,"verdicts":[{"cluster":"ns/a","release":"r","state":"bad","sets":{"a-worker":{"revision":"new"}},"good":{"a-worker":{"revision":"old"}},` +
		`"changes":["image=x"],"bad":{"release":"r","check":"probe","why":"no","sets":{"a-worker":{"revision":"new"}},"waiting":{"ns/b":"r"},"undo":"2030-01-07T11:00:00Z"}},` +
		`{"cluster":"ns/b","release":"r","state":"canary","until":"2030-01-07T12:01:00Z","before":{"queries":9,"failed":1}}]}`)
	f.Add(`{"version":1,"clusters":[{"cluster":"ns/a","good":{"id":"g","sets":{"a-worker":{"revision":"old"}}},"pins":{"a-worker":{"revision":"new"}},` +
		`"attempt":{"wanted":{"id":"r","changes":["x=1"]},"purpose":"undo","state":"undone"}}],"refusals":[{"by":"ns/a","release":{"id":"r"},"check":"probe","undo":true}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		fleet := picture.Draw("a:o/ooo b:o/oL")
		if fleet.Record = record(`{"version":1}`); strings.Contains(data, `"clusters"`) {
			fleet.Record.Releases = data
		} else {
			fleet.Record.Verdicts = data
		}
		snap := fleet.Snapshot()
		p := plan.Next(snap, nil)
		if !snap.Unknown.None() && ledger.Pending(snap, p.Change) || len(p.Restarts) > 1 {
			t.Fatalf("plans %+v", p.Change)
		}
		if written, err := ledger.Record(p.Ledger, "2"); err == nil {
			if _, err := ledger.Decode(written); err != nil {
				t.Fatalf("cannot read %s: %v", written.Releases, err)
			}
		}
	})
}
