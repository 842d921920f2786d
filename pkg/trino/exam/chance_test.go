package exam

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

var (
	trials    = flag.Int("releases", 2000, "how many good releases the canary's property test draws; it draws half as many bad ones")
	trialSeed = flag.Uint64("seed", 1, "its seed")
	usualRate = flag.Float64("usual", 0.05, "the highest usual share of failures that it draws")
)

// workload is the users of some clusters. Its queries are as likely to reach one as another.
type workload struct {
	*rand.Rand
	users, shapes *rand.Zipf
	// adHoc is the share of queries that have a shape of their own, and usual the share that fail on any day.
	adHoc, usual float64
	// spread is that of the logarithm of a shape's times.
	spread float64
	peers  int
	about  string
	salt   uint64
	now    time.Time
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func drawWorkload(random *rand.Rand) *workload {
	users, shapes := pick[uint64](random, 1, 3, 10, 100), pick[uint64](random, 1, 5, 30, 300)
	w := &workload{
		Rand: random, users: rand.NewZipf(random, 1.1, 3, users-1), shapes: rand.NewZipf(random, 1.1, 1, shapes-1),
		adHoc: pick(random, 0, 0.2, 1), usual: *usualRate * pick(random, 0, 0.1, 0.4, 1), spread: pick(random, 0.1, 0.5, 1), peers: random.IntN(3),
		salt: random.Uint64(), now: start,
	}
	w.about = fmt.Sprintf("%d users, %d shapes, %.0f%% ad hoc, %.1f%% usual, %d peers", users, shapes, 100*w.adHoc, 100*w.usual, w.peers)
	return w
}

var userNames = func() (names []string) {
	for i := range 100 {
		names = append(names, fmt.Sprint("user", i))
	}
	return names
}()

// trait is a number below 1 that a shape always has.
func (w *workload) trait(id shape, which uint64) float64 {
	return float64(rand.NewPCG(w.salt+which, uint64(id)).Uint64()>>11) / (1 << 53)
}

func (w *workload) query() run {
	user := w.users.Uint64()
	r := run{user: userNames[user], shape: shape(1 + user<<16 + w.shapes.Uint64()), sent: w.now, ending: succeeded}
	if w.now = w.now.Add(100 * time.Millisecond); w.Float64() < w.adHoc {
		r.shape = shape(w.Uint64())
	}
	// Shapes take from 0.1 s to 15 s, and some fail more often than others.
	r.took = time.Duration(float64(100*time.Millisecond) * math.Exp(5*w.trait(r.shape, 0)+w.spread*w.NormFloat64()))
	if w.Float64() < 2*w.usual*w.trait(r.shape, 1) {
		r.ending = failed
	}
	return r
}

// refuses plays a canary of so many queries, and judges it twenty times on the way. spoil changes those of the new
// release, and anywhere those of every cluster since the restart.
func (w *workload) refuses(queries int, spoil, anywhere func(*run)) bool {
	ev := evidence{settings: config.DefaultTrino().Canary}
	for range pick(w.Rand, 2, 5) * max(queries, 200) {
		ev.before.add(w.query())
	}
	const looks = 20
	for look := 1; look <= looks; look++ {
		for range queries / looks {
			r := w.query()
			anywhere(&r)
			spoil(&r)
			ev.own.add(r)
			for range w.peers {
				r = w.query()
				anywhere(&r)
				ev.peers.add(r)
			}
		}
		// Nothing hangs here, and slowness is judged only at the end.
		if look < looks && ev.examine(symptom{measure: fails}).Outcome == model.Failed {
			return true
		}
	}
	ev.over, ev.late = true, true
	return ev.judge().Outcome == model.Failed
}

func unchanged(*run) {}

// rate plays n canaries, and returns the share that were refused.
func rate(t *testing.T, n int, refused bool, play func(*workload) bool) float64 {
	t.Helper()
	if testing.Short() {
		t.Skip("it plays thousands of canaries")
	}
	random, count := rand.New(rand.NewPCG(*trialSeed, 2)), 0
	for range n {
		w := drawWorkload(random)
		got := play(w)
		if got {
			count++
		}
		if got != refused {
			t.Logf("refused %t: %s", got, w.about)
		}
	}
	t.Logf("%d of %d were refused", count, n)
	return float64(count) / float64(n)
}

func TestFewGoodReleasesAreRefused(t *testing.T) {
	t.Parallel()
	if got := rate(t, *trials, false, func(w *workload) bool {
		spoil, anywhere := unchanged, unchanged
		switch trouble := w.IntN(8); {
		case trouble == 0 && w.users.Uint64() > 0:
			// One of several users sends this cluster queries that fail, or the same one again and again.
			shapes, user := pick[uint64](w.Rand, 1, 1000), pick(w.Rand, "newcomer", userNames[0])
			w.about += ", and " + user + " fails"
			spoil = func(r *run) {
				if w.Float64() < 0.3 {
					r.user, r.shape, r.ending = user, shape(1<<40+w.Uint64N(shapes)), failed
				}
			}
		case trouble == 1 && w.peers > 0:
			at := w.IntN(200)
			w.about += ", and a table is dropped"
			anywhere = func(r *run) {
				if at--; at < 0 && w.trait(r.shape, 2) < 0.2 {
					r.ending = failed
				}
			}
		case trouble == 2:
			w.about += ", and it is a little slower"
			spoil = func(r *run) { r.took = r.took * 3 / 2 }
		}
		return w.refuses(pick(w.Rand, 40, 200, 600), spoil, anywhere)
	}); got > 0.001 {
		t.Errorf("%.2f%% of the good releases were refused", 100*got)
	}
}

func TestReleasesThatFailAFifthOfTheQueriesAreRefused(t *testing.T) {
	t.Parallel()
	if got := rate(t, *trials/2, true, func(w *workload) bool {
		sent := 0
		return w.refuses(200, func(r *run) {
			if sent++; sent%5 == 0 {
				r.ending = failed
			}
		}, unchanged)
	}); got < 0.99 {
		t.Errorf("only %.1f%% of the bad releases were refused", 100*got)
	}
}
