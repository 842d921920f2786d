package trino

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	standin "github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestAStringIsCutBetweenItsEscapes(t *testing.T) {
	const text = `["a\"\\\u00e9\\\"z","b"]`
	var whole []string
	if err := json.Unmarshal([]byte(text), &whole); err != nil {
		t.Fatal(err)
	}
	for limit := 1; limit < len(text); limit++ {
		var got []string
		if err := newStream(iotest.OneByteReader(strings.NewReader(text)), limit).next().Decode(&got); err != nil {
			t.Fatalf("cut at %d: %v", limit, err)
		}
		kept := strings.TrimSuffix(got[0], string(cutMark))
		if len(got) != 2 || got[1] != "b" || !strings.HasPrefix(whole[0], kept) || wasCut(got[0]) == (kept == whole[0]) {
			t.Errorf("cut at %d: got %q", limit, got)
		}
	}
}

// padded answers one path with so many MiB of filler between two texts, and has one query counted as unfinished.
func padded(t *testing.T, path, before, filler string, mebibytes int, after string) Coordinator {
	t.Helper()
	chunk := []byte(strings.Repeat(filler, 1<<20/len(filler)))
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != path {
			_, _ = fmt.Fprintf(w, "%[1]sSubmittedQueries 1\n%[1]sCompletedQueries 0\n", "trino_execution_name_QueryManager_")
			return
		}
		_, _ = io.WriteString(w, before)
		for range mebibytes {
			_, _ = w.Write(chunk)
		}
		_, _ = io.WriteString(w, after)
	})
}

// wantSmall counts all that is allocated, so no test beside it may be running.
func wantSmall(t *testing.T, do func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > 8 {
		t.Errorf("allocated %d MiB, want at most 8", used)
	}
}

func TestAHugeAnswerTakesLittleMemory(t *testing.T) {
	const entry = `[{"queryId":"q","state":"RUNNING","session":{"user":"ann"},`
	t.Run("a query's text", func(t *testing.T) {
		// All of it is read, within a request's timeout and under the race detector. make test SUITE=slow has 150 MiB.
		c := padded(t, "/v1/query", entry+`"query":"`, `x\"`, 15, `"}]`)
		wantSmall(t, func() { wantQueries(t, c, model.Queries{Unfinished: 1}) })
	})
	for name, parts := range map[string][3]string{"an array": {`"a":[`, "1,", "1]}]"}, "a number": {`"a":`, "1", "}]"}, "spaces": {`"a":1}`, " ", "]"}} {
		t.Run(name, func(t *testing.T) {
			c := padded(t, "/v1/query", entry+parts[0], parts[1], 150, parts[2])
			wantSmall(t, func() {
				_, err := c.queries(t.Context())
				wantError(t, err, "one part of the answer is larger than 1 MiB")
			})
		})
	}
	const page = `{"id":"q","stats":{"state":"FINISHED"},"columns":[{"name":"c"}],"data":[[`
	t.Run("a probe's row", func(t *testing.T) {
		c := padded(t, "/v1/statement", page+`"`, "x", 15, `"]]}`)
		wantSmall(t, func() { wantError(t, c.Probe(t.Context()), "") })
	})
	t.Run("a probe's nesting", func(t *testing.T) {
		c := padded(t, "/v1/statement", page, "[", 15, "")
		wantSmall(t, func() { wantError(t, c.Probe(t.Context()), errNotTrino.Error()) })
	})
}

func TestHistory(t *testing.T) {
	server, c := scripted(t, standin.Script{})
	finish(server, own, 1)
	failed := server.Begin(standin.Query{User: "ann", Source: "cli", Catalog: "hive", Schema: "web", Text: "SELECT 1"})
	server.Fail(failed, "CATALOG_NOT_FOUND", "USER_ERROR")
	long := server.Begin(standin.Query{User: "bob", Text: strings.Repeat("x", maxTextBytes+1), Type: "INSERT"})
	var got []Query
	wantError(t, c.History(t.Context(), func(q Query) {
		if q.Created.IsZero() || q.Ended.IsZero() == q.done() {
			t.Errorf("%s has the times %s and %s", q.ID, q.Created, q.Ended)
		}
		q.Created, q.Ended, q.Elapsed, q.TimeZone = Query{}.Created, Query{}.Ended, 0, ""
		got = append(got, q)
	}), "")
	want := []Query{
		{ID: failed, State: "FAILED", User: "ann", Source: "cli", Catalog: "hive", Schema: "web", Text: "SELECT 1", Type: "SELECT", ErrorName: "CATALOG_NOT_FOUND", ErrorType: "USER_ERROR"},
		{ID: long, State: "RUNNING", User: "bob", Type: "INSERT"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
