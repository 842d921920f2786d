package gateway

import (
	"io"
	"net/http"
	"slices"
	"time"
)

// script is what a test has asked for, and what it can read afterwards. Gateway.mu guards it.
type script struct {
	fault          Fault
	healthRule     func(Backend) bool
	user, password string
	calls          []string
	switches       []string
	race           race
}

// A Fault stands between the API's callers and the API. Queries are proxied regardless.
type Fault func(w http.ResponseWriter, r *http.Request, api http.Handler)

// Down drops every connection.
func Down(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// Slow delays every call. One whose caller gives up meanwhile has no effect.
func Slow(delay time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		select {
		case <-time.After(delay):
			api.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// Nonsense answers every call with 200 and this body.
func Nonsense(body string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = io.WriteString(w, body) }
}

// Redirect sends every call to the same path at another address.
func Redirect(to string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, to+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	}
}

// SetFault makes the API misbehave; nil mends it.
func (g *Gateway) SetFault(fault Fault) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.fault = fault
}

// SetHealthRule replaces the product's own health check from the next round on; nil restores it.
func (g *Gateway) SetHealthRule(healthy func(Backend) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.healthRule = healthy
}

// SetLogin sets the one login that the API accepts. Without any, Trino Gateway is open and trino-lb switches nothing.
func (g *Gateway) SetLogin(user, password string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.user, g.password = user, password
}

// Calls returns every call to the API so far, refused ones included, as "GET /path".
func (g *Gateway) Calls() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.calls)
}

// Switches returns the changes that calls to the API have made, such as "deactivate NAME" and "add NAME".
func (g *Gateway) Switches() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.switches)
}

func (g *Gateway) scripted(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		g.calls = append(g.calls, r.Method+" "+r.URL.EscapedPath())
		fault := g.fault
		g.mu.Unlock()
		if fault != nil {
			fault(w, r, api)
			return
		}
		api.ServeHTTP(w, r)
	})
}

// login reports whether a login is set, and whether the request has it.
func (g *Gateway) login(r *http.Request) (set, matches bool) {
	user, password, _ := r.BasicAuth()
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.user != "", g.user != "" && user == g.user && password == g.password
}

// switchBackend carries out a route's {verb} on its {name}, and reports whether both exist.
func (g *Gateway) switchBackend(r *http.Request) bool {
	verb, name := r.PathValue("verb"), r.PathValue("name")
	if _, ok := g.lookup(name); !ok || verb != "activate" && verb != "deactivate" {
		return false
	}
	if g.opts.BeforeSwitch != nil {
		g.opts.BeforeSwitch(name, verb == "activate")
	}
	g.note(verb + " " + name)
	return g.SetActive(name, verb == "activate")
}

func (g *Gateway) note(change string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.switches = append(g.switches, change)
}
