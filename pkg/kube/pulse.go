package kube

import (
	"sync"
	"time"
)

// pulsePatience outlasts three of another replica's reads of the lease.
const pulsePatience = 6 * time.Second

// pulse tells whether a published status is still being kept up. A status is written only when it changes, so its age
// says nothing; the lease's renewals do. It is what one replica has heard, by its own clock.
// The zero value has heard nothing, and suspects nothing.
type pulse struct {
	mu sync.Mutex
	// answered is when the API server last did.
	answered time.Time
	// current is the lease's holder and previous the one before, whose status stands until the new one has published.
	current, previous holder
	renewal           time.Time
}

type holder struct {
	identity string
	heard    time.Time
}

// Answered notes an answer from the API server.
func (p *pulse) Answered(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answered = now
}

// Saw notes the lease as it was just read or written. The identity is "" for a lease that was given up.
func (p *pulse) Saw(identity string, renewal, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	first, renewed := p.renewal.IsZero(), !renewal.Equal(p.renewal)
	p.answered, p.renewal = now, renewal
	if identity == "" || !renewed {
		return
	}
	if identity != p.current.identity {
		p.previous = p.current
	}
	p.current = holder{identity, now}
	// A replica that has just started has only the holder's clock to go by, until the next renewal.
	if first && renewal.Before(now) {
		p.current.heard = renewal
	}
}

// Stale says why the status of this publisher may be out of date, and when it was last known to be right.
// The time is zero where this replica never heard the publisher, and why is "" for a status that is current.
func (p *pulse) Stale(publisher string, now time.Time) (since time.Time, why string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch publisher {
	case "":
		since = p.answered
	case p.current.identity:
		since = p.current.heard
	case p.previous.identity:
		since = p.previous.heard
	}
	switch {
	case p.answered.IsZero() || now.Sub(since) < pulsePatience:
		return time.Time{}, ""
	case now.Sub(p.answered) >= pulsePatience/2:
		return since, "the API server does not answer this replica"
	case publisher == "" || now.Sub(p.current.heard) < pulsePatience && since.IsZero():
		// The status came in before the lease that its publisher has just taken.
		return time.Time{}, ""
	case now.Sub(p.current.heard) < pulsePatience:
		return since, "a new leader has taken over, and has not published a status yet"
	}
	return since, "the leader has stopped renewing its lease; another replica takes over within 20 s, if one runs"
}
