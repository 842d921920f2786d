package trino

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	standin "github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/pkg/config"
)

var oneWorker = []standin.Worker{{ID: "w", Host: "10.0.0.1", Active: true}}

func at(address *net.TCPAddr) Coordinator {
	settings := config.DefaultTrino()
	settings.Port = address.Port
	return Coordinator{Config: settings, IP: address.IP.String()}
}

func start(t *testing.T, opts standin.Options) (*standin.Coordinator, Coordinator) {
	t.Helper()
	server, err := standin.Start(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server, at(server.Addr())
}

func scripted(t *testing.T, script standin.Script) (*standin.Coordinator, Coordinator) {
	t.Helper()
	return start(t, standin.Options{Script: script})
}

func serve(t *testing.T, handler http.HandlerFunc) Coordinator {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return at(server.Listener.Addr().(*net.TCPAddr))
}

func write(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	got := ""
	if err != nil {
		got = err.Error()
	}
	if got != want {
		t.Errorf("got error %q, want %q", got, want)
	}
}

func everyCall(ctx context.Context, c Coordinator) map[string]error {
	errs := map[string]error{"Probe": c.Probe(ctx)}
	_, errs["Started"] = c.Started(ctx)
	_, errs["Queries"] = c.queries(ctx)
	_, errs["Workers"] = c.Workers(ctx)
	return errs
}

func wantEveryCallToFail(ctx context.Context, t *testing.T, c Coordinator, ending string) {
	t.Helper()
	for call, err := range everyCall(ctx, c) {
		if err == nil || !strings.HasSuffix(err.Error(), ending) {
			t.Errorf("%s: got error %v, want one that ends in %q", call, err, ending)
		}
	}
}

func TestStarted(t *testing.T) {
	for name, tc := range map[string]struct {
		script standin.Script
		want   bool
		err    string
	}{
		"started":  {want: true},
		"starting": {script: standin.Script{Starting: true}},
		"a worker": {script: standin.Script{NotCoordinator: true}, err: "the pod is a Trino worker, not a coordinator: check its role label"},
	} {
		t.Run(name, func(t *testing.T) {
			_, c := scripted(t, tc.script)
			got, err := c.Started(t.Context())
			wantError(t, err, tc.err)
			if got != tc.want {
				t.Errorf("got %v, want %v", got, tc.want)
			}
		})
	}
}

func TestABadAnswerIsNeverIdleOrHealthy(t *testing.T) {
	for _, body := range []string{"{}", "null", "[]", "-1", `"ok"`, "<html>", " ", `{"id":"q"}`} {
		t.Run(body, func(t *testing.T) {
			_, c := scripted(t, standin.Script{Nonsense: body})
			wantEveryCallToFail(t.Context(), t, c, "the answer is not what Trino sends")
		})
	}
	t.Run("an error page", func(t *testing.T) {
		_, c := scripted(t, standin.Script{Status: http.StatusBadGateway, Nonsense: "secret"})
		wantEveryCallToFail(t.Context(), t, c, "the coordinator answered HTTP 502")
	})
	t.Run("down", func(t *testing.T) {
		server, c := scripted(t, standin.Script{})
		server.Close()
		wantEveryCallToFail(t.Context(), t, c, "connection refused")
	})
	t.Run("silent", func(t *testing.T) {
		_, c := scripted(t, standin.Script{Delay: time.Hour})
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		wantEveryCallToFail(ctx, t, c, " in time")
	})
	t.Run("no address", func(t *testing.T) {
		_, c := scripted(t, standin.Script{})
		c.IP = ""
		wantEveryCallToFail(t.Context(), t, c, "the pod has no IP address")
	})
	t.Run("a redirect", func(t *testing.T) {
		elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
		c := serve(t, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.base().String(), http.StatusTemporaryRedirect)
		})
		wantEveryCallToFail(t.Context(), t, c, "which is never followed")
	})
}

func TestHTTPSWithARotatingPassword(t *testing.T) {
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	server, c := start(t, standin.Options{
		TLS:    &tls.Config{Certificates: issuer.TLS.Certificates, MinVersion: tls.VersionTLS12},
		Script: standin.Script{Password: "one", Workers: oneWorker},
	})
	dir := t.TempDir()
	c.Config.Scheme, c.DNSName = "https", "coordinator-0.invalid"
	c.Config.CAFile = write(t, filepath.Join(dir, "ca"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}))
	c.Config.PasswordFile = write(t, filepath.Join(dir, "password"), []byte("one\n"))
	wantEveryCallToFail(t.Context(), t, c, "certificate is not valid for coordinator-0.invalid")

	c.Config.ServerName = issuer.Certificate().DNSNames[0]
	for _, err := range everyCall(t.Context(), c) {
		wantError(t, err, "")
	}

	server.Set(func(s *standin.Script) { s.Password = "two" })
	wantError(t, c.Probe(t.Context()), "the login of user trino-rollout was refused: check passwordFile or tokenFile")
	write(t, c.Config.PasswordFile, []byte("two"))
	wantError(t, c.Probe(t.Context()), "")
}

func TestBearerToken(t *testing.T) {
	_, c := scripted(t, standin.Script{Token: "t", Workers: oneWorker})
	c.Config.TokenFile = write(t, filepath.Join(t.TempDir(), "token"), []byte("t\n"))
	for _, err := range everyCall(t.Context(), c) {
		wantError(t, err, "")
	}
}
