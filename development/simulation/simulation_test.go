package simulation

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var (
	duration = flag.Duration("simulate", 0, "run new schedules for this long, in place of the seeded batch")
	count    = flag.Int64("schedules", 0, "run at least this many new schedules, in place of the seeded batch")
	trace    = flag.Bool("show", false, "tell the stories of kept schedules that pass, too")
)

const (
	batch     = 400
	maxFaults = 20
)

func TestMain(m *testing.M) {
	// A run keeps next to nothing, so the collector would otherwise start every few schedules.
	debug.SetGCPercent(1600)
	for name, value := range map[string]string{"rapid.checks": strconv.Itoa(batch), "rapid.nofailfile": "true", "rapid.seed": "1"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// report plays a schedule that has failed again, to be read.
func report(s schedule) string {
	return fmt.Sprintf("%s\nTo keep it as a test, save this in testdata:\n\n%s", story(s), s)
}

func explore(t *testing.T, schedules *rapid.Generator[schedule], reached counts) {
	var last *schedule
	defer func() {
		if last != nil {
			t.Log("\n" + report(*last))
		}
	}()
	rapid.Check(t, func(t *rapid.T) {
		s := schedules.Draw(t, "schedule")
		// What is played after a fault only shrinks it.
		if last == nil {
			reached["schedule"]++
		}
		if fault := run(s, reached, nil); fault != nil {
			last = &s
			// rapid shrinks only towards failures with the same message.
			t.Fatalf("fault of kind %s", fault.kind)
		}
	})
}

// exploreOnEveryCore goes on past a fault, since a long run is for finding the rare ones.
func exploreOnEveryCore(t *testing.T, reached counts, end time.Time) {
	var cores sync.WaitGroup
	var played atomic.Int64
	var faults atomic.Int32
	each := make([]counts, runtime.GOMAXPROCS(0))
	for i := range each {
		each[i] = counts{}
		cores.Go(func() {
			for (time.Now().Before(end) || played.Load() < *count) && faults.Load() < maxFaults {
				before := each[i]["schedule"]
				if !t.Run("batch", func(t *testing.T) { explore(t, rapid.OneOf(schedules, schedules, schedules, badReleases), each[i]) }) {
					faults.Add(1)
				}
				played.Add(int64(each[i]["schedule"] - before))
			}
		})
	}
	cores.Wait()
	for _, own := range each {
		for name, n := range own {
			reached[name] += n
		}
	}
}

func TestSchedules(t *testing.T) {
	reached, began := counts{}, time.Now()
	if *duration == 0 && *count == 0 {
		explore(t, schedules, reached)
	} else {
		must(t, flag.Set("rapid.seed", "0"))
		exploreOnEveryCore(t, reached, began.Add(*duration))
	}
	if t.Failed() {
		t.Fatalf("%d schedules in %s, with the faults above", reached["schedule"], time.Since(began).Round(time.Second))
	}
	for _, name := range slices.Sorted(maps.Keys(reached)) {
		fmt.Printf("%10d  %s\n", reached[name], name)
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
		"call fails", "call lingers", "call crashes", "call stalls", "call freezes",
	} {
		if reached[name]*200 < reached["schedule"] {
			t.Errorf("%q was reached %d times, too seldom for the run to prove much", name, reached[name])
		}
	}
}

// TestKept replays the schedules in testdata.
func TestKept(t *testing.T) {
	files, err := filepath.Glob("testdata/*.json")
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
