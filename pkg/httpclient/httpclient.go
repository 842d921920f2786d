// Package httpclient builds the HTTP client with which the daemon calls coordinators and gateways.
package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/trino-rollout/trino-rollout/pkg/config"
)

const (
	defaultTimeout  = 10 * time.Second
	defaultMaxBytes = 4 << 20
	maxHeaderBytes  = 256 << 10
)

// Options describes one server.
type Options struct {
	// Credentials are read from their files for every request. A user alone sends nothing.
	Credentials config.Credentials
	// DialAddress, if set, is the host:port that gets every request, whatever its URL says.
	DialAddress string
	// ServerName is the name in the server's certificate; empty means the URL's host.
	ServerName string
	// RequireTLS refuses http:// URLs, for callers that follow links in the server's answers.
	RequireTLS bool
	// Timeout bounds one request with its body; zero means 10 s.
	Timeout time.Duration
	// MaxBytes bounds one body after decompression; zero means 4 MiB.
	MaxBytes int64
}

// New returns a client that follows no redirect, uses no proxy and keeps no idle connection, so it needs no closing.
// Pass its errors through Explain.
func New(opts Options) *http.Client {
	opts.Timeout = cmp.Or(opts.Timeout, defaultTimeout)
	opts.MaxBytes = cmp.Or(opts.MaxBytes, defaultMaxBytes)
	return &http.Client{Transport: transport(opts)}
}

type transport Options

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), t.Timeout)
	resp, err := t.send(req.Clone(ctx))
	if err != nil {
		cancel()
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, Explain(err)
	}
	resp.Body = &body{ReadCloser: http.MaxBytesReader(nil, resp.Body, t.MaxBytes), cancel: cancel}
	return resp, nil
}

func (t transport) send(req *http.Request) (*http.Response, error) {
	if t.RequireTLS && req.URL.Scheme != "https" {
		return nil, failure("refused to leave HTTPS for a plain HTTP address")
	}
	for name, value := range t.Credentials.Headers {
		if name == "Host" {
			req.Host = value
		} else if req.Header.Get(name) == "" {
			req.Header.Set(name, value)
		}
	}
	if err := authorize(req, t.Credentials); err != nil {
		return nil, err
	}
	roots, err := readRoots(t.Credentials.CAFile)
	if err != nil {
		return nil, err
	}
	own, err := readCertificate(t.Credentials)
	if err != nil {
		return nil, err
	}
	// A transport per request: a kept connection would outlive a rotated CA, and the pod whose IP it had.
	once := &http.Transport{
		DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
			// The transport's own context outlives the request.
			return new(net.Dialer).DialContext(req.Context(), network, cmp.Or(t.DialAddress, address))
		},
		TLSClientConfig:        &tls.Config{RootCAs: roots, Certificates: own, ServerName: t.ServerName, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    t.Timeout,
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
	resp, err := once.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode >= http.StatusMultipleChoices && resp.StatusCode < http.StatusBadRequest {
		_ = resp.Body.Close()
		return nil, failure(fmt.Sprintf("the answer is a redirect (HTTP %d), which is never followed", resp.StatusCode))
	}
	return resp, nil
}

func authorize(req *http.Request, credentials config.Credentials) error {
	switch {
	case credentials.TokenFile != "":
		token, err := readSecret("token", credentials.TokenFile)
		if err != nil {
			return err
		}
		if strings.ContainsFunc(token, unicode.IsControl) {
			return failure(fmt.Sprintf("the token file %s holds more than one line of text", credentials.TokenFile))
		}
		req.Header.Set("Authorization", "Bearer "+token)
	case credentials.PasswordFile != "":
		password, err := readSecret("password", credentials.PasswordFile)
		if err != nil {
			return err
		}
		req.SetBasicAuth(credentials.User, password)
	}
	return nil
}

func readSecret(kind, path string) (string, error) {
	content, err := readFile(kind, path)
	if err != nil {
		return "", err
	}
	// Only the line's end goes: a password may begin or end with a space.
	secret := strings.TrimRight(string(content), "\r\n")
	if secret == "" {
		return "", failure(fmt.Sprintf("the %s file %s is empty", kind, path))
	}
	return secret, nil
}

// readRoots returns nil, the system's roots, where no file is named.
func readRoots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	content, err := readFile("CA", path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(content) {
		return nil, failure(fmt.Sprintf("the CA file %s holds no PEM certificate", path))
	}
	return roots, nil
}

func readCertificate(credentials config.Credentials) ([]tls.Certificate, error) {
	if credentials.CertFile == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(credentials.CertFile, credentials.KeyFile)
	if err != nil {
		return nil, &explained{sentence: fmt.Sprintf("cannot use the client certificate %s: %v", credentials.CertFile, err), cause: err}
	}
	return []tls.Certificate{pair}, nil
}

func readFile(kind, path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, &explained{sentence: fmt.Sprintf("cannot read the %s file: %v", kind, err), cause: err}
	}
	return content, nil
}

// body ends its request's timeout when it is closed.
type body struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // io.Reader's contract is the bare value.
		err = Explain(err)
	}
	return n, err
}

func (b *body) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
