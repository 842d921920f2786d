package trino

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	standin "github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/pkg/config"
)

func TestHowLongAClientMayBeFetching(t *testing.T) {
	for name, tc := range map[string]struct {
		query standin.Query
		fails bool
		want  time.Duration
	}{
		"a quick reader":              {},
		"a slow reader":               {query: standin.Query{Finishing: time.Minute}, want: 2 * time.Minute},
		"a very slow reader":          {query: standin.Query{Finishing: time.Hour}, want: 5 * time.Minute},
		"a slow commit":               {query: standin.Query{Type: "INSERT", Finishing: time.Minute}},
		"a result that came inline":   {query: standin.Query{Spools: true}},
		"a spooled result":            {query: standin.Query{Spools: true, SpooledBytes: 120 << 20}, want: 7 * time.Minute},
		"a huge spooled result":       {query: standin.Query{Spools: true, SpooledBytes: 1 << 62}, want: 15 * time.Minute},
		"a spooled query that failed": {query: standin.Query{Spools: true, SpooledBytes: 1}, fails: true},
		"one that the config ignores": {query: standin.Query{Source: "monitor", Spools: true, SpooledBytes: 1}},
	} {
		server, c := scripted(t, standin.Script{})
		c.Config.IgnoreQueries = &config.QueryFilter{Matches: []config.QueryMatch{{Source: "monitor"}}}
		tc.query.User = "analyst"
		if id := server.Begin(tc.query); tc.fails {
			server.Fail(id, "ANY", "USER_ERROR")
		} else {
			server.End(id)
		}
		ended := time.Now()
		by, err := c.fetchedBy(t.Context())
		if got := max(0, by.Sub(ended)).Round(time.Minute); err != nil || got != tc.want {
			t.Errorf("%s: got %s and %v, want %s", name, got, err, tc.want)
		}
	}
}

func TestASpooledResultOfUnknownSizeIsWaitedFor(t *testing.T) {
	ended := time.Now().UTC().Truncate(time.Second)
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/metrics" {
			fmt.Fprint(w, "trino_execution_name_QueryManager_SubmittedQueries 1\ntrino_execution_name_QueryManager_CompletedQueries 1\n")
			return
		} else if r.URL.Path != "/v1/query" {
			fmt.Fprint(w, `{"queryStats":{"operatorSummaries":[]}}`)
			return
		}
		fmt.Fprintf(w, `[{"queryId":"q","state":"FINISHED","session":{"queryDataEncoding":"json"},"queryStats":{"endTime":%q}}]`, ended.Format(time.RFC3339))
	})
	if by, err := c.fetchedBy(t.Context()); err != nil || by.Sub(ended) != 5*time.Minute {
		t.Errorf("got %s after its end, and %v", by.Sub(ended), err)
	}
}

func TestASpooledQueryIsNoticedBesideAnyHistory(t *testing.T) {
	for _, history := range []int{0, 2 * largeList} {
		server, c := scripted(t, standin.Script{})
		c.Memory = new(Memory)
		server.End(server.Begin(standin.Query{User: "analyst", Text: strings.Repeat("x", history)}))
		fetches := func() bool {
			_, _, err := c.Load(t.Context(), time.Now())
			by, errBy := c.fetchedBy(t.Context())
			if err != nil || errBy != nil {
				t.Fatal(err, errBy)
			}
			return time.Until(by) > time.Minute
		}
		if fetches() || server.Downloads() != 1 {
			t.Fatalf("an idle coordinator is busy, or took %d downloads", server.Downloads())
		}
		server.End(server.Begin(standin.Query{User: "analyst", Spools: true, SpooledBytes: 1}))
		c.Memory.fetching.at = time.Now().Add(-downloadPause)
		if !fetches() {
			t.Errorf("beside %d bytes of history, the download is missed", history)
		}
	}
}

func TestAWorkerIsAskedOnItsOwnPortWithNoLogin(t *testing.T) {
	server, c := start(t, standin.Options{Script: standin.Script{NotCoordinator: true}, Before: func(_ *standin.Coordinator, r *http.Request) {
		if r.Header.Get("Authorization")+r.Header.Get("X-Key") != "" {
			t.Errorf("the worker was sent %v", r.Header)
		}
	}})
	c.Ports.HTTP, c.Config.Port, c.Config.Scheme = c.Config.Port, 1, "https"
	c.Config.PasswordFile, c.Config.Headers = "/absent", map[string]string{"X-Key": "k"}
	for state, want := range map[string]bool{"ACTIVE": false, "SHUTTING_DOWN": true, "DRAINING": true} {
		server.Set(func(s *standin.Script) { s.State = state })
		if got, err := c.Stopping(t.Context()); got != want || err != nil {
			t.Errorf("%s gives %t and %v", state, got, err)
		}
	}
}
