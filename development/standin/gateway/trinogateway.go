package gateway

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
)

const checkTimeout = 5 * time.Second

// NewTrinoGateway starts a stand-in for one replica of Trino Gateway with its default monitor.
func NewTrinoGateway(opts Options) (*Gateway, error) {
	g := newGateway(opts)
	g.habits = habits{kind: config.TrinoGateway, healthy: "HEALTHY", unhealthy: "UNHEALTHY", activated: "PENDING", check: g.checkInfo}

	api := http.NewServeMux()
	api.HandleFunc("GET /gateway/backend/all", g.withAPIRole(g.serveBackends))
	api.HandleFunc("POST /gateway/backend/{verb}/{name}", g.withAPIRole(func(w http.ResponseWriter, r *http.Request) {
		if !g.switchBackend(r) {
			http.Error(w, "No cluster found with name: "+r.PathValue("name"), http.StatusNotFound)
		}
	}))
	api.HandleFunc("POST /gateway/backend/modify/add", g.withAPIRole(g.addBackend))
	api.HandleFunc("POST /gateway/backend/modify/delete", g.withAPIRole(g.deleteBackend))
	api.HandleFunc("GET /api/public/backends", g.serveBackends)
	api.HandleFunc("GET /api/public/backends/{name}/state", g.serveState)

	routes := http.NewServeMux()
	routes.Handle("/", g.scripted(api))
	routes.HandleFunc("POST /v1/statement", g.submit)
	routes.HandleFunc("/v1/statement/{stage}/{query}/{rest...}", g.follow)
	return g, g.start(routes)
}

func (g *Gateway) withAPIRole(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if set, matches := g.login(r); set && !matches {
			http.Error(w, "Authentication error", http.StatusForbidden)
			return
		}
		next(w, r)
	}
}

func (g *Gateway) addBackend(w http.ResponseWriter, r *http.Request) {
	var backend Backend
	if err := json.NewDecoder(r.Body).Decode(&backend); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else if _, exists := g.lookup(backend.Name); exists {
		http.Error(w, "duplicate key value violates unique constraint", http.StatusInternalServerError)
	} else {
		g.note("add " + backend.Name)
		g.Add(backend)
	}
}

func (g *Gateway) deleteBackend(_ http.ResponseWriter, r *http.Request) {
	name, _ := io.ReadAll(r.Body) // What is cut short names no backend.
	if _, exists := g.lookup(string(name)); exists {
		g.note("delete " + string(name))
		g.Remove(string(name))
	}
}

func (g *Gateway) serveBackends(w http.ResponseWriter, _ *http.Request) {
	type backend struct {
		Name         string `json:"name"`
		ProxyTo      string `json:"proxyTo"`
		ExternalURL  string `json:"externalUrl"`
		RoutingGroup string `json:"routingGroup"`
		Active       bool   `json:"active"`
	}
	backends := []backend{}
	for _, e := range g.snapshot() {
		backends = append(backends, backend{e.Name, e.ProxyTo, e.ProxyTo, e.RoutingGroup, e.active})
	}
	writeJSON(w, backends)
}

func (g *Gateway) serveState(w http.ResponseWriter, r *http.Request) {
	e, ok := g.lookup(r.PathValue("name"))
	if !ok {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	// The default monitor counts nothing, so the three counts are always 0.
	writeJSON(w, struct {
		ClusterID   string `json:"clusterId"`
		Running     int    `json:"runningQueryCount"`
		Queued      int    `json:"queuedQueryCount"`
		Workers     int    `json:"numWorkerNodes"`
		TrinoStatus string `json:"trinoStatus"`
	}{ClusterID: e.Name, TrinoStatus: e.status})
}

// checkInfo is the whole of the default health check, so a cluster with no workers passes.
func (g *Gateway) checkInfo(ctx context.Context, backend Backend) string {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, backend.ProxyTo+"/v1/info", nil)
	if err != nil {
		return g.unhealthy
	}
	resp, err := g.opts.Transport.RoundTrip(req)
	if err != nil {
		return g.unhealthy
	}
	defer func() { _ = resp.Body.Close() }()
	var info struct {
		Starting bool `json:"starting"`
	}
	switch {
	case resp.StatusCode != http.StatusOK || json.NewDecoder(resp.Body).Decode(&info) != nil:
		return g.unhealthy
	case info.Starting:
		return "PENDING"
	}
	return g.healthy
}
