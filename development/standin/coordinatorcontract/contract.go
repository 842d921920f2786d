// Package coordinatorcontract is what the checks rely on a coordinator to do. The scripted one and real Trino both run it.
package coordinatorcontract

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/httpclient"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

// Subject is a coordinator that has a login, and the catalogs tpch and hidden. The daemon's user may read
// tpch.tiny.nation, but may neither access hidden nor impersonate anybody.
type Subject struct {
	trino.Coordinator
	// User may read tpch, and has the daemon's password.
	User string
}

const (
	nation   = "SELECT name FROM tpch.tiny.nation"
	prepared = nation + " WHERE nationkey = ?"
)

// Run tests a coordinator.
func Run(t *testing.T, s Subject) {
	t.Run("validation", func(t *testing.T) {
		for name, tc := range map[string]struct {
			query trino.Query
			want  string
		}{
			"a valid query":                      {trino.Query{Text: nation}, ""},
			"a catalog that is not there":        {trino.Query{Text: "SELECT 1 FROM gone.information_schema.schemata"}, "CATALOG_NOT_FOUND"},
			"one that may not be accessed":       {trino.Query{Text: `SELECT 1 FROM "hidden".information_schema.schemata`}, "PERMISSION_DENIED"},
			"another user's name":                {trino.Query{Text: nation, User: s.User}, "PERMISSION_DENIED"},
			"a prepared statement":               {trino.Query{Text: "EXECUTE s1 USING 1", Prepared: prepared, PreparedAs: "s1"}, ""},
			"one that names a missing catalog":   {trino.Query{Text: "EXECUTE s1", Prepared: "SELECT 1 FROM gone.s.t", PreparedAs: "s1"}, "CATALOG_NOT_FOUND"},
			"one that is not sent":               {trino.Query{Text: "EXECUTE s1 USING 1"}, "NOT_FOUND"},
			"an immediate one, with the catalog": {trino.Query{Text: "EXECUTE IMMEDIATE '" + prepared + "' USING 1"}, ""},
			"an immediate one, without":          {trino.Query{Text: "EXECUTE IMMEDIATE 'SELECT ? FROM gone.s.t' USING 1"}, "CATALOG_NOT_FOUND"},
		} {
			if got, err := s.Validate(t.Context(), tc.query); got != tc.want || err != nil {
				t.Errorf("%s: got %q, %v; want %q", name, got, err, tc.want)
			}
		}
	})
	t.Run("catalogs", func(t *testing.T) {
		if got, err := s.Catalogs(t.Context()); !slices.Equal(got, []string{"system", "tpch"}) {
			t.Errorf("got %q, %v", got, err)
		}
	})
	t.Run("a query's entry has its session", func(t *testing.T) {
		sent := trino.Query{
			Text: "EXECUTE mine USING 7", Prepared: prepared, PreparedAs: "mine",
			User: s.User, Catalog: "tpch", Schema: "tiny", Path: "tpch.tiny", TimeZone: "Europe/Berlin", Properties: "query_max_run_time=1h",
		}
		if err := s.send(t.Context(), sent); err != nil {
			t.Fatal(err)
		}
		var got trino.Query
		err := s.History(t.Context(), func(q trino.Query) {
			if q.Text == sent.Text {
				got = q
			}
		})
		sent.ID, sent.State, sent.Type, sent.Created, sent.Ended, sent.Elapsed, sent.Finishing = got.ID, got.State, "SELECT", got.Created, got.Ended, got.Elapsed, got.Finishing
		if got != sent || got.Elapsed <= 0 || err != nil {
			t.Fatalf("got %+v, %v\nwant %+v", got, err, sent)
		}
		if views, whole, err := s.Views(t.Context(), got.ID); len(views) > 0 || !whole || err != nil {
			t.Errorf("it has read the views %q, %t, %v", views, whole, err)
		}
		got.User = ""
		if name, err := s.Validate(t.Context(), got); name != "" || err != nil {
			t.Errorf("its validation gives %q, %v", name, err)
		}
	})
}

// send runs a query as a user's client would.
func (s Subject) send(ctx context.Context, q trino.Query) error {
	address, err := url.Parse(s.URL())
	if err != nil {
		return err
	}
	login := s.Config.Credentials
	login.User = q.User
	client := httpclient.New(httpclient.Options{Credentials: login, DialAddress: address.Host})
	if s.DNSName != "" {
		address.Host = s.DNSName + ":" + address.Port()
	}
	for method, link, body := http.MethodPost, address.String()+"/v1/statement", q.Text; link != ""; method, body = http.MethodGet, "" {
		req, err := http.NewRequestWithContext(ctx, method, link, strings.NewReader(body))
		if err != nil {
			return err
		}
		for name, value := range map[string]string{
			"User": q.User, "Catalog": q.Catalog, "Schema": q.Schema, "Path": q.Path, "Time-Zone": q.TimeZone, "Session": q.Properties,
			"Prepared-Statement": "other=SELECT+1," + q.PreparedAs + "=" + url.QueryEscape(q.Prepared),
		} {
			req.Header.Set("X-Trino-"+name, value)
		}
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		var page struct {
			NextURI string
			Error   struct{ Message string }
		}
		if err := errors.Join(json.NewDecoder(resp.Body).Decode(&page), resp.Body.Close()); err != nil {
			return err
		}
		if link = page.NextURI; page.Error.Message != "" {
			return errors.New(page.Error.Message)
		}
	}
	return nil
}
