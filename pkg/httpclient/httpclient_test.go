package httpclient

import (
	"compress/gzip"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// fetch returns the body, or the sentence that explains why there is none.
func fetch(t *testing.T, client *http.Client, url string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	resp, err := client.Do(req)
	if err != nil {
		return Explain(err).Error()
	}
	defer func() { _ = resp.Body.Close() }()
	content, err := io.ReadAll(resp.Body)
	if err != nil {
		return err.Error()
	}
	return string(content)
}

func wantFetch(t *testing.T, client *http.Client, url, want string) {
	t.Helper()
	if got := fetch(t, client, url); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func echoAuthorization(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, r.Header.Get("Authorization"))
}

func TestSecretsAreReadAtEachUse(t *testing.T) {
	url := serve(t, echoAuthorization).URL
	file := filepath.Join(t.TempDir(), "secret")
	token := New(Options{Credentials: config.Credentials{TokenFile: file}})
	password := New(Options{Credentials: config.Credentials{User: "u", PasswordFile: file}})

	wantFetch(t, New(Options{Credentials: config.Credentials{User: "u"}}), url, "")
	wantFetch(t, token, url, "cannot read the token file: open "+file+": no such file or directory")
	write(t, file, "one\n")
	wantFetch(t, token, url, "Bearer one")
	wantFetch(t, password, url, "Basic dTpvbmU=")
	write(t, file, "two")
	wantFetch(t, token, url, "Bearer two")
	write(t, file, "one\ntwo\n")
	wantFetch(t, token, url, "the token file "+file+" holds more than one line of text")
	write(t, file, "\n")
	wantFetch(t, password, url, "the password file "+file+" is empty")
}

func TestTLS(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Host) }))
	defer server.Close()
	ca := write(t, filepath.Join(t.TempDir(), "ca"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	opts := Options{Credentials: config.Credentials{CAFile: ca}, DialAddress: server.Listener.Addr().String(), RequireTLS: true}
	client := New(opts)

	wantFetch(t, client, "https://127.0.0.1", "127.0.0.1")
	wantFetch(t, client, "https://localhost", "the server's certificate is not valid for localhost")
	wantFetch(t, client, "http://127.0.0.1", "refused to leave HTTPS for a plain HTTP address")
	opts.ServerName = server.Certificate().DNSNames[0]
	wantFetch(t, New(opts), "https://localhost", "localhost")
	wantFetch(t, New(Options{}), server.URL, "the server's certificate is signed by an unknown authority: check caFile")
	write(t, ca, "rotated into nonsense")
	wantFetch(t, client, server.URL, "the CA file "+ca+" holds no PEM certificate")

	plain := serve(t, echoAuthorization)
	wantFetch(t, New(Options{}), "https://"+plain.Listener.Addr().String(), "the server does not speak HTTPS on this port")
}

func TestFaultsAreOneStableSentence(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		timeout time.Duration
		want    string
	}{
		"redirect": {want: "the answer is a redirect (HTTP 307), which is never followed", handler: func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		}},
		"silent": {want: "no answer in time", timeout: 50 * time.Millisecond, handler: func(_ http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
		}},
		"endless body": {want: "no answer in time", timeout: 200 * time.Millisecond, handler: func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}},
		"large once unpacked": {want: "the answer is larger than 1000 bytes", handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			_, _ = io.WriteString(packed, strings.Repeat("x", 1001))
			_ = packed.Close()
		}},
		"cut off": {want: "the connection was closed before the answer was complete", handler: func(http.ResponseWriter, *http.Request) {
			panic(http.ErrAbortHandler)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			wantFetch(t, New(Options{Timeout: tc.timeout, MaxBytes: 1000}), serve(t, tc.handler).URL, tc.want)
		})
	}
	t.Run("down", func(t *testing.T) {
		server := serve(t, echoAuthorization)
		server.Close()
		wantFetch(t, New(Options{}), server.URL, "connection refused")
	})
}

func TestNoConnectionOutlivesItsRequest(t *testing.T) {
	closed := make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(echoAuthorization))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			close(closed)
		}
	}
	server.Start()
	defer server.Close()
	wantFetch(t, New(Options{}), server.URL, "")
	select {
	case <-closed:
	case <-time.After(time.Minute):
		t.Error("the connection is still open")
	}
}

func TestTheConfigsHeadersAreSent(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Host+" "+r.Header.Get("X-Scope-Orgid"))
	})
	client := New(Options{Credentials: config.Credentials{Headers: map[string]string{"Host": "mimir.example", "X-Scope-Orgid": "data"}}})
	if got := fetch(t, client, server.URL); got != "mimir.example data" {
		t.Errorf("the server saw %q", got)
	}
}
