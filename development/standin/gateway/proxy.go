package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
)

const noBackend = "java.lang.IllegalStateException: Number of active backends found zero"

// candidates returns where a new query may go: its routing group's routed backends, else the default group's.
func (g *Gateway) candidates(r *http.Request) []string {
	routed := map[string][]string{}
	for _, e := range g.snapshot() {
		if g.routed(e) {
			routed[e.RoutingGroup] = append(routed[e.RoutingGroup], e.ProxyTo)
		}
	}
	if own := routed[cmp.Or(r.Header.Get("X-Trino-Routing-Group"), defaultGroup)]; len(own) > 0 {
		return own
	}
	return routed[defaultGroup]
}

// submit takes the backends in turn where the real one draws lots, so that every backend is sure to get queries.
func (g *Gateway) submit(w http.ResponseWriter, r *http.Request) {
	candidates := g.candidates(r)
	if len(candidates) == 0 {
		http.Error(w, noBackend, http.StatusInternalServerError)
		return
	}
	g.mu.Lock()
	g.turn++
	backend := candidates[g.turn%len(candidates)]
	g.mu.Unlock()
	g.forward(w, r, backend)
}

// follow sends a running query's calls to its backend, active or not. Those of an unknown query go where a new one would.
func (g *Gateway) follow(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	backend, known := g.queries[r.PathValue("query")]
	g.mu.Unlock()
	if !known {
		g.submit(w, r)
		return
	}
	g.forward(w, r, backend)
}

func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, backend string) {
	badGateway := func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, "Request to remote Trino server failed: "+err.Error(), http.StatusBadGateway)
	}
	target, err := url.Parse(backend)
	if err != nil {
		badGateway(w, r, err)
		return
	}
	proxy := httputil.ReverseProxy{
		Transport: g.opts.Transport,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(target)
			// Left to the transport, which then unpacks the answer that has to be read here.
			p.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: func(resp *http.Response) error { return g.claim(resp, backend) },
		ErrorHandler:   badGateway,
	}
	proxy.ServeHTTP(w, r)
}

// claim remembers the query's backend and points its nextUri back here. The real one has Trino write that address,
// by X-Forwarded headers.
func (g *Gateway) claim(resp *http.Response, backend string) error {
	body, err := io.ReadAll(resp.Body)
	_ = resp.Body.Close()
	if err != nil {
		return err
	}
	var results struct {
		ID      string `json:"id"`
		NextURI string `json:"nextUri"`
	}
	if json.Unmarshal(body, &results) == nil && results.NextURI != "" {
		next, err := url.Parse(results.NextURI)
		if err != nil {
			return err
		}
		body = bytes.Replace(body, []byte(results.NextURI), []byte(g.url+next.RequestURI()), 1)
		g.mu.Lock()
		g.queries[results.ID] = backend
		g.mu.Unlock()
	}
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	resp.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return nil
}
