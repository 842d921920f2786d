package lock

import (
	"context"
	"sync"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// poll lies between two looks at the queue.
	poll = 500 * time.Millisecond
	// tenure is how long one holder may keep others waiting. It then goes to the back.
	tenure = 30 * time.Second
	// timeout bounds one step.
	timeout = 10 * time.Second
)

// Options is what a Lock needs.
type Options struct {
	// Who names the group and its daemon to the others.
	Who string
	Now func() time.Time
	// Go runs a step beside the caller, and Stepped is called after each.
	Go      func(func())
	Stepped func()
}

// Lock is one group's dealings with its gateway's lock. It never makes a pass wait for the Lease, which may be at a site
// that is lost. It renews only when told to, so a group that has stopped planning loses its place.
type Lock struct {
	opts Options
	term int64

	mu     sync.Mutex
	claims int
	// visit is nil while the group is not in the queue.
	visit *visit
}

// visit is a claim, and what Lock.mu guards about it.
type visit struct {
	claim *claim
	found standing
	// wish is that of the last step, which has ended unless ended is zero.
	wish  model.LockWish
	ended time.Time
}

// New returns a Lock that is in no queue.
func New(opts Options) *Lock { return &Lock{opts: opts, term: opts.Now().UnixNano()} }

// State says where the group stands.
func (l *Lock) State() model.Lock {
	l.mu.Lock()
	defer l.mu.Unlock()
	var state model.Lock
	if l.visit != nil {
		state = l.visit.found.Lock
	}
	state.Used = true
	return state
}

// Keep follows a wish for the named Lease, and returns when it must be called again; zero for once it has stepped.
// Call Leave before naming another Lease.
func (l *Lock) Keep(ctx context.Context, name string, store Store, wish model.LockWish) time.Time {
	if !wish.Queue || l.overstays() {
		l.Leave(ctx, l.opts.Go)
	}
	if !wish.Queue {
		return time.Time{}
	}
	v, next := l.begin(name, store, wish)
	if v != nil {
		l.opts.Go(func() { l.step(ctx, v, wish) })
	}
	return next
}

func (l *Lock) overstays() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.visit != nil && l.visit.found.contended && !l.visit.found.Since.IsZero() && l.opts.Now().Sub(l.visit.found.Since) >= tenure
}

// begin returns the visit if a step is due, and else when one will be.
func (l *Lock) begin(name string, store Store, wish model.LockWish) (*visit, time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch v := l.visit; {
	case v == nil:
		l.claims++
		l.visit = &visit{claim: &claim{id: id{Who: l.opts.Who, Term: l.term, Claim: l.claims}, name: name, store: store, now: l.opts.Now}}
	case v.ended.IsZero():
		return nil, time.Time{}
	case v.wish.Take == wish.Take && l.opts.Now().Before(v.ended.Add(poll)):
		return nil, v.ended.Add(poll)
	}
	v := l.visit
	if v.wish, v.ended = wish, (time.Time{}); !wish.Take {
		// No plan may rest on a lock that is about to be given back.
		v.found.Since, v.found.Until = time.Time{}, time.Time{}
	}
	return v, time.Time{}
}

func (l *Lock) step(ctx context.Context, v *visit, wish model.LockWish) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	found := v.claim.step(limited, wish)
	l.mu.Lock()
	v.found, v.ended = found, l.opts.Now()
	left := l.visit != v
	l.mu.Unlock()
	if left {
		leave(ctx, v)
	}
	l.opts.Stepped()
}

// Leave gives back the lock and the place in the queue, through run. A step under way does so itself when it ends.
func (l *Lock) Leave(ctx context.Context, run func(func())) {
	l.mu.Lock()
	v := l.visit
	l.visit = nil
	idle := v != nil && !v.ended.IsZero()
	l.mu.Unlock()
	if idle {
		run(func() { leave(ctx, v) })
	}
}

// leave outlives the group's context, so that a daemon that stops does not keep the others waiting.
func leave(ctx context.Context, v *visit) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout/2)
	defer cancel()
	v.claim.leave(ctx)
}
