package trino

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	standin "github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const lacksView = "user trino-rollout lacks the right to view the queries of all users"

var (
	own   = standin.Query{User: "trino-rollout", Source: source}
	other = standin.Query{User: "analyst"}
)

func (c Coordinator) queries(ctx context.Context) (model.Queries, error) {
	load, _, err := c.Load(ctx, time.Time{})
	return load, err
}

func TestWhatRemainsTakesOneDownload(t *testing.T) {
	var lists atomic.Int32
	_, c := start(t, standin.Options{Script: standin.Script{Workers: oneWorker}, Before: func(_ *standin.Coordinator, r *http.Request) {
		if r.URL.Path == "/v1/query" {
			lists.Add(1)
		}
	}})
	if load, _, err := c.Remaining(t.Context(), time.Time{}); load != (model.Queries{}) || err != nil || lists.Load() != 1 {
		t.Errorf("got %+v, %v after %d downloads", load, err, lists.Load())
	}
}

func wantQueries(t *testing.T, c Coordinator, want model.Queries) {
	t.Helper()
	got, err := c.queries(t.Context())
	if err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func finish(server *standin.Coordinator, q standin.Query, count int) (ids []string) {
	for range count {
		id := server.Begin(q)
		server.End(id)
		ids = append(ids, id)
	}
	return ids
}

func TestEveryUnfinishedStateCounts(t *testing.T) {
	server, c := scripted(t, standin.Script{})
	wantQueries(t, c, model.Queries{})
	states := []string{"QUEUED", "WAITING_FOR_RESOURCES", "DISPATCHING", "PLANNING", "STARTING", "RUNNING", "FINISHING", "NOT_YET_INVENTED"}
	for _, state := range states {
		server.Begin(standin.Query{User: "analyst", State: state})
	}
	wantQueries(t, c, model.Queries{Unfinished: len(states), Waiting: 3})
}

func TestOwnQueriesNeedBothUserAndSource(t *testing.T) {
	server, c := scripted(t, standin.Script{})
	server.Begin(own)
	wantQueries(t, c, model.Queries{})
	server.Begin(standin.Query{User: own.User, Source: "trino-cli"})
	server.Begin(standin.Query{User: "analyst", Source: source})
	wantQueries(t, c, model.Queries{Unfinished: 2})
}

func TestLatestFollowsTheLastEndOfAnothersQuery(t *testing.T) {
	server, c := scripted(t, standin.Script{})
	long := server.Begin(other)
	short := finish(server, other, 2)
	wantQueries(t, c, model.Queries{Unfinished: 1, Latest: short[1]})
	server.End(long)
	wantQueries(t, c, model.Queries{Latest: long})
	finish(server, own, 1)
	server.Expire(short[0])
	wantQueries(t, c, model.Queries{Latest: long})
}

func TestAUserWhoSeesOnlyTheirOwnIsFoundOut(t *testing.T) {
	for name, history := range map[string]func(*standin.Coordinator){
		"by a query that no gauge counts": func(s *standin.Coordinator) {
			finish(s, own, minHistory)
			s.Begin(standin.Query{User: "analyst", State: "FINISHING"})
		},
		"by a history that is too short": func(s *standin.Coordinator) { finish(s, other, 1) },
		"by gaps between its own ids": func(s *standin.Coordinator) {
			finish(s, own, minHistory)
			finish(s, other, maxSkipped+1)
			finish(s, own, 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, c := scripted(t, standin.Script{HideOthers: true})
			history(server)
			_, err := c.queries(t.Context())
			wantError(t, err, lacksView)
		})
	}
}

func TestExpiryIsNotTakenForHiding(t *testing.T) {
	server, c := scripted(t, standin.Script{})
	long := server.Begin(own)
	expired := finish(server, other, 20)
	server.End(long)
	finish(server, own, minHistory)
	for _, id := range expired {
		server.Expire(id)
	}
	wantQueries(t, c, model.Queries{})
}

// duringEachList returns a coordinator on which something happens between the first totals and the list.
func duringEachList(t *testing.T, script standin.Script, happen func(*standin.Coordinator)) (*standin.Coordinator, Coordinator) {
	t.Helper()
	return start(t, standin.Options{Script: script, Before: func(s *standin.Coordinator, r *http.Request) {
		if r.URL.Path == "/v1/query" {
			happen(s)
		}
	}})
}

func TestQueriesThatComeAndGoDuringAReadingAreBusyAndNotHidden(t *testing.T) {
	t.Parallel()
	_, c := duringEachList(t, standin.Script{}, func(s *standin.Coordinator) { finish(s, other, 1) })
	if got, err := c.queries(t.Context()); err != nil || got.Unfinished != 1 {
		t.Errorf("got %+v, %v; want one unfinished", got, err)
	}
}

func TestTheDaemonsOwnQueriesDoNotStandInForAHiddenOne(t *testing.T) {
	for name, happen := range map[string]func(*standin.Coordinator){
		"one starts":         func(s *standin.Coordinator) { s.Begin(own) },
		"one comes and goes": func(s *standin.Coordinator) { finish(s, own, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, c := duringEachList(t, standin.Script{HideOthers: true}, happen)
			server.Begin(other)
			_, err := c.queries(t.Context())
			wantError(t, err, "queries came and went during each check that user trino-rollout may view those of all users")
		})
	}
}

func TestAListThatCannotBeCheckedIsAnError(t *testing.T) {
	_, c := scripted(t, standin.Script{DenySystemInformation: true})
	_, err := c.queries(t.Context())
	wantError(t, err, "user trino-rollout lacks the right to read system information")
}

func TestABrokenListIsAnError(t *testing.T) {
	for _, list := range []string{"", "null", "{}", "[", "[{}]", "[1]", `[{"queryId":"q","state":"FINISHED"}`} {
		c := serve(t, func(w http.ResponseWriter, r *http.Request) {
			answer := queryManager + "SubmittedQueries 0\n" + queryManager + "CompletedQueries 0\n"
			if r.URL.Path == "/v1/query" {
				answer = list
			}
			_, _ = io.WriteString(w, answer)
		})
		_, err := c.queries(t.Context())
		wantError(t, err, "the answer is not what Trino sends")
	}
}
