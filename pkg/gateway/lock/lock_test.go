package lock

import (
	"context"
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// room is one Lease and the true time. Each group's clock is hours away from the next one's.
type room struct {
	memory
	now    time.Time
	groups []*group
}

type group struct {
	*Lock
	room *room
	skew time.Duration
	// cut fails every request, and deaf loses the answers to writes.
	cut, deaf bool
}

var errLost = errors.New("no answer")

func (g *group) Read(context.Context) (model.Lease, error) {
	if g.cut {
		return model.Lease{}, errLost
	}
	return g.room.Read("lock"), nil
}

func (g *group) Write(_ context.Context, lease model.Lease) error {
	if err := g.room.Write("lock", lease); err != nil || !g.deaf {
		return err
	}
	return errLost
}

func newRoom() *room { return &room{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)} }

func (r *room) enter(name string) *group {
	g := &group{room: r, skew: time.Duration(len(r.groups)) * time.Hour}
	g.Lock = New(Options{Who: name, Now: g.clock, Go: func(step func()) { step() }, Stepped: func() {}})
	r.groups = append(r.groups, g)
	return g
}

func (g *group) clock() time.Time { return g.room.now.Add(g.skew) }
func (g *group) holds() bool      { return g.clock().Before(g.State().Until) }

// wish lets a second pass first.
func (g *group) wish(wish model.LockWish) {
	g.room.now = g.room.now.Add(time.Second)
	g.Keep(context.Background(), "lock", g, wish)
}

func (g *group) take() bool {
	g.wish(model.LockWish{Queue: true, Take: true})
	return g.holds()
}

func (g *group) blocked(at time.Time) { g.wish(model.LockWish{Queue: true, Blocked: at}) }
func (g *group) release()             { g.wish(model.LockWish{}) }

func TestName(t *testing.T) {
	for url, want := range map[string]string{
		"https://Gateway.example.com:8443/base": "gateway-example-com",
		"http://gateway.example.com":            "gateway-example-com",
		"http://10.0.0.1:8080":                  "10-0-0-1",
		"http://[fd00::]:8080":                  "fd00",
		"http://" + strings.Repeat("a", 300):    strings.Repeat("a", 231),
	} {
		if got := Name(url); got != "trino-rollout-gateway-"+want {
			t.Errorf("%s has the lock %s", url, got)
		}
	}
}

func TestTheLockGoesRoundInTheOrderOfArrival(t *testing.T) {
	r := newRoom()
	a, b, c := r.enter("a"), r.enter("b"), r.enter("c")
	if !a.take() || b.take() || c.take() || b.State().Ahead != "a" || r.Read("lock").Holder != "a" {
		t.Fatalf("a is not the one holder: %+v", r.Read("lock"))
	}
	var order []string
	for holder := a; len(order) < 6; {
		holder.release()
		// The last holder asks first, and the others in the wrong order.
		for _, g := range []*group{holder, c, b, a} {
			if g.take() {
				holder, order = g, append(order, g.opts.Who)
				break
			}
		}
	}
	if want := []string{"b", "c", "a", "b", "c", "a"}; !slices.Equal(order, want) {
		t.Errorf("the lock went to %v, want %v", order, want)
	}
}

func TestABlockedGroupKeepsItsPlaceAndLetsOthersPassOnlyAfterANewLook(t *testing.T) {
	r := newRoom()
	a, b := r.enter("a"), r.enter("b")
	for range 2 {
		looked := a.clock()
		a.blocked(looked)
		b.take()
		if a.blocked(looked); b.take() {
			t.Fatal("b passed on a look from before it came")
		}
		if a.blocked(a.clock()); !b.take() {
			t.Fatal("b waits for a group that cannot leave")
		}
		b.release()
	}
	if b.take() || !a.take() {
		t.Error("a has lost its place")
	}
	if a.blocked(a.clock()); a.holds() || !b.take() {
		t.Error("a keeps the lock although it cannot leave")
	}
}

func TestAGroupThatWasPassedWaitsForTheHolder(t *testing.T) {
	r := newRoom()
	a, b := r.enter("a"), r.enter("b")
	// a first sees b in the queue, and then looks again.
	for range 2 {
		a.blocked(a.clock())
		b.take()
	}
	if a.blocked(a.clock()); !b.take() {
		t.Fatal("b waits for a group that cannot leave")
	}
	if a.take() || !b.holds() {
		t.Errorf("a's older ticket took the lock from b: %+v", r.Read("lock"))
	}
}

func TestAHolderThatStopsLosesTheLockLongAfterItHasStoppedBelievingInIt(t *testing.T) {
	r := newRoom()
	a, b := r.enter("a"), r.enter("b")
	a.take()
	first := a.State()
	for began := r.now; !b.take(); {
		if r.now.Sub(began) > time.Minute {
			t.Fatal("the lock never lapses")
		}
	}
	if margin := a.clock().Sub(first.Until); margin < 10*time.Second {
		t.Errorf("b got the lock %s after the end of a's hold", margin)
	}
	if a.take() {
		t.Error("a holds the lock again as soon as it wakes")
	}
	if b.release(); !a.take() || !a.State().Since.After(first.Until) {
		t.Errorf("a's second hold is %+v, and must not vouch for what it read during the first", a.State())
	}
}

func TestAHolderThatNeverFinishesGoesToTheBack(t *testing.T) {
	r := newRoom()
	a, b := r.enter("a"), r.enter("b")
	for range 60 {
		if !a.take() {
			t.Fatal("a lost a lock that nobody else wants")
		}
	}
	b.take()
	a.take()
	if a.take() || !b.take() {
		t.Error("a keeps b waiting")
	}
}

func TestAnUnreadableQueueIsReportedAndKept(t *testing.T) {
	r := newRoom()
	if err := r.Write("lock", model.Lease{Queue: "{"}); err != nil {
		t.Fatal(err)
	}
	if a := r.enter("a"); a.take() || !strings.Contains(a.State().Err, "delete it") || r.Read("lock").Queue != "{" {
		t.Errorf("got %+v and %+v", a.State(), r.Read("lock"))
	}
}

func TestTwoNeverHoldAtOnce(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		r := newRoom()
		// Two of them have one name, as after a restart.
		groups := []*group{r.enter("a"), r.enter("a"), r.enter("b")}
		for _, draw := range rapid.SliceOfN(rapid.IntRange(0, 3*8-1), 30, 100).Draw(t, "steps") {
			switch g := groups[draw%3]; draw / 3 {
			case 0:
				g.release()
			case 1:
				g.blocked(g.clock())
			case 2:
				g.cut = !g.cut
			case 3:
				g.deaf = !g.deaf
			case 4:
				r.now = r.now.Add(9 * time.Second)
			default:
				g.take()
			}
			if len(slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return !g.holds() })) > 1 {
				t.Fatalf("two hold the lock: %+v", r.Read("lock"))
			}
		}
	})
}
