package simulation

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// search plays numbered schedules. A number always gives the same one, so a long search can be split up or taken up again.
type search struct {
	of *rapid.Generator[schedule]
	// It plays from first on, until it has played count and the end has passed, or has found maxFaults.
	first, count int
	end          time.Time
	maxFaults    int32
}

// progressEvery is how many schedules lie between two lines that say how far a search is.
const progressEvery = 10000

func (s search) play(t *testing.T) counts {
	var cores sync.WaitGroup
	var taken atomic.Int64
	var faults atomic.Int32
	each := make([]counts, runtime.GOMAXPROCS(0))
	for i := range each {
		each[i] = counts{}
		cores.Go(func() {
			for faults.Load() < s.maxFaults {
				n := int(taken.Add(1)) - 1
				if n >= s.count && !time.Now().Before(s.end) {
					return
				}
				if n > 0 && n%progressEvery == 0 {
					fmt.Printf("at schedule %d, with %d faults\n", s.first+n, faults.Load())
				}
				each[i]["schedule"]++
				drawn := s.of.Example(s.first + n)
				if found := run(drawn, each[i], nil); found != nil {
					faults.Add(1)
					t.Errorf("schedule %d has a fault of kind %s%s", s.first+n, found.kind, tell(s.first+n, shorten(drawn, found.kind), found.kind))
				}
			}
		})
	}
	cores.Wait()
	reached := counts{}
	for _, own := range each {
		for name, n := range own {
			reached[name] += n
		}
	}
	return reached
}

// shorten leaves out each step, and each wait, that a fault of this kind does not need.
func shorten(s schedule, kind string) schedule {
	keeps := func(steps []step) bool {
		shorter := s
		shorter.Steps = steps
		found := run(shorter, counts{}, nil)
		if found == nil || found.kind != kind {
			return false
		}
		s = shorter
		return true
	}
	for before := 0; before != len(s.Steps); {
		before = len(s.Steps)
		for i := before - 1; i >= 0; i-- {
			// The later steps come that much sooner, or else at their own times.
			without := slices.Delete(slices.Clone(s.Steps), i, i+1)
			if !keeps(without) && i < len(without) && s.Steps[i].Wait > 0 {
				without[i].Wait += s.Steps[i].Wait
				keeps(without)
			}
		}
	}
	for i := range s.Steps {
		if sooner := slices.Clone(s.Steps); sooner[i].Wait > 0 {
			sooner[i].Wait = 0
			keeps(sooner)
		}
	}
	return s
}

// report plays a schedule that has failed again, to be read.
func report(s schedule) string {
	return fmt.Sprintf("%s\nTo keep it as a test, save this in testdata:\n\n%s", story(s), s)
}

// tell gives a failed schedule's story, or saves it to be played by itself.
func tell(number int, s schedule, kind string) string {
	if *save == "" {
		return "\n" + report(s)
	}
	if err := os.WriteFile(filepath.Join(*save, fmt.Sprintf("%s-%d.json", kind, number)), []byte(s.String()+"\n"), 0o600); err != nil {
		return ": " + err.Error()
	}
	return fmt.Sprintf(", in %d steps: %s", len(s.Steps), run(s, counts{}, nil).text)
}
