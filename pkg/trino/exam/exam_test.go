package exam

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

// fake is a coordinator whose history the test writes.
type fake struct {
	history []trino.Query
	// refuses has the error for the texts that hold a word, and down fails every request.
	refuses map[string]string
	down    error
	// views has a view's definition by the word that names it.
	views    map[string]string
	catalogs []string

	mu        sync.Mutex
	validated []trino.Query
}

func (f *fake) URL() string { return "http://10.0.0.1:8080" }

func (f *fake) Catalogs(context.Context) ([]string, error) { return slices.Clone(f.catalogs), f.down }

func (f *fake) History(_ context.Context, each func(trino.Query)) error {
	for _, q := range f.history {
		each(q)
	}
	return f.down
}

func (f *fake) Views(_ context.Context, id string) (texts []string, whole bool, _ error) {
	for name, text := range f.views {
		if slices.ContainsFunc(f.history, func(q trino.Query) bool { return q.ID == id && strings.Contains(q.Text, name) }) {
			texts = append(texts, text)
		}
	}
	return texts, true, f.down
}

const hangs = "hangs"

func (f *fake) Validate(_ context.Context, q trino.Query) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.validated = append(f.validated, q)
	for word, name := range f.refuses {
		if strings.Contains(q.Text+q.Prepared, word) && name == hangs {
			return "", trino.ErrUnfinished
		} else if strings.Contains(q.Text+q.Prepared, word) {
			return name, nil
		}
	}
	return "", f.down
}

// ran adds n queries that were sent so long ago, and took 200 ms. errorName is "" for success.
func (f *fake) ran(n int, user, text, errorName string, ago time.Duration) *fake {
	for range n {
		at := start.Add(-ago)
		q := trino.Query{ID: fmt.Sprint("q", len(f.history)), State: "FINISHED", Type: "SELECT", User: user, Text: text, Created: at, Ended: at, Elapsed: 200 * time.Millisecond}
		if q.ErrorName = errorName; errorName != "" {
			q.State = "FAILED"
		}
		f.history = append(f.history, q)
	}
	return f
}

var start = time.Now()

// subject has both checks configured, and a canary whose time is up.
func subject(own *fake, peers ...*fake) Subject {
	s := Subject{
		Exam: model.Exam{Cluster: model.Key{Namespace: "ns", Name: "a"}, Before: model.Baseline{Sample: "r1"}, Until: start.Add(-time.Hour)}, Own: own,
		Settings: config.DefaultTrino(),
	}
	s.Settings.Rehearse.Implied, s.Settings.Canary.Implied = false, false
	for _, peer := range peers {
		if peer != nil {
			s.Others = append(s.Others, peer)
		}
	}
	return s
}

func answer(t *testing.T, e *Examiner, topic model.Topic, s Subject) string {
	t.Helper()
	found, err := e.Answer(t.Context(), topic, s)
	said := fmt.Sprintf("%s: %s", found.Outcome, found.Note)
	if err != nil {
		said = fmt.Sprintf("error: %v", err)
	} else if found.Moot {
		said = "moot: " + found.Note
	}
	if strings.Contains(said, "secret") {
		t.Errorf("%q quotes a secret", said)
	}
	return said
}

func want(t *testing.T, got, prefix string) {
	t.Helper()
	if !strings.HasPrefix(got, prefix) {
		t.Errorf("got %q, want %q", got, prefix)
	}
}

func TestPromQL(t *testing.T) {
	const nothing = `{"status":"success","data":{"resultType":"vector","result":[]}`
	for name, tc := range map[string]struct{ failIf, body, want string }{
		"a store is down":        {"up == 0", nothing + `,"warnings":["a store is down"]}`, "error: promql.failIf is answered only in part: a store is down"},
		"Thanos gives a hint":    {"rate(up[1m]) > 0", nothing + `,"warnings":["PromQL info: metric might not be a counter"]}`, "passed: failIf returns nothing"},
		"a scalar":               {"1", `{"status":"success","data":{"resultType":"scalar","result":[1,"0"]}}`, "error: promql.failIf returns no instant vector"},
		"no data":                {"up", `{"status":"success"}`, "error"},
		"a page":                 {"up", `<html>`, "error: promql.failIf is not answered"},
		"a sample":               {"absent(upp)", `{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":[1,"1"]}]}}`, "failed: promql.failIf returns"},
		"a misspelt metric":      {`sum by (pod) (rate(upp{pod=~"{cluster}-.*"}[5m])) / up > 0`, nothing + "}", "unable: promql.failIf names the metric upp,"},
		"the same, as a label":   {`{__name__="upp"} > 0`, nothing + "}", "unable: promql.failIf names the metric upp,"},
		"a pattern is not asked": {`{__name__=~"errors_total"} > 0`, nothing + "}", "passed"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, "/label/__name__/values") {
					_, _ = fmt.Fprint(w, `{"status":"success","data":["up"]}`)
					return
				}
				_, _ = fmt.Fprint(w, tc.body)
			}))
			defer server.Close()
			s := subject(nil)
			s.Settings.Canary.PromQL = &config.PromQL{URL: server.URL, FailIf: tc.failIf}
			want(t, answer(t, new(Examiner), model.TopicPromQL, s), tc.want)
		})
	}
}

func TestTheHook(t *testing.T) {
	for status, said := range map[int]string{
		200: "passed", 204: "passed", 400: "failed: the hook answers HTTP 400", 404: "failed", 500: "error: the answer is HTTP 500",
		302: "error: the answer is a redirect", 0: "error: no answer in time",
	} {
		var posted []byte
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if posted, _ = io.ReadAll(r.Body); status == 0 {
				<-r.Context().Done()
				return
			}
			http.Error(w, "cannot "+r.URL.Path, status)
		}))
		s := subject(&fake{})
		s.Group, s.Release, s.Settings.Hook = "trino", "r2", &config.Hook{URLFile: filepath.Join(t.TempDir(), "url"), Timeout: time.Minute}
		if status == 0 {
			s.Settings.Hook.Timeout = 50 * time.Millisecond
		}
		if err := os.WriteFile(s.Settings.Hook.URLFile, []byte("\ufeff"+server.URL+"/secret\r\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		want(t, answer(t, new(Examiner), model.TopicHook, s), said)
		if server.Close(); status != 0 {
			want(t, string(posted), `{"group":"trino","namespace":"ns","cluster":"a","coordinator":"http://10.0.0.1:8080","release":"r2"}`)
		}
	}
}

func TestCatalogsThatTheDaemonIsNotShownAreFoundByName(t *testing.T) {
	own := shop().ran(1, "eve", `SELECT o.address.city FROM "Odd-One".s.t o`, "", 0).ran(1, "eve", "SELECT 1 FROM typo.s.t", "CATALOG_NOT_FOUND", 0)
	own.catalogs = []string{"tpch", "system"}
	own.refuses = map[string]string{`"shop"`: denied, `"o"`: "CATALOG_NOT_FOUND", `"gone"`: "CATALOG_NOT_FOUND"}
	for search, hidden := range map[bool]string{false: "[shop]", true: "[odd-one shop]"} {
		s := subject(own)
		s.Catalogs, s.Search = []string{"gone", "shop", "tpch"}, search
		if found, err := findCatalogs(t.Context(), s); err != nil || fmt.Sprint(found.Catalogs, found.Hidden) != "[tpch] "+hidden {
			t.Errorf("with search %t: found %+v, %v", search, found, err)
		}
	}
}
