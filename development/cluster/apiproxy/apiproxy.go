// Package apiproxy stands between a daemon and the API server, to make its watches lag, or to freeze it or cut it off.
package apiproxy

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

// Proxy forwards requests with the credentials that they came with.
type Proxy struct {
	// Config is the one given to Start, but leads through the proxy.
	Config *rest.Config

	address     string
	certificate tls.Certificate
	forward     *httputil.ReverseProxy
	server      *http.Server

	mu   sync.Mutex
	lags map[string]time.Duration
	// thawed is locked while the proxy is frozen.
	thawed sync.RWMutex
}

// Start listens on a free loopback port. Call Close when done.
func Start(api *rest.Config) (*Proxy, error) {
	target, err := url.Parse(api.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(api))
	if err != nil {
		return nil, err
	}
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return nil, err
	}
	p := &Proxy{Config: rest.CopyConfig(api), lags: map[string]time.Duration{}}
	if p.certificate, err = tls.X509KeyPair(certPEM, keyPEM); err != nil {
		return nil, err
	}
	if p.address, err = process.FreeAddress(); err != nil {
		return nil, err
	}
	p.Config.Host, p.Config.CAData = "https://"+p.address, certPEM
	p.forward = &httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:      transport,
		FlushInterval:  -1,
		ModifyResponse: p.delayWatch,
		ErrorLog:       log.New(io.Discard, "", 0),
	}
	return p, p.Open()
}

// Open listens again after Close.
func (p *Proxy) Open() error {
	listener, err := net.Listen("tcp", p.address)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: http.HandlerFunc(p.serve), ErrorLog: p.forward.ErrorLog,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{p.certificate}},
	}
	p.server = server
	go func() { _ = server.ServeTLS(listener, "", "") }() // It ends with an error when it is closed.
	return nil
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	p.awaitThaw()
	p.forward.ServeHTTP(w, r)
}

// Freeze leaves every connection open and answers nothing, as a stopped process does, until thaw is called.
func (p *Proxy) Freeze() (thaw func()) {
	p.thawed.Lock()
	return sync.OnceFunc(p.thawed.Unlock)
}

func (p *Proxy) awaitThaw() {
	p.thawed.RLock()
	defer p.thawed.RUnlock()
}

// Close drops every connection and refuses new ones.
func (p *Proxy) Close() { p.server.Close() }

// Lag delays the events of every watch on a resource, such as "pods", from now on. Their order is kept.
func (p *Proxy) Lag(resource string, lag time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lags[resource] = lag
}

func (p *Proxy) lag(resource string) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lags[resource]
}

func (p *Proxy) delayWatch(response *http.Response) error {
	request := response.Request
	if request.URL.Query().Get("watch") != "true" {
		return nil
	}
	resource := request.URL.Path[strings.LastIndexByte(request.URL.Path, '/')+1:]
	type chunk struct {
		data []byte
		due  time.Time
	}
	body, chunks := response.Body, make(chan chunk, 1024)
	go func() {
		defer close(chunks)
		defer body.Close()
		buffer := make([]byte, 32<<10)
		for {
			n, err := body.Read(buffer)
			chunks <- chunk{data: append([]byte(nil), buffer[:n]...), due: time.Now().Add(p.lag(resource))}
			if err != nil {
				return
			}
		}
	}()
	delayed, writer := io.Pipe()
	go func() {
		defer writer.Close()
		for c := range chunks {
			time.Sleep(time.Until(c.due))
			p.awaitThaw()
			_, _ = writer.Write(c.data) // With the client gone, go on draining until the request ends.
		}
	}()
	response.Body = delayed
	return nil
}
