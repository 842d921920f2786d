package simulation

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var (
	duration = flag.Duration("simulate", 0, "search for this long, in place of the fixed batch")
	count    = flag.Int("schedules", 0, "search this many schedules, in place of the fixed batch")
	from     = flag.Int("from", int(rand.Int32()), "the number of a search's first schedule")
	faults   = flag.Int("faults", 20, "end a search after this many faults")
	save     = flag.String("save", "", "write the schedules that fail into this directory, and tell each in one line")
	kept     = flag.String("kept", "testdata/*.json", "the schedules that TestKept plays")
	only     = flag.String("only", "", "search only schedules with syncs from a repository, or with standbys")
	trace    = flag.Bool("show", false, "tell the stories of kept schedules that pass, too")
)

const batch = 600

func TestMain(m *testing.M) {
	// A run keeps next to nothing, so the collector would otherwise start every few schedules.
	debug.SetGCPercent(1600)
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSchedules(t *testing.T) {
	began, chosen := time.Now(), search{count: batch, maxFaults: 1}
	if *duration > 0 || *count > 0 {
		chosen = search{first: *from, count: *count, end: began.Add(*duration), maxFaults: int32(*faults)}
		fmt.Printf("from schedule %d\n", *from)
	}
	if chosen.of = map[string]*rapid.Generator[schedule]{"": anySchedule, "syncs": skewedSyncs, "standbys": withStandbys}[*only]; chosen.of == nil {
		t.Fatalf("-only is syncs or standbys, not %q", *only)
	}
	reached := chosen.play(t)
	for _, name := range slices.Sorted(maps.Keys(reached)) {
		fmt.Printf("%10d  %s\n", reached[name], name)
	}
	if t.Failed() {
		t.Fatalf("%d schedules in %s, with the faults above", reached["schedule"], time.Since(began).Round(time.Second))
	}
	fmt.Printf("%d schedules in %s, and no fault\n", reached["schedule"], time.Since(began).Round(time.Second))
	if never := reached.unreached(); len(never) > 0 {
		fmt.Printf("these were never reached:\n%s\n", strings.Join(never, "\n"))
	} else {
		fmt.Println("every gate and every kind of action was reached")
	}
	for _, name := range []string{
		"hold for rollout", "hold for label", "hold for repair", "hold for eviction", "eviction refused", "turn", "rejoin", "stall", "conflict",
		"hold finished by a later pass", "delete of a pod that had gone", "late switch", "lock changes hands", "pass with a lost site",
		"hold for resize", anAction + "volume grow", anAction + "volume orphan", anAction + "volume create", anAction + "volume release",
		"bad release", "undo", "turn for a bad release", "refusal by start", "refusal by probe", "pod kept from a release", "set let go",
		"outage beside a cluster that is out", anAction + "set write resume", anAction + "set write copy", anAction + "set write drop-copy",
		anAction + "standby hand-over", anAction + "standby switch", "call fails", "call lingers", "call crashes", "call stalls", "call freezes",
	} {
		if reached[name]*200 < reached["schedule"] && *only == "" {
			t.Errorf("%q was reached %d times, too seldom for the run to prove much", name, reached[name])
		}
	}
}

// TestKept replays the schedules in testdata.
func TestKept(t *testing.T) {
	files, err := filepath.Glob(*kept)
	if err != nil || len(files) == 0 {
		t.Fatalf("no schedules in testdata: %v", err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".json"), func(t *testing.T) {
			data, err := os.Open(file)
			must(t, err)
			defer data.Close()
			var s schedule
			decoder := json.NewDecoder(data)
			decoder.DisallowUnknownFields()
			must(t, decoder.Decode(&s))
			if fault := run(s, counts{}, nil); fault != nil {
				t.Errorf("fault of kind %s: %s", fault.kind, fault.text)
			}
			if t.Failed() || *trace {
				t.Log("\n" + report(s))
			}
		})
	}
}

func TestASchedulePlaysTheSameEachTime(t *testing.T) {
	for seed := range 12 {
		s := schedules.Example(seed)
		if first, second := report(s), report(s); first != second {
			t.Fatalf("two stories of this schedule differ:\n%s", s)
		}
	}
}
