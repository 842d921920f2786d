// Package gatewaycontract is one test for a gateway and its stand-in, so that the stand-in cannot drift.
package gatewaycontract

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/gateway"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	patience = 2 * time.Minute
	// The backends. The first two are of the default routing group. The third's name needs escaping.
	first, second, etl = "a", "b", "etl 1?#&é"
)

// Backend is a cluster that the gateway is to know.
type Backend struct{ Name, ProxyTo, RoutingGroup string }

// Start starts a gateway with these backends active and its login on, and says how the daemon reaches it.
type Start func(t *testing.T, backends []Backend) config.Gateway

type subject struct {
	config       config.Gateway
	backends     []Backend
	coordinators map[string]*coordinator
}

// Run holds a gateway to the contract of its kind. The parts run in turn, and each begins with every backend routed.
func Run(t *testing.T, start Start) {
	s := &subject{coordinators: map[string]*coordinator{}}
	for _, backend := range []Backend{{Name: first, RoutingGroup: "adhoc"}, {Name: second, RoutingGroup: "adhoc"}, {Name: etl, RoutingGroup: "etl"}} {
		c := startCoordinator(t, backend.Name)
		backend.ProxyTo = c.url
		s.backends, s.coordinators[backend.Name] = append(s.backends, backend), c
	}
	s.config = start(t, s.backends)
	part := func(name string, run func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			for _, backend := range s.backends {
				s.setActive(t, backend.Name, true)
			}
			for _, backend := range s.backends {
				s.waitRouted(t, backend.Name, true)
			}
			run(t)
		})
	}
	part("list", s.list)
	part("leave and rejoin", s.leaveAndRejoin)
	part("refusals", s.refusals)
	part("status codes", s.statusCodes)
	if s.config.Kind == config.TrinoGateway {
		part("health", s.health)
		part("activation waits for a health check", s.activationWaits)
		part("routing", s.routing)
		part("a backend comes and goes", s.comesAndGoes)
	}
}

func (s *subject) list(t *testing.T) {
	var want []model.Backend
	for _, backend := range s.backends {
		entry := model.Backend{Name: backend.Name, Active: true, Routed: true}
		if s.config.Kind == config.TrinoGateway {
			entry.ProxyTo, entry.RoutingGroup = backend.ProxyTo, backend.RoutingGroup
		}
		want = append(want, entry)
	}
	if got, err := gateway.Backends(t.Context(), &s.config); !slices.Equal(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func (s *subject) leaveAndRejoin(t *testing.T) {
	for range 2 { // A repeated call is harmless.
		s.setActive(t, etl, false)
	}
	// Once another backend has come back, a round of health checks has passed.
	s.setActive(t, first, false)
	s.setActive(t, first, true)
	s.waitRouted(t, first, true)
	if got := s.backend(t, etl); got.Active || got.Routed {
		t.Fatalf("a deactivated backend is %+v", got)
	}
	s.setActive(t, etl, true)
	s.waitRouted(t, etl, true)
}

func (s *subject) refusals(t *testing.T) {
	wrong, anonymous := s.config, s.config
	wrong.PasswordFile = filepath.Join(t.TempDir(), "password")
	must(t, os.WriteFile(wrong.PasswordFile, []byte("wrong"), 0o600))
	anonymous.Credentials = config.Credentials{}
	wantWrong, wantAnonymous := "HTTP 403): check the credentials", "HTTP 403): check the credentials"
	if s.config.Kind == config.TrinoLB {
		wantWrong, wantAnonymous = "refused the credentials", "wants a user and a passwordFile"
	}
	for _, c := range []struct {
		config     config.Gateway
		name, want string
	}{{s.config, "missing", "no such backend"}, {wrong, first, wantWrong}, {anonymous, first, wantAnonymous}} {
		if err := gateway.SetActive(t.Context(), &c.config, c.name, false); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if !s.backend(t, first).Active {
		t.Error("a refused call deactivated a backend")
	}
}

func (s *subject) statusCodes(t *testing.T) {
	type call struct {
		request string
		login   bool
		want    int
	}
	for _, c := range map[config.GatewayKind][]call{
		config.TrinoGateway: {
			{"GET /gateway/backend/all", false, http.StatusForbidden},
			{"GET /api/public/backends", false, http.StatusOK},
			{"GET /api/public/backends/a/state", false, http.StatusOK},
			{"GET /api/public/backends/missing/state", false, http.StatusNotFound},
			{"POST /gateway/backend/deactivate/missing", true, http.StatusNotFound},
		},
		config.TrinoLB: {
			{"GET /admin/clusters/status", false, http.StatusOK},
			{"GET /admin/clusters/a/status", false, http.StatusOK},
			{"GET /admin/clusters/missing/status", false, http.StatusNotFound},
			{"POST /admin/clusters/missing/deactivate", true, http.StatusNotFound},
		},
	}[s.config.Kind] {
		method, path, _ := strings.Cut(c.request, " ")
		req := request(t, method, s.config.URL+path)
		if c.login {
			password, err := os.ReadFile(s.config.PasswordFile)
			must(t, err)
			req.SetBasicAuth(s.config.User, string(password))
		}
		if got := send(t, req, new(json.RawMessage)); got != c.want {
			t.Errorf("%+v got %d", c, got)
		}
	}
}

func (s *subject) setActive(t *testing.T, name string, active bool) {
	t.Helper()
	must(t, gateway.SetActive(t.Context(), &s.config, name, active))
}

func (s *subject) backend(t *testing.T, name string) model.Backend {
	t.Helper()
	backends, err := gateway.Backends(t.Context(), &s.config)
	must(t, err)
	i := slices.IndexFunc(backends, func(b model.Backend) bool { return b.Name == name })
	if i < 0 {
		t.Fatalf("%q is not among %+v", name, backends)
	}
	return backends[i]
}

func (s *subject) waitRouted(t *testing.T, name string, routed bool) {
	t.Helper()
	waitFor(t, fmt.Sprintf("%q to have routed=%t", name, routed), func() bool { return s.backend(t, name).Routed == routed })
}

func waitFor(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func request(t *testing.T, method, url string) *http.Request {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	must(t, err)
	return req
}

// send returns the status, and decodes the answer if that is 200.
func send(t *testing.T, req *http.Request, answer any) int {
	t.Helper()
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	must(t, err)
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		must(t, json.NewDecoder(resp.Body).Decode(answer))
	}
	return resp.StatusCode
}
