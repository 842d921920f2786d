package coordinator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// pollWait stands in for Trino's long poll, so that a client which waits does not spin.
const pollWait = 20 * time.Millisecond

func (c *Coordinator) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/info", c.serveInfo)
	mux.HandleFunc("GET /v1/info/state", func(w http.ResponseWriter, _ *http.Request) { reply(w, cmp.Or(c.script.State, "ACTIVE")) })
	mux.HandleFunc("GET /v1/query", c.serveQueries)
	mux.HandleFunc("GET /v1/query/{id}", c.serveDetail)
	mux.HandleFunc("GET /metrics", c.serveMetrics)
	mux.HandleFunc("GET /v1/jmx/mbean/{bean}/{attribute}", c.serveAttribute)
	mux.HandleFunc("POST /v1/statement", c.submit)
	mux.HandleFunc("GET /v1/statement/executing/{id}/{slug}/{token}", c.poll)
	mux.HandleFunc("DELETE /v1/statement/executing/{id}/{slug}/{token}", c.cancel)
	mux.HandleFunc("DELETE /v1/query/{id}", c.cancel)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.opts.Before != nil {
			c.opts.Before(c, r)
		}
		select {
		case <-time.After(c.delay(r)):
		case <-r.Context().Done():
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		switch s := c.script; {
		case s.Status != 0 || s.Nonsense != "":
			w.WriteHeader(cmp.Or(s.Status, http.StatusOK))
			_, _ = io.WriteString(w, s.Nonsense)
		case r.Header.Get("X-Forwarded-Proto") != "" && !s.ProcessForwarded:
			http.Error(w, "Server configuration does not allow processing of the X-Forwarded-Proto header", http.StatusNotAcceptable)
		case strings.HasPrefix(r.URL.Path, "/v1/info"):
			mux.ServeHTTP(w, r)
		case s.NeedsHTTPS && r.TLS == nil && r.Header.Get("X-Forwarded-Proto") != "https":
			http.Error(w, "Error 403 Forbidden: Authentication over HTTP is not enabled", http.StatusForbidden)
		case !s.admits(r):
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

func (c *Coordinator) delay(r *http.Request) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if strings.HasSuffix(r.URL.Path, "/"+waitingToken) {
		return c.script.Delay + pollWait
	}
	return c.script.Delay
}

func (s Script) admits(r *http.Request) bool {
	switch _, password, _ := r.BasicAuth(); {
	case s.Token != "":
		return r.Header.Get("Authorization") == "Bearer "+s.Token
	case s.Password != "":
		return password == s.Password
	}
	return userOf(r) != "" || strings.HasPrefix(r.URL.Path, "/v1/statement/")
}

func userOf(r *http.Request) string {
	login, _, _ := r.BasicAuth()
	return cmp.Or(r.Header.Get("X-Trino-User"), login)
}

func reply[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value)
}

func (c *Coordinator) serveInfo(w http.ResponseWriter, _ *http.Request) {
	type nodeVersion struct {
		Version string `json:"version"`
	}
	reply(w, struct {
		NodeVersion nodeVersion `json:"nodeVersion"`
		Coordinator bool        `json:"coordinator"`
		Starting    bool        `json:"starting"`
	}{nodeVersion{c.script.version()}, !c.script.NotCoordinator, c.script.Starting})
}

func (c *Coordinator) serveQueries(w http.ResponseWriter, r *http.Request) {
	if c.script.Starting {
		http.Error(w, "Trino server is still initializing", http.StatusInternalServerError)
		return
	}
	type session struct {
		User     string `json:"user"`
		Source   string `json:"source,omitempty"`
		Catalog  string `json:"catalog,omitempty"`
		Schema   string `json:"schema,omitempty"`
		Encoding string `json:"queryDataEncoding,omitempty"`
		TimeZone string `json:"timeZone"`
		Path     struct {
			Raw string `json:"rawPath"`
		} `json:"path"`
		Properties map[string]string `json:"systemProperties"`
		Prepared   map[string]string `json:"preparedStatements"`
	}
	type stats struct {
		Created   time.Time `json:"createTime"`
		Ended     time.Time `json:"endTime,omitzero"`
		Elapsed   string    `json:"elapsedTime"`
		Finishing string    `json:"finishingTime"`
	}
	type errorCode struct {
		Name string `json:"name"`
		Type string `json:"type"`
	}
	type entry struct {
		ID        string    `json:"queryId"`
		Session   session   `json:"session"`
		State     string    `json:"state"`
		Text      string    `json:"query"`
		Prepared  string    `json:"preparedQuery,omitempty"`
		Stats     stats     `json:"queryStats"`
		ErrorType string    `json:"errorType,omitempty"`
		ErrorCode errorCode `json:"errorCode,omitzero"`
		Type      string    `json:"queryType"`
	}
	state := r.URL.Query().Get("state")
	if state == "" {
		c.downloads++
	}
	entries := []entry{}
	for _, q := range c.queries {
		if c.script.HideOthers && q.User != userOf(r) || state != "" && q.State != state {
			continue
		}
		e := entry{
			ID: q.id, State: q.State, Text: q.Text, Type: cmp.Or(q.Type, "SELECT"),
			Session: session{User: q.User, Source: q.Source, Catalog: q.Catalog, Schema: q.Schema, TimeZone: cmp.Or(q.TimeZone, "UTC"), Properties: q.Properties, Prepared: q.Prepared},
			Stats:   stats{q.created, q.ended, fmt.Sprintf("%.3fs", cmp.Or(q.ended, time.Now()).Sub(q.created).Seconds()), fmt.Sprintf("%.2fs", q.Finishing.Seconds())},
		}
		if e.Session.Path.Raw = q.Path; strings.HasPrefix(q.Text, "EXECUTE ") {
			e.Prepared = q.executes()
		}
		if q.Spools {
			e.Session.Encoding = "json+zstd"
		}
		if q.failure != nil {
			e.ErrorType, e.ErrorCode = q.failure.Type, errorCode{q.failure.Name, q.failure.Type}
		}
		entries = append(entries, e)
	}
	reply(w, entries)
}

// serveDetail has only the operator that spools.
func (c *Coordinator) serveDetail(w http.ResponseWriter, r *http.Request) {
	q := c.find(r.PathValue("id"))
	if q == nil {
		http.Error(w, "Gone", http.StatusGone)
		return
	}
	fmt.Fprintf(w, `{"queryId":%q,"queryStats":{"operatorSummaries":[{"info":null},{"info":{"@type":"outputSpooling","spooledEncodedBytes":%d}}]}}`, q.id, q.SpooledBytes)
}
