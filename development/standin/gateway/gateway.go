// Package gateway holds stand-ins for Trino Gateway and trino-lb, written from their source, awkward habits included.
package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
)

// defaultGroup is Trino Gateway's default routing group.
const defaultGroup = "adhoc"

// Options configures either stand-in.
type Options struct {
	// HealthEvery is the time between two health checks: a minute in Trino Gateway, 5 s in trino-lb, 1 s here if zero.
	HealthEvery time.Duration
	// Transport reaches the backends. HTTPS backends need one that trusts them.
	Transport http.RoundTripper
	// Certificate, if set, makes the stand-in itself serve HTTPS.
	Certificate *tls.Certificate
	// BeforeSwitch is called when the API is about to activate or deactivate a backend.
	BeforeSwitch func(name string, active bool)
}

// Backend is a cluster's entry.
type Backend struct {
	Name    string
	ProxyTo string
	// RoutingGroup is defaultGroup if empty.
	RoutingGroup string
}

type entry struct {
	Backend
	active bool
	// status is the product's word for the last health check.
	status string
}

// habits is what the two products call the results of a health check, and how they make one.
type habits struct {
	kind                          config.GatewayKind
	healthy, unhealthy, activated string
	check                         func(ctx context.Context, backend Backend) (status string)
}

// Gateway is a running stand-in on a loopback port.
type Gateway struct {
	habits
	opts Options
	url  string
	stop func()

	mu      sync.Mutex
	entries []*entry
	script
	// queries maps a query's id to the address of its backend.
	queries map[string]string
	turn    int
}

func newGateway(opts Options) *Gateway {
	opts.HealthEvery = cmp.Or(opts.HealthEvery, time.Second)
	if opts.Transport == nil {
		opts.Transport = &http.Transport{DisableKeepAlives: true}
	}
	return &Gateway{opts: opts, queries: map[string]string{}}
}

func (g *Gateway) start(handler http.Handler) error {
	ctx, cancel := context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		cancel()
		return fmt.Errorf("start the stand-in gateway: %w", err)
	}
	g.url = "http://" + listener.Addr().String()
	if g.opts.Certificate != nil {
		g.url = "https://" + listener.Addr().String()
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*g.opts.Certificate}, MinVersion: tls.VersionTLS12})
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	var running sync.WaitGroup
	running.Go(func() { _ = server.Serve(listener) })
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(g.opts.HealthEvery):
				g.CheckHealth(ctx)
			}
		}
	})
	g.stop = func() {
		cancel()
		_ = server.Close()
		running.Wait()
	}
	return nil
}

// Close stops the stand-in.
func (g *Gateway) Close() { g.stop() }

// URL is the address of both the API and the proxy.
func (g *Gateway) URL() string { return g.url }

// Kind is the product's name in the daemon's configuration.
func (g *Gateway) Kind() config.GatewayKind { return g.kind }

// Add registers an active backend, which gets queries after the next health check.
func (g *Gateway) Add(backend Backend) {
	backend.RoutingGroup = cmp.Or(backend.RoutingGroup, defaultGroup)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.entries = append(g.entries, &entry{Backend: backend, active: true, status: g.activated})
}

// Remove deletes a backend.
func (g *Gateway) Remove(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.entries = slices.DeleteFunc(g.entries, func(e *entry) bool { return e.Name == name })
}

// Active reports whether the backend exists and has not been deactivated.
func (g *Gateway) Active(name string) bool {
	e, _ := g.lookup(name)
	return e.active
}

// At lists the backends that lead to an address, as host:port.
func (g *Gateway) At(address string) (names []string) {
	for _, e := range g.snapshot() {
		if strings.HasSuffix(e.ProxyTo, "//"+address) {
			names = append(names, e.Name)
		}
	}
	return names
}

// Routed reports whether the backend gets new queries.
func (g *Gateway) Routed(name string) bool {
	e, _ := g.lookup(name)
	return g.routed(e)
}

// LastRouted reports whether the backend is the only one of its routing group that gets new queries.
func (g *Gateway) LastRouted(name string) bool {
	own, _ := g.lookup(name)
	return g.routed(own) && !slices.ContainsFunc(g.snapshot(), func(e entry) bool {
		return e.Name != name && e.RoutingGroup == own.RoutingGroup && g.routed(e)
	})
}

func (g *Gateway) routed(e entry) bool { return e.active && e.status == g.healthy }

// SetActive switches a backend as a person would, with no entry in Calls. It reports whether the backend exists.
func (g *Gateway) SetActive(name string, active bool) bool {
	return g.update(name, func(e *entry) {
		e.active, e.status = active, "UNKNOWN"
		if active {
			e.status = g.activated
		}
	})
}

// CheckHealth runs one round of health checks now. It covers inactive backends too.
func (g *Gateway) CheckHealth(ctx context.Context) {
	g.mu.Lock()
	rule := g.healthRule
	g.mu.Unlock()
	var checks sync.WaitGroup
	for _, e := range g.snapshot() {
		checks.Go(func() {
			status := g.unhealthy
			if rule == nil {
				status = g.check(ctx, e.Backend)
			} else if rule(e.Backend) {
				status = g.healthy
			}
			g.update(e.Name, func(e *entry) { e.status = status })
		})
	}
	checks.Wait()
}

func (g *Gateway) snapshot() []entry {
	g.mu.Lock()
	defer g.mu.Unlock()
	entries := make([]entry, len(g.entries))
	for i, e := range g.entries {
		entries[i] = *e
	}
	return entries
}

func (g *Gateway) lookup(name string) (found entry, ok bool) {
	ok = g.update(name, func(e *entry) { found = *e })
	return found, ok
}

func (g *Gateway) update(name string, change func(*entry)) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.IndexFunc(g.entries, func(e *entry) bool { return e.Name == name })
	if i >= 0 {
		change(g.entries[i])
	}
	return i >= 0
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value)
}
