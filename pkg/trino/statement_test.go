package trino

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standin "github.com/trino-rollout/trino-rollout/development/standin/coordinator"
)

func TestProbe(t *testing.T) {
	server, c := scripted(t, standin.Script{Workers: oneWorker, QueryTime: 50 * time.Millisecond})
	c.Config.Probe = "SELECT '?' FROM t"
	wantError(t, c.Probe(t.Context()), "")
	if got := server.Statements(); !slices.Equal(got, []string{c.Config.Probe}) || server.Unfinished() != 0 {
		t.Errorf("sent %q and left %d unfinished", got, server.Unfinished())
	}
	server.Set(func(s *standin.Script) { s.ProbeError = "line 1:17: Table 't' does not exist" })
	wantError(t, c.Probe(t.Context()), "line 1:17: Table 't' does not exist (GENERIC_USER_ERROR)")
}

func TestAServerFaultReadsTheSameEachTime(t *testing.T) {
	wantError(t, &queryFailure{
		Message: "Expected response from http://10.0.0.7:8080/v1/task/20260102_030405_00042_abcde.0\nat io.trino",
		Name:    "REMOTE_TASK_ERROR", Type: "INTERNAL_ERROR",
	}, "Expected response from ... (REMOTE_TASK_ERROR)")
}

func TestAnInterruptedStatementLeavesNothingBehind(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	server, c := start(t, standin.Options{Before: func(_ *standin.Coordinator, r *http.Request) {
		if r.Method == http.MethodGet {
			interrupt()
		}
	}})
	wantError(t, c.Probe(ctx), "the request was cancelled")
	if left := server.Unfinished(); left != 0 {
		t.Errorf("%d queries were left running", left)
	}
}

func TestALinkToAnotherHostStaysOnThePod(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the link was followed") })
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_, _ = fmt.Fprintf(w, `{"id":"q","nextUri":"https://%s/next"}`, elsewhere.base().Host)
			return
		}
		_, _ = io.WriteString(w, `{"id":"q","stats":{"state":"FINISHED"}}`)
	})
	wantError(t, c.Probe(t.Context()), "")
}

func TestABadPageFailsAndCancelsTheQuery(t *testing.T) {
	const column = `{"name":"c","type":"varchar","typeSignature":{"rawType":"varchar"}}`
	for name, tc := range map[string]struct {
		status     int
		page, want string
	}{
		"empty":       {200, `{}`, errNotTrino.Error()},
		"spooled":     {200, `{"id":"q","data":{"encoding":"json","segments":[]}}`, errNotTrino.Error()},
		"a short row": {200, `{"id":"q","nextUri":"/next","columns":[` + column + `],"data":[[]]}`, errNotTrino.Error()},
		"endless":     {200, `{"id":"q","nextUri":"/next","columns":[` + column + `],"data":[["` + strings.Repeat("x", 4<<20) + `"]]}`, "the result is larger than 16 MiB"},
		"unavailable": {503, "", "the coordinator is starting or overloaded (HTTP 503)"},
	} {
		t.Run(name, func(t *testing.T) {
			var cancelled atomic.Int32
			c := serve(t, func(w http.ResponseWriter, r *http.Request) {
				switch r.Method {
				case http.MethodPost:
					_, _ = io.WriteString(w, `{"id":"q","nextUri":"/next"}`)
				case http.MethodDelete:
					cancelled.Add(1)
				default:
					w.WriteHeader(tc.status)
					_, _ = io.WriteString(w, tc.page)
				}
			})
			wantError(t, c.Probe(t.Context()), tc.want)
			if got := cancelled.Load(); got != 1 {
				t.Errorf("cancelled %d times, want once", got)
			}
		})
	}
}

func TestValidateGivesOnlyTheErrorsName(t *testing.T) {
	server, c := scripted(t, standin.Script{Workers: oneWorker, Refuse: func(q standin.Query) string {
		if q.User == "ann" && q.Catalog == "hive" && q.Schema == "web" {
			return "PERMISSION_DENIED"
		}
		return ""
	}})
	for user, want := range map[string]string{"": "", "ann": "PERMISSION_DENIED"} {
		if got, err := c.Validate(t.Context(), Query{Text: "SELECT 'é'", User: user, Catalog: "hive", Schema: "web"}); got != want || err != nil {
			t.Errorf("as %q: got %q, %v; want %q", user, got, err, want)
		}
	}
	if got := server.Statements()[0]; got != "EXPLAIN (TYPE VALIDATE) SELECT 'é'" {
		t.Errorf("sent %q", got)
	}
	if load, err := c.queries(t.Context()); load.Latest != "" || err != nil {
		t.Errorf("a validation as its owner keeps the cluster busy: %+v, %v", load, err)
	}
}

func TestTransactions(t *testing.T) {
	for _, want := range []int{0, 2} {
		_, c := scripted(t, standin.Script{Workers: oneWorker, Transactions: want})
		if got, err := c.transactions(t.Context()); got != want || err != nil {
			t.Errorf("got %d, %v; want %d", got, err, want)
		}
	}
}
