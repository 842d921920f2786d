package integration

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
)

// Each text has a word that must never show outside Trino.
const (
	releaseLight   = "SELECT confidential FROM tpch.tiny.nation"
	releaseOrders  = "SELECT confidential FROM shop.public.orders"
	releaseHeavy   = "SELECT confidential FROM tpch.huge.lineitem"
	releaseBroken  = "SELEC confidential"
	releaseDropped = "SELECT confidential FROM shop.public.doomed"
)

// releaseUsers send queries through the gateway, and count how each text has fared.
type releaseUsers struct {
	mu           sync.Mutex
	sent, failed map[string]int
	dropped      bool
	// took is how long a user's query takes on image trino:slow.
	took time.Duration
	// got counts the queries by cluster and text.
	got map[[2]string]int
}

// releaseLoad has a user for each text. On the stand-ins, image trino:nocatalog lacks the catalog shop, and
// trino:nomemory cannot run the heavy query, though it validates it.
func releaseLoad(s *site.Site, clusters []string, texts ...string) *releaseUsers {
	u := &releaseUsers{sent: map[string]int{}, failed: map[string]int{}, got: map[[2]string]int{}}
	for _, cluster := range clusters {
		s.Script(cluster, func(script *coordinator.Script) {
			version := script.Version
			script.Refuse = func(q coordinator.Query) string { return u.refusal(cluster, version, q.Text) }
			script.Slowness = func(q coordinator.Query) time.Duration {
				u.mu.Lock()
				defer u.mu.Unlock()
				if strings.HasSuffix(version, "slow") && q.Source == "" {
					return u.took
				}
				return 0
			}
		})
	}
	s.WaitRouted(clusters...)
	ctx, stop := context.WithCancel(s.Ctx)
	var running sync.WaitGroup
	s.T.Cleanup(func() { stop(); running.Wait() })
	for i, text := range texts {
		running.Go(func() {
			// The stand-in gateway takes the clusters in turn, so users who kept in step would each reach only one.
			for ; ctx.Err() == nil; time.Sleep(time.Duration(90+7*i) * time.Millisecond) {
				ok := releaseQuery(ctx, s.Gateway.URL(), "user"+string(rune('a'+i)), text)
				u.mu.Lock()
				if u.sent[text]++; !ok && ctx.Err() == nil {
					u.failed[text]++
				}
				u.mu.Unlock()
			}
		})
	}
	s.WaitFor("users' first queries", func() bool { sent, _ := u.count(texts[len(texts)-1]); return sent >= 20 })
	for _, cluster := range clusters {
		s.WaitFor("every user's queries on cluster "+cluster, func() bool {
			u.mu.Lock()
			defer u.mu.Unlock()
			return !slices.ContainsFunc(texts, func(text string) bool { return u.got[[2]string{cluster, text}] < 3 })
		})
	}
	return u
}

func (u *releaseUsers) refusal(cluster, version, text string) string {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.got[[2]string{cluster, text}]++
	switch {
	case strings.HasSuffix(text, releaseBroken):
		return "SYNTAX_ERROR"
	case strings.HasSuffix(version, "nocatalog") && strings.Contains(text, " shop."):
		return "CATALOG_NOT_FOUND"
	case u.dropped && strings.HasSuffix(text, releaseDropped):
		return "TABLE_NOT_FOUND"
	case strings.HasSuffix(version, "nomemory") && text == releaseHeavy:
		return "EXCEEDED_LOCAL_MEMORY_LIMIT"
	}
	return ""
}

func (u *releaseUsers) drop(dropped bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.dropped = dropped
}

func (u *releaseUsers) slow(took time.Duration) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.took = took
}

func (u *releaseUsers) count(text string) (sent, failed int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.sent[text], u.failed[text]
}

func releaseQuery(ctx context.Context, gateway, user, text string) bool {
	for method, link := http.MethodPost, gateway+"/v1/statement"; link != ""; method, text = http.MethodGet, "" {
		req, err := http.NewRequestWithContext(ctx, method, link, strings.NewReader(text))
		if err != nil {
			return false
		}
		req.Header.Set("X-Trino-User", user)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return false
		}
		var page struct {
			NextURI string
			Error   *struct{}
		}
		err = json.NewDecoder(resp.Body).Decode(&page)
		if _ = resp.Body.Close(); err != nil || page.Error != nil {
			return false
		}
		link = page.NextURI
	}
	return true
}
