package twosites

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strconv"
	"sync/atomic"
)

// front is one daemon's way to the gateway's API. It judges each switch, and can keep a turn at one.
type front struct {
	*httptest.Server
	site    *Site
	gateway http.Handler
	trap    atomic.Pointer[trap]
}

// trap catches the first switch with a verb. From then on no call is answered, until the trap is taken away.
type trap struct {
	verb        string
	takesEffect bool
	sprung      atomic.Bool
	gone        context.Context
}

func startFront(s *Site) *front {
	target, err := url.Parse(s.pair.gateway.URL)
	s.Must(err)
	f := &front{site: s, gateway: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: s.pair.hideOtherPairs,
		ErrorHandler:   func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}}
	f.Server = httptest.NewServer(f)
	s.T.Cleanup(f.Close)
	return f
}

// hideOtherPairs cuts the list of backends to the Pair's own. Every daemon would else ask for the health of every
// test's, which is more than the real gateway can answer.
func (p *Pair) hideOtherPairs(response *http.Response) error {
	if response.StatusCode != http.StatusOK || path.Base(response.Request.URL.Path) != "all" {
		return nil
	}
	defer response.Body.Close()
	var backends []json.RawMessage
	if err := json.NewDecoder(response.Body).Decode(&backends); err != nil {
		return err
	}
	own, err := json.Marshal(slices.DeleteFunc(backends, func(backend json.RawMessage) bool {
		return !bytes.Contains(backend, []byte(strconv.Quote(p.routingGroup)))
	}))
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(own)), int64(len(own))
	response.Header.Del("Content-Length")
	return err
}

func verbOf(r *http.Request) string {
	if r.Method != http.MethodPost {
		return ""
	}
	return path.Base(path.Dir(r.URL.Path))
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	t := f.trap.Load()
	if t == nil || !t.sprung.Load() && verbOf(r) != t.verb {
		f.forward(w, r)
		return
	}
	if t.takesEffect && !t.sprung.Load() {
		f.forward(httptest.NewRecorder(), r)
	}
	t.sprung.Store(true)
	select {
	case <-t.gone.Done():
	case <-r.Context().Done():
	}
	panic(http.ErrAbortHandler)
}

func (f *front) forward(w http.ResponseWriter, r *http.Request) {
	s, p, verb := f.site, f.site.pair, verbOf(r)
	if verb != "" {
		p.switching.Lock()
		defer p.switching.Unlock()
		p.judgeSwitch(s, verb, path.Base(r.URL.Path))
		p.mu.Lock()
		p.switches = append(p.switches, verb+" "+s.Name)
		p.mu.Unlock()
	}
	f.gateway.ServeHTTP(w, r)
}

// Switches returns what the daemons have told the gateway, such as "deactivate east".
func (p *Pair) Switches() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.switches)
}
