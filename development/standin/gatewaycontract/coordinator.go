package gatewaycontract

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

// coordinator is as much of Trino as a gateway needs.
type coordinator struct {
	name, url string
	// info, if set, answers the health check.
	info atomic.Pointer[http.HandlerFunc]
}

// page is an answer of the statement protocol, which also says who gave it.
type page struct {
	ID      string `json:"id"`
	NextURI string `json:"nextUri"`
	From    string `json:"from"`
}

var queries atomic.Int64

func startCoordinator(t *testing.T, name string) *coordinator {
	c := &coordinator{name: name}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /v1/info", func(w http.ResponseWriter, r *http.Request) {
		if info := c.info.Load(); info != nil {
			(*info)(w, r)
			return
		}
		serveInfo(w, false)
	})
	routes.HandleFunc("POST /v1/statement", c.servePage)
	routes.HandleFunc("GET /v1/statement/executing/{query}/{rest...}", c.servePage)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func (c *coordinator) answerChecks(info http.HandlerFunc) (undo func()) {
	c.info.Store(&info)
	return func() { c.info.Store(nil) }
}

func serveInfo(w http.ResponseWriter, starting bool) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"starting":%t}`, starting)
}

// servePage writes nextUri as Trino does with http-server.process-forwarded.
func (c *coordinator) servePage(w http.ResponseWriter, r *http.Request) {
	id, host := cmp.Or(r.PathValue("query"), fmt.Sprintf("20260102_030405_%05d_abcde", queries.Add(1))), r.Host
	if forwarded := r.Header.Get("X-Forwarded-Host"); forwarded != "" {
		host = net.JoinHostPort(forwarded, r.Header.Get("X-Forwarded-Port"))
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(page{ID: id, NextURI: "http://" + host + "/v1/statement/executing/" + id + "/slug/1", From: c.name})
}
