package sites

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// west is a site's API server, and a poller of it.
type west struct {
	t *testing.T
	poller
	clock    time.Time
	skew     time.Duration
	leader   string
	renewals int
	renewed  time.Time
	frozen   bool
	down     error
	statuses map[string]string
}

func newWest(t *testing.T) *west {
	w := &west{t: t, clock: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), leader: "one", statuses: map[string]string{
		"":     `{"version": 1, "daemon": {"identity": "one", "groups": ["prod", "secret"]}}`,
		"prod": `{"version": 1, "group": {"upstream": {"images": ["trino:2"]}}}`,
	}}
	w.poller = poller{name: "west", now: func() time.Time { return w.clock }}
	return w
}

func (w *west) ReadLease(context.Context, string) (model.Lease, time.Time, error) {
	if !w.frozen {
		w.renewals, w.renewed = w.renewals+1, w.clock.Add(w.skew)
	}
	return model.Lease{ResourceVersion: strconv.Itoa(w.renewals), Holder: w.leader}, w.renewed, w.down
}

func (w *west) ReadStatus(_ context.Context, group string) (string, error) {
	if group == "secret" {
		return "", apierrors.NewForbidden(schema.GroupResource{Resource: "configmaps"}, group, errors.New("no"))
	}
	return w.statuses[group], nil
}

// is polls after a while, and wants the site known for "", else unknown with these words.
func (w *west) is(after time.Duration, unknown string) model.Site {
	w.t.Helper()
	w.clock = w.clock.Add(after)
	site := w.poll(context.Background(), w)
	if site.Unknown.None() != (unknown == "") || !strings.Contains(site.Unknown.String(), unknown) || unknown != "" && len(site.Statuses)+len(site.Upstreams) > 0 {
		w.t.Fatalf("got %+v, want %q", site, unknown)
	}
	return site
}

func TestAGroupThatMayNotBeReadIsUnknownByItself(t *testing.T) {
	site := newWest(t).is(0, "")
	if len(site.Upstreams) != 1 || site.Upstreams["prod"].Images[0] != "trino:2" || !strings.Contains(site.Unread["secret"], "forbidden") {
		t.Errorf("got %+v", site)
	}
}

func TestAFrozenDaemonsStatusGoesStale(t *testing.T) {
	w := newWest(t)
	w.is(0, "")
	heard := w.is(pollEvery, "").Heard
	w.frozen = true
	w.is(10*time.Second, "")
	if site := w.is(5*time.Second, "stale"); !site.Heard.Equal(heard) {
		t.Errorf("it was last heard at %s, want %s", site.Heard, heard)
	}
	w.frozen = false
	w.is(pollEvery, "")
}

func TestOnlyARenewalProvesLifeWhereClocksDiffer(t *testing.T) {
	for frozen, want := range map[bool]string{false: "", true: "stale"} {
		w := newWest(t)
		w.skew = time.Hour
		w.is(0, "has not answered yet")
		w.frozen = frozen
		w.is(pollEvery, want)
	}
}

func TestARenewalDuringAnOutageProvesNothing(t *testing.T) {
	w := newWest(t)
	w.is(0, "")
	w.down = errors.New("no route")
	w.is(pollEvery, "no route")
	w.down, w.frozen = nil, true
	w.is(time.Hour, "stale")
	w.is(pollEvery, "stale")
}

func TestAStatusThatIsNotItsLeadersIsNotBelieved(t *testing.T) {
	w := newWest(t)
	w.leader = ""
	w.is(0, "no daemon")
	w.leader = "two"
	w.is(pollEvery, "new leader")
	w.statuses[""] = `{"version": 2}`
	w.is(pollEvery, "cannot be read by this release")
	delete(w.statuses, "")
	w.is(pollEvery, "not published")
}
