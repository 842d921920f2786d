package realgateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
)

// Backend is a cluster's entry.
type Backend struct {
	Name    string `json:"name"`
	ProxyTo string `json:"proxyTo"`
	// RoutingGroup is the gateway's default group if empty.
	RoutingGroup string `json:"routingGroup"`
}

type entry struct {
	Backend
	Active bool `json:"active"`
}

// Add registers an active backend, which gets queries after the next health check.
func (g *Gateway) Add(ctx context.Context, backend Backend) error {
	backend.RoutingGroup = cmp.Or(backend.RoutingGroup, "adhoc")
	body, err := json.Marshal(entry{Backend: backend, Active: true})
	if err != nil {
		return err
	}
	return g.call(ctx, http.MethodPost, "/gateway/backend/modify/add", body, nil)
}

// Active reports whether the gateway says that the backend exists and has not been deactivated.
func (g *Gateway) Active(name string) bool {
	var backend entry
	return g.call(context.Background(), http.MethodGet, "/api/public/backends/"+url.PathEscape(name), nil, &backend) == nil && backend.Active
}

// Health returns the gateway's word for the backend's last health check, such as HEALTHY, or else an error's text.
func (g *Gateway) Health(name string) string {
	var state struct {
		TrinoStatus string `json:"trinoStatus"`
	}
	if err := g.call(context.Background(), http.MethodGet, "/api/public/backends/"+url.PathEscape(name)+"/state", nil, &state); err != nil {
		return err.Error()
	}
	return state.TrinoStatus
}

// Routed reports whether the backend gets new queries.
func (g *Gateway) Routed(name string) bool { return g.Active(name) && g.Health(name) == "HEALTHY" }

var switchLine = regexp.MustCompile(`Backend cluster (.+) activation status set to active=(true|false)`)

// Switches returns the changes that the gateway has logged, as "deactivate NAME" and "activate NAME".
func (g *Gateway) Switches() []string {
	verbs := map[string]string{"true": "activate", "false": "deactivate"}
	var switches []string
	for _, match := range switchLine.FindAllStringSubmatch(g.server.log(), -1) {
		switches = append(switches, verbs[match[2]]+" "+match[1])
	}
	return switches
}

// call shares no code with the daemon's client, so that each checks the other.
func (g *Gateway) call(ctx context.Context, method, path string, body []byte, result any) error {
	req, err := http.NewRequestWithContext(ctx, method, g.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.SetBasicAuth(User, g.password)
	req.Header.Set("Content-Type", "application/json")
	resp, err := g.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return err
	case resp.StatusCode != http.StatusOK:
		return fmt.Errorf("%s %s: %s: %.200s", method, path, resp.Status, answer)
	case result == nil:
		return nil
	}
	return json.Unmarshal(answer, result)
}
