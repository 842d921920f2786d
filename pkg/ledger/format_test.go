package ledger_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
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

func TestVersionOneOpensWhole(t *testing.T) {
	state, err := ledger.Decode(record(versionOne(t)))
	if err != nil {
		t.Fatal(err)
	}
	if hold := state.Hold(model.Key{Namespace: "trino", Name: "etl-worker-2"}); hold == nil || hold.UID != "5c1e" || state.Turns[0].Step != model.StepRestart {
		t.Errorf("read %+v", state)
	}
	if again, err := ledger.Encode(state); again != versionOne(t) {
		t.Errorf("written back as %s, %v\nwant            %s", again, err, versionOne(t))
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
	if data, err := ledger.Encode(state); err != nil || len(data) > 750<<10 {
		t.Errorf("it takes %d KiB, %v", len(data)>>10, err)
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
		written, err := ledger.Encode(p.Ledger)
		if err != nil {
			return // Commit refuses it too.
		}
		read, err := ledger.Decode(record(written))
		if again, _ := ledger.Encode(read); err != nil || again != written {
			t.Fatalf("wrote %s\nread  %s, %v", written, again, err)
		}
	})
}

// FuzzVerdicts plans from stored verdicts, which name sets and releases that the fleet need not have.
func FuzzVerdicts(f *testing.F) {
	f.Add(`{"version":1,"verdicts":[{"cluster":"ns/a","release":"r","state":"bad","sets":{"a-worker":{"revision":"new"}},"good":{"a-worker":{"revision":"old"}},` +
		`"changes":["image=x"],"bad":{"release":"r","check":"probe","why":"no","sets":{"a-worker":{"revision":"new"}},"waiting":{"ns/b":"r"},"undo":"2030-01-07T11:00:00Z"}},` +
		`{"cluster":"ns/b","release":"r","state":"canary","until":"2030-01-07T12:01:00Z","before":{"queries":9,"failed":1}}]}`)
	f.Fuzz(func(t *testing.T, data string) {
		fleet := picture.Draw("a:o/ooo b:o/oL")
		fleet.Record = record(`{"version":1}`)
		fleet.Record.Verdicts = data
		snap := fleet.Snapshot()
		p := plan.Next(snap, nil)
		if !snap.Unknown.None() && ledger.Pending(snap, p.Change) || len(p.Restarts) > 1 {
			t.Fatalf("plans %+v", p.Change)
		}
		if written, err := ledger.Record(p.Ledger, "2"); err == nil {
			if _, err := ledger.Decode(written); err != nil {
				t.Fatalf("cannot read %s: %v", written.Verdicts, err)
			}
		}
	})
}
