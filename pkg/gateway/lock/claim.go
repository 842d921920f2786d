package lock

import (
	"context"
	"errors"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Every span is timed on one machine's clock, so skew between machines does not matter.
const (
	// beat is how often an entry is renewed.
	beat = 5 * time.Second
	// life is how long a holder may act after it sent a renewal.
	life = 15 * time.Second
	// lapse is how long the others wait for the next renewal. It leaves the holder's last call to the gateway time to end.
	lapse = life + 10*time.Second
	// attempts bounds the starts over after a conflict.
	attempts = 5
)

// Store holds one Lease.
type Store interface {
	Read(ctx context.Context) (model.Lease, error)
	// Write fails with model.ErrConflict unless the Lease still has this ResourceVersion.
	Write(ctx context.Context, lease model.Lease) error
}

// claim is one visit to the queue. Its steps run one at a time.
type claim struct {
	id
	name  string
	store Store
	now   func() time.Time

	others map[id]sighting
	// renewed is when the last write that succeeded was sent, and since when the lock was won.
	renewed, since time.Time
}

// sighting is when an entry was first seen at all, and with its present beat.
type sighting struct {
	first, beaten time.Time
	beat          int
}

// standing is what a step found.
type standing struct {
	model.Lock
	// contended means that somebody else is in the queue.
	contended bool
}

// update applies a change to the queue by compare-and-swap. It writes only if change says so.
func (c *claim) update(ctx context.Context, change func(q *queue, lease model.Lease) (write bool)) (err error) {
	for range attempts {
		lease, readErr := c.store.Read(ctx)
		if readErr != nil {
			return readErr
		}
		q, decodeErr := decode(c.name, lease)
		if decodeErr != nil || !change(&q, lease) {
			return decodeErr
		}
		sent := c.now()
		if err = c.store.Write(ctx, q.encode(lease)); err == nil {
			c.renewed = sent
		}
		if !errors.Is(err, model.ErrConflict) {
			break
		}
	}
	return err
}

// step keeps the claim's place, and takes or gives back the lock as wished.
func (c *claim) step(ctx context.Context, wish model.LockWish) standing {
	var found standing
	holds := false
	err := c.update(ctx, func(q *queue, lease model.Lease) bool {
		c.dropLapsed(q)
		own := q.join(c.id)
		if q.Holder != own.Ticket {
			c.since = time.Time{}
		}
		found = standing{contended: len(q.Entries) > 1}
		switch ahead := q.ahead(own.Ticket); {
		case !wish.Take:
			c.giveWay(q, own, wish.Blocked)
		case ahead == nil:
			q.Holder = own.Ticket
		default:
			found.Ahead = ahead.Who
		}
		holds = q.Holder == own.Ticket
		if q.encode(lease) == lease && c.now().Sub(c.renewed) < beat {
			return false
		}
		own.Beat++
		return true
	})
	switch {
	case errors.Is(err, model.ErrConflict):
		// Each conflict means that somebody else got on, which is no failure.
		return standing{contended: true}
	case err != nil:
		return standing{Lock: model.Lock{Err: err.Error()}}
	case holds:
		if c.since.IsZero() {
			c.since = c.now()
		}
		found.Since, found.Until = c.since, c.renewed.Add(life)
	}
	return found
}

// dropLapsed removes the entries whose owners have stopped, and those that this claim replaces.
func (c *claim) dropLapsed(q *queue) {
	now, before := c.now(), c.others
	c.others = make(map[id]sighting, len(q.Entries))
	for _, e := range q.Entries {
		seen, known := before[e.id]
		if !known {
			seen.first = now
		}
		if !known || seen.beat != e.Beat {
			seen.beaten, seen.beat = now, e.Beat
		}
		c.others[e.id] = seen
	}
	q.drop(func(e entry) bool {
		if e.Who == c.Who && e.Term == c.Term {
			return e.Claim < c.Claim
		}
		//guard:lock-lapses
		return now.Sub(c.others[e.id].beaten) >= lapse
	})
}

// giveWay lets pass those who had queued when the claim last found itself blocked. Whoever came later waits for another
// look, or a group that has just rejoined could leave again and again before this one notices its chance.
func (c *claim) giveWay(q *queue, own *entry, blocked time.Time) {
	if q.Holder == own.Ticket {
		q.Holder = 0
	}
	for _, e := range q.Entries {
		if e.Ticket > own.Ticket && !blocked.Before(c.others[e.id].first) {
			own.Passes = max(own.Passes, e.Ticket)
		}
	}
}

// leave ends the claim. If that fails, its entry lapses.
func (c *claim) leave(ctx context.Context) {
	_ = c.update(ctx, func(q *queue, _ model.Lease) bool {
		before := len(q.Entries)
		q.drop(func(e entry) bool { return e.id == c.id })
		return len(q.Entries) < before
	})
}
