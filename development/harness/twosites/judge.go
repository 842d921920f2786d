package twosites

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// The judge goes by the gateway's word and the stand-ins' own state, never by anything that a daemon says.

func (p *Pair) judgeSwitch(s *Site, verb, backend string) {
	switch {
	case backend != s.Cluster:
		p.t.Errorf("%s switched the backend %s", s.Name, backend)
	case verb == "activate" && s.Unfit(s.Cluster) != "":
		p.t.Errorf("%s was put back with %s", s.Name, s.Unfit(s.Cluster))
	case verb == "deactivate" && (!p.gateway.Routed(s.Other.Cluster) || s.Other.Unfit(s.Other.Cluster) != ""):
		p.t.Errorf("%s left the routing group without a working backend", s.Name)
	}
}

func (p *Pair) startUsers(queryEvery time.Duration) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(queryEvery) {
			for _, s := range p.Sites() {
				// Asked twice, since the cluster may have come back while the gateway answered.
				if why := s.Unfit(s.Cluster); why != "" && p.gateway.Active(s.Cluster) && s.Unfit(s.Cluster) != "" {
					p.t.Errorf("%s is in the gateway with %s", s.Name, why)
					return
				}
			}
			if err := p.query(ctx); err != nil && ctx.Err() == nil {
				p.t.Errorf("a query failed: %v", err)
				return
			}
			p.queries.Add(1)
		}
	})
	p.stopUsers = func() {
		cancel()
		running.Wait()
	}
	context.AfterFunc(p.t.Context(), cancel)
	p.t.Cleanup(func() {
		p.stopUsers()
		p.t.Logf("%d queries; switches: %s", p.queries.Load(), strings.Join(p.Switches(), ", "))
	})
}

func (p *Pair) query(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	next, err := p.call(ctx, http.MethodPost, p.gateway.URL+"/v1/statement", strings.NewReader("SELECT 2"))
	for err == nil && next != "" {
		next, err = p.call(ctx, http.MethodGet, next, nil)
	}
	return err
}

func (p *Pair) call(ctx context.Context, method, url string, body io.Reader) (next string, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return "", err
	}
	request.Header.Set("X-Trino-User", "analyst")
	request.Header.Set("X-Trino-Routing-Group", p.routingGroup)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return "", err
	}
	var page struct {
		NextURI string          `json:"nextUri"`
		Error   json.RawMessage `json:"error"`
	}
	if response.StatusCode != http.StatusOK || json.Unmarshal(answer, &page) != nil || page.Error != nil {
		return "", fmt.Errorf("%s %s: %s: %.300s", method, url, response.Status, answer)
	}
	return page.NextURI, nil
}
