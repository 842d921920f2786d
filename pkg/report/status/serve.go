package status

import (
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/trino-rollout/trino-rollout/pkg/report/history"
	"github.com/trino-rollout/trino-rollout/pkg/report/page"
)

const (
	// pastLife bounds the requests that open pages cause.
	pastLife = 3 * time.Second
	// pastPatience keeps an API server that does not answer from holding up the page that would say so.
	pastPatience = 500 * time.Millisecond
)

// Serve adds /api/v1/status and the page to a mux. They have no login, and so show only what is public.
func Serve(mux *http.ServeMux, current func() (Status, error), read func() (history.History, error)) {
	page.Serve(mux, steps, func() (Status, error) {
		s, err := current()
		return s.Public(), err
	}, (&past{read: read}).get)
}

// past is the history as it was last read.
type past struct {
	read    func() (history.History, error)
	reading singleflight.Group
	last    atomic.Pointer[history.History]
	readAt  time.Time
}

func (p *past) get() history.History {
	select {
	case <-p.reading.DoChan("", func() (any, error) { p.refresh(); return nil, nil }):
	case <-time.After(pastPatience):
	}
	if last := p.last.Load(); last != nil {
		return *last
	}
	return history.History{}
}

func (p *past) refresh() {
	if time.Since(p.readAt) < pastLife {
		return
	}
	// One group's damaged history hides no other's.
	if h, err := p.read(); err == nil || len(h.Rollouts) > 0 {
		p.last.Store(&h)
	}
	p.readAt = time.Now()
}
