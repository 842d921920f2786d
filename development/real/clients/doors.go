package clients

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"

	"k8s.io/client-go/util/cert"
)

// doors are what turns retries off. The JDBC driver has no setting for that: it repeats any request that meets a
// broken connection or a 502, 503 or 504. So each server is reached through a proxy that turns those into a 400.
type doors struct {
	// tls serves both sides of a door, and is nil for plain HTTP.
	tls *tls.Config

	mu   sync.Mutex
	open map[string]*httptest.Server
}

func newDoors(login Login) (*doors, error) {
	d := &doors{open: map[string]*httptest.Server{}}
	if login.CAFile == "" {
		return d, nil
	}
	pair, err := tls.LoadX509KeyPair(login.ServerPEM, login.ServerPEM)
	if err != nil {
		return nil, err
	}
	roots, err := cert.NewPool(login.CAFile)
	d.tls = &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots, MinVersion: tls.VersionTLS12}
	return d, err
}

// to returns the address of the door to a server.
func (d *doors) to(server string) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if door := d.open[server]; door != nil {
		return door.URL, nil
	}
	target, err := url.Parse(server)
	if err != nil {
		return "", err
	}
	// Without kept connections Go never sends a request twice.
	transport := &http.Transport{DisableKeepAlives: true}
	door := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Transport: transport,
		// Host stays the door's, so that every nextUri leads back through it.
		Rewrite:        func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host },
		ModifyResponse: refuseRetry,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadRequest)
		},
		ErrorLog: log.New(io.Discard, "", 0),
	})
	if d.tls == nil {
		door.Start()
	} else {
		transport.TLSClientConfig = &tls.Config{RootCAs: d.tls.RootCAs, MinVersion: tls.VersionTLS12}
		door.TLS = d.tls
		door.StartTLS()
	}
	d.open[server] = door
	return door.URL, nil
}

// refuseRetry reads the whole answer first, since one that breaks off halfway would be asked for again too.
func refuseRetry(resp *http.Response) error {
	answer, err := httputil.DumpResponse(resp, true)
	if err == nil && (resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests) {
		return fmt.Errorf("%.400s", answer)
	}
	return err
}

func (d *doors) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, door := range d.open {
		door.CloseClientConnections()
		door.Close()
	}
}
