package gateway

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	standin "github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

var products = map[config.GatewayKind]func(standin.Options) (*standin.Gateway, error){
	config.TrinoGateway: standin.NewTrinoGateway,
	config.TrinoLB:      standin.NewTrinoLB,
}

// start returns a gateway whose backends are all routed, and the settings that log in to it.
func start(t *testing.T, kind config.GatewayKind, names ...string) (*standin.Gateway, *config.Gateway) {
	t.Helper()
	g, err := products[kind](standin.Options{HealthEvery: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Close)
	g.SetLogin("admin", "secret")
	g.SetHealthRule(func(standin.Backend) bool { return true })
	for _, name := range names {
		g.Add(standin.Backend{Name: name, ProxyTo: "http://127.0.0.1/" + name})
	}
	g.CheckHealth(t.Context())
	file := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(file, []byte("secret\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return g, &config.Gateway{Kind: kind, URL: g.URL() + "/", Credentials: config.Credentials{User: "admin", PasswordFile: file}}
}

func forBoth(t *testing.T, test func(*testing.T, config.GatewayKind)) {
	for kind := range products {
		t.Run(string(kind), func(t *testing.T) { test(t, kind) })
	}
}

// wantBackends compares a picture such as "a:routed b:active c:out", or the error.
func wantBackends(t *testing.T, cfg *config.Gateway, want string) {
	t.Helper()
	backends, err := Backends(t.Context(), cfg)
	var words []string
	for _, backend := range backends {
		state := map[[2]bool]string{{true, true}: "routed", {true, false}: "active", {false, false}: "out"}
		words = append(words, backend.Name+":"+state[[2]bool{backend.Active, backend.Routed}])
	}
	if err != nil {
		words = []string{err.Error()}
		if backends != nil && !slices.ContainsFunc(backends, func(b model.Backend) bool { return b.Problem != "" && !b.Routed }) {
			t.Errorf("%+v comes with an error, and has no problem", backends)
		}
	}
	if got := strings.Join(words, " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if got := fmt.Sprint(err); got != want {
		t.Errorf("got error %q, want %q", got, want)
	}
}

func mustSet(t *testing.T, cfg *config.Gateway, name string, active bool) {
	t.Helper()
	if err := SetActive(t.Context(), cfg, name, active); err != nil {
		t.Fatal(err)
	}
}

func TestLeaveAndRejoin(t *testing.T) {
	forBoth(t, func(t *testing.T, kind config.GatewayKind) {
		g, cfg := start(t, kind, "b", "a")
		wantBackends(t, cfg, "a:routed b:routed")
		mustSet(t, cfg, "a", false)
		g.CheckHealth(t.Context())
		wantBackends(t, cfg, "a:out b:routed")
		mustSet(t, cfg, "a", true)
		wantBackends(t, cfg, "a:active b:routed")
		g.SetHealthRule(func(backend standin.Backend) bool { return backend.Name == "a" })
		g.CheckHealth(t.Context())
		wantBackends(t, cfg, "a:routed b:active")
	})
}

func TestNamesAreFreeText(t *testing.T) {
	forBoth(t, func(t *testing.T, kind config.GatewayKind) {
		for _, name := range []string{"a b", "../activate/a", "a?x=1#y", "a;b", "50%", "größe", "status"} {
			g, cfg := start(t, kind, "a", name)
			mustSet(t, cfg, name, false)
			mustSet(t, cfg, name, true)
			if got, want := g.Switches(), []string{"deactivate " + name, "activate " + name}; !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
			if _, err := Backends(t.Context(), cfg); err != nil {
				t.Error(err)
			}
		}
		_, cfg := start(t, kind, "a")
		wantError(t, SetActive(t.Context(), cfg, "..", false), `deactivate backend "..": this name cannot be part of a URL`)
		wantError(t, SetActive(t.Context(), cfg, "typo", true), `activate backend "typo": the gateway has no such backend`)
	})
}

func TestABrokenGatewayIsAnError(t *testing.T) {
	forBoth(t, func(t *testing.T, kind config.GatewayKind) {
		g, cfg := start(t, kind, "a")
		elsewhere, _ := start(t, kind, "a")
		check := func(fault standin.Fault, want string) {
			t.Helper()
			g.SetFault(fault)
			wantBackends(t, cfg, "list backends: "+want)
			wantError(t, SetActive(t.Context(), cfg, "a", false), `deactivate backend "a": `+want)
		}
		for _, body := range []string{
			"", "null", "{}", "[null]", "[{}]", "<html>Sign in</html>", `"ok"`, `[{"name":"a"`, `[] []`,
			`[{"name":"a"}]`, `[{"name":"a","active":null}]`, `[{"name":"a","active":"false"}]`,
			`[{"name":"a","active":false},{"name":"a","active":false}]`,
			`{"a":null}`, `{"a":{}}`, `{"a":{"state":null}}`, `{"a":{"state":"Dreaming"}}`, `{"a":{"state":{"Ready":{}}}}`,
			strings.Repeat("[", 100_000),
		} {
			check(standin.Nonsense(body), errNonsense.Error())
		}
		check(standin.Nonsense(strings.Repeat(" ", 5<<20)), "the answer is larger than 4194304 bytes")
		check(standin.Down, "the connection was closed before the answer was complete")
		check(standin.Redirect(elsewhere.URL()), "the answer is a redirect (HTTP 307), which is never followed")
		if calls := elsewhere.Calls(); len(calls) > 0 {
			t.Errorf("the redirect was followed: %q", calls)
		}

		g.SetFault(standin.Slow(time.Hour))
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		_, err := Backends(ctx, cfg)
		wantError(t, err, "list backends: no answer in time")
	})
}

// answer replaces the answers of the routes that contain part.
func answer(part, body string) standin.Fault {
	return func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if strings.Contains(r.URL.Path, part) {
			standin.Nonsense(body)(w, r, api)
			return
		}
		api.ServeHTTP(w, r)
	}
}

func TestTrinoGatewayHealthAcrossReleases(t *testing.T) {
	const failed = `list backends: read the health of "a": `
	tooOld := failed + "the answer holds no health: this release of Trino Gateway may be too old"
	g, cfg := start(t, config.TrinoGateway, "a")
	for body, want := range map[string]string{
		`{"clusterId":"a","trinoStatus":"HEALTHY"}`: "a:routed",
		`{"clusterId":"a","trinoStatus":"UNKNOWN"}`: "a:active",
		`{"clusterId":"a","trinoStatus":null}`:      "a:active",
		`{"clusterId":"a","healthy":true}`:          "a:routed",
		`{"clusterId":"a","healthy":false}`:         "a:active",
		`{"clusterId":"a","trinoStatus":"FINE"}`:    failed + errNonsense.Error(),
		`{"clusterId":"b","trinoStatus":"HEALTHY"}`: failed + errNonsense.Error(),
		`{"RUNNING":0,"QUEUED":0}`:                  tooOld,
		`null`:                                      tooOld,
	} {
		g.SetFault(answer("/state", body))
		wantBackends(t, cfg, want)
	}
}

func TestTrinoGateway(t *testing.T) {
	g, cfg := start(t, config.TrinoGateway, "a")
	got, err := Backends(t.Context(), cfg)
	want := []model.Backend{{Name: "a", RoutingGroup: "adhoc", ProxyTo: "http://127.0.0.1/a", Active: true, Routed: true}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v, want %+v", got, err, want)
	}

	g.SetFault(answer("/deactivate/", ""))
	wantError(t, SetActive(t.Context(), cfg, "a", false), `deactivate backend "a": the gateway accepted the call, but its list does not show the change`)
	g.SetFault(standin.Nonsense(`[{"name":"a","active":true}]`))
	wantBackends(t, cfg, `list backends: the active backend "a" has no proxyTo or no routingGroup`)
	g.SetFault(standin.Nonsense("[" + strings.Repeat("{},", maxBackends) + "{}]"))
	wantBackends(t, cfg, "list backends: the gateway has more than 1000 backends")
	g.SetFault(nil)
	g.SetLogin("admin", "rotated")
	wantBackends(t, cfg, "list backends: the gateway denied access (HTTP 403): check the credentials, and that the user has the API role")
}

func TestTrinoLB(t *testing.T) {
	g, cfg := start(t, config.TrinoLB, "a")
	for _, state := range []string{"Unknown", "Stopped", "Starting", "Unhealthy", "Draining", "Terminating"} {
		g.SetState("a", state)
		wantBackends(t, cfg, "a:active")
	}

	g.OverwriteNextDeactivation(0)
	wantError(t, SetActive(t.Context(), cfg, "a", false), `deactivate backend "a": trino-lb accepted the call, then wrote the old state back`)
	g.OverwriteNextDeactivation(1)
	mustSet(t, cfg, "a", false)
	wantBackends(t, cfg, "a:routed")

	g.SetLogin("admin", "rotated")
	wantError(t, SetActive(t.Context(), cfg, "a", false), `deactivate backend "a": the gateway refused the credentials (HTTP 401)`)
	cfg.PasswordFile = ""
	wantError(t, SetActive(t.Context(), cfg, "a", false), `deactivate backend "a": trino-lb wants a user and a passwordFile (HTTP 400)`)
}
