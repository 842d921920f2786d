package trino

import (
	"net/http"
	"strings"
	"testing"
	"time"

	standin "github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/pkg/config"
)

// watched follows a coordinator with a large history.
type watched struct {
	t      *testing.T
	server *standin.Coordinator
	Coordinator
	latest string
}

func watch(t *testing.T, before func(*standin.Coordinator, *http.Request)) *watched {
	t.Helper()
	server, c := start(t, standin.Options{Script: standin.Script{Workers: oneWorker}, Before: before})
	finish(server, standin.Query{User: "analyst", Text: strings.Repeat("x", largeList/10)}, 20)
	c.Memory = new(Memory)
	return &watched{t: t, server: server, Coordinator: c}
}

// want insists on a new answer. ended says whether it must show that somebody's query has come or gone.
func (w *watched) want(unfinished int, ended bool, downloads int) {
	w.t.Helper()
	asked := time.Now()
	got, asOf, err := w.Load(w.t.Context(), asked)
	if err != nil || asOf.Before(asked) || got.Unfinished != unfinished || unfinished == 0 && ended != (got.Latest != w.latest) {
		w.t.Errorf("got %+v, %v after %q; want %d unfinished, and ended to be %v", got, err, w.latest, unfinished, ended)
	}
	if got := w.server.Downloads(); got != downloads {
		w.t.Errorf("the list was downloaded %d times, want %d", got, downloads)
	}
	w.latest = got.Latest
}

func TestALargeListIsDownloadedOnce(t *testing.T) {
	w := watch(t, nil)
	w.want(0, true, 1)
	w.want(0, false, 1)
	for _, state := range append(unfinishedStates, "NOT_YET_INVENTED") {
		id := w.server.Begin(standin.Query{User: "analyst", State: state})
		w.want(1, false, 1)
		w.server.End(id)
		w.want(0, true, 1)
	}
	finish(w.server, other, 1)
	w.want(0, true, 1)
	wantError(t, w.Probe(t.Context()), "")
	w.want(0, false, 1)
}

func TestAStatementOfOursOnItsWayHidesNoQuery(t *testing.T) {
	w := watch(t, nil)
	w.want(0, true, 1)
	w.Memory.countOwn(1)
	w.server.Begin(other)
	w.want(1, false, 1)
}

func TestALostRightIsNeverIdle(t *testing.T) {
	t.Parallel()
	w := watch(t, nil)
	w.want(0, true, 1)
	w.server.Set(func(s *standin.Script) { s.HideOthers = true })
	w.server.Begin(other)
	w.want(1, false, 1)
	_, _, err := w.Load(t.Context(), time.Now())
	wantError(t, err, lacksView)
}

func TestAFilterThatDoesNothingIsTriedOnce(t *testing.T) {
	w := watch(t, func(_ *standin.Coordinator, r *http.Request) {
		if r.URL.Path == "/v1/query" {
			r.URL.RawQuery = ""
		}
	})
	w.want(0, true, 1)
	for range 3 {
		id := w.server.Begin(other)
		w.want(1, false, 2)
		w.server.End(id)
		w.want(0, true, 2)
	}
}

func TestIgnoredQueriesKeepNoClusterBusy(t *testing.T) {
	monitor := standin.Query{User: "monitor"}
	w := watch(t, nil)
	w.Config.IgnoreQueries = &config.QueryFilter{Matches: []config.QueryMatch{{User: monitor.User}}}
	w.server.Begin(monitor)
	w.want(0, true, 1)
	finish(w.server, monitor, 1)
	// Only the history says whose query that was, so until somebody insists the old answer is given, with its age.
	asked := time.Now()
	if _, asOf, err := w.Load(t.Context(), time.Time{}); err != nil || !asOf.Before(asked) {
		t.Errorf("got an answer as of %s, %v; want the old one", asOf, err)
	}
	w.want(0, false, 2)
	id := w.server.Begin(other)
	w.want(1, false, 2)
	w.server.End(id)
	w.want(0, true, 3)
}

func TestTransactionsAreCountedAgainOnlyAfterAQuery(t *testing.T) {
	w := watch(t, nil)
	counts := func(want, statements int) {
		t.Helper()
		if got, err := w.transactions(t.Context()); got != want || err != nil || len(w.server.Statements()) != statements {
			t.Errorf("got %d, %v after %q; want %d after %d statements", got, err, w.server.Statements(), want, statements)
		}
	}
	w.want(0, true, 1)
	counts(0, 1)
	w.want(0, false, 1)
	counts(0, 1)
	finish(w.server, other, 1)
	w.server.Set(func(s *standin.Script) { s.Transactions = 1 })
	w.want(0, true, 1)
	counts(1, 2)
}
