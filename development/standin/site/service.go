package site

import (
	"net/http"
	"net/http/httputil"
	"strconv"
)

// Service leads to a cluster's present coordinator, for a gateway that is not the Site's own.
func (s *Site) Service(cluster string) http.Handler {
	return &httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: s.dialService, DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", cluster+":"+strconv.Itoa(trinoPort)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}
}

// Unfit says why a query would fail on a cluster, or "" if it would not.
func (s *Site) Unfit(cluster string) string { return s.unfit(cluster) }
