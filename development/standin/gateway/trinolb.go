package gateway

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/trino-rollout/trino-rollout/pkg/config"
)

// NewTrinoLB starts a stand-in for the admin API of trino-lb; it proxies no queries. Without a health rule, which
// stands for the autoscaler, every cluster that is not deactivated is called Ready unseen.
func NewTrinoLB(opts Options) (*Gateway, error) {
	g := newGateway(opts)
	g.habits = habits{
		kind: config.TrinoLB, healthy: "Ready", unhealthy: "Unhealthy", activated: "Unknown",
		check: func(context.Context, Backend) string { return "Ready" },
	}
	api := http.NewServeMux()
	api.HandleFunc("GET /admin/clusters/status", func(w http.ResponseWriter, _ *http.Request) {
		g.advanceRace()
		clusters := map[string]lbStatus{}
		for _, e := range g.snapshot() {
			clusters[e.Name] = statusOf(e)
		}
		writeJSON(w, clusters)
	})
	api.HandleFunc("GET /admin/clusters/{name}/status", func(w http.ResponseWriter, r *http.Request) {
		g.advanceRace()
		if e, ok := g.lookup(r.PathValue("name")); ok {
			writeJSON(w, statusOf(e))
			return
		}
		http.Error(w, "Unknown Trino cluster", http.StatusNotFound)
	})
	api.HandleFunc("POST /admin/clusters/{name}/{verb}", g.serveActivation)
	return g, g.start(g.scripted(api))
}

type lbStatus struct {
	State        json.RawMessage `json:"state"`
	QueryCounter int             `json:"query_counter"`
}

func statusOf(e entry) lbStatus {
	switch {
	case !e.active:
		return lbStatus{State: json.RawMessage(`"Deactivated"`)}
	case e.status == "Draining":
		return lbStatus{State: json.RawMessage(`{"Draining":{"last_time_seen_with_queries":{"secs_since_epoch":1750000000,"nanos_since_epoch":0}}}`)}
	}
	return lbStatus{State: json.RawMessage(strconv.Quote(e.status))}
}

func (g *Gateway) serveActivation(w http.ResponseWriter, r *http.Request) {
	if _, _, ok := r.BasicAuth(); !ok {
		http.Error(w, "Header of type `authorization` was missing", http.StatusBadRequest)
		return
	}
	if _, matches := g.login(r); !matches {
		http.Error(w, "Invalid admin credentials", http.StatusUnauthorized)
		return
	}
	if !g.switchBackend(r) {
		http.Error(w, "Unknown Trino cluster", http.StatusNotFound)
		return
	}
	state := g.activated
	if r.PathValue("verb") == "deactivate" {
		state = "Deactivated"
		g.mu.Lock()
		g.race.cluster = r.PathValue("name")
		g.mu.Unlock()
	}
	writeJSON(w, map[string]string{"state": state})
}

// SetState gives an active trino-lb cluster one of its autoscaler's states, such as Draining, until the next health check.
func (g *Gateway) SetState(name, state string) {
	g.update(name, func(e *entry) { e.status = state })
}

// race is trino-lb's loop between reading a cluster's state and writing it back.
type race struct {
	armed     bool
	readsLeft int
	cluster   string
}

// OverwriteNextDeactivation has trino-lb's loop write Ready over the next deactivation, after this many reads have seen it.
func (g *Gateway) OverwriteNextDeactivation(reads int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.race = race{armed: true, readsLeft: reads}
}

func (g *Gateway) advanceRace() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.race.armed || g.race.cluster == "" {
		return
	}
	if g.race.readsLeft > 0 {
		g.race.readsLeft--
		return
	}
	for _, e := range g.entries {
		if e.Name == g.race.cluster {
			e.active, e.status = true, g.healthy
		}
	}
	g.race = race{}
}
