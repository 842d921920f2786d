package controller

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/trino-rollout/trino-rollout/pkg/observe"
)

const (
	// failurePause keeps watch events from turning a failing request into a flood.
	failurePause = time.Second
	// A group's passes come no faster than this for long, however its pods churn or its caches lag.
	passesPerSecond = 20
	passBurst       = 50
)

// Listener hears of passes. It is called from each group's own goroutine, and must not block.
type Listener interface {
	Passed(Result)
	// Gone says that no more passes follow for a group: it has no sets left, or this replica no longer leads.
	Gone(group string)
}

// Options is what a Loop needs.
type Options struct {
	World     World
	Interval  time.Duration
	Listeners []Listener
}

// Loop runs the passes of every group, each group in a goroutine of its own, so that none holds up another.
type Loop struct {
	opts    Options
	regroup signal

	mu      sync.Mutex
	running map[string]*runner
	// following has, for each group that may be waiting for others, their names.
	following map[string][]string
}

type runner struct {
	wake signal
	stop func()
}

// signal marks something as due. Many marks make one.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// New returns a Loop that does nothing until it runs.
func New(opts Options) *Loop {
	return &Loop{opts: opts, regroup: make(signal, 1), running: map[string]*runner{}, following: map[string][]string{}}
}

// Wake brings a group's next pass forward; "" is every group's.
func (l *Loop) Wake(group string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for follower, earlier := range l.following {
		if r := l.running[follower]; r != nil && slices.Contains(earlier, group) {
			r.wake.send()
		}
	}
	if r := l.running[group]; r != nil {
		r.wake.send()
		return
	}
	l.regroup.send()
	if group == "" {
		for _, r := range l.running {
			r.wake.send()
		}
	}
}

// follow has a change to any of the earlier groups wake this one too.
func (l *Loop) follow(group string, earlier []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.following[group] = earlier; len(earlier) == 0 {
		delete(l.following, group)
	}
}

// Run runs until ctx ends and every pass has returned. It may be called again afterwards.
func (l *Loop) Run(ctx context.Context) {
	ticker := time.NewTicker(l.opts.Interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		l.keep(ctx, l.opts.World.Observer.Groups())
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-l.regroup:
		}
	}
	l.keep(ctx, nil)
}

// keep leaves exactly these groups running, which are sorted.
func (l *Loop) keep(ctx context.Context, groups []string) {
	var ended []*runner
	l.mu.Lock()
	for name, r := range l.running {
		if _, wanted := slices.BinarySearch(groups, name); !wanted {
			ended = append(ended, r)
			delete(l.running, name)
		}
	}
	for _, name := range groups {
		if l.running[name] == nil {
			l.running[name] = l.start(ctx, name)
		}
	}
	l.mu.Unlock()
	for _, r := range ended {
		r.stop()
	}
}

func (l *Loop) start(ctx context.Context, name string) *runner {
	ctx, cancel := context.WithCancel(ctx)
	wake, done := make(signal, 1), make(chan struct{})
	go func() {
		defer close(done)
		group := NewGroup(name, l.opts.World, switchingServers{observe.NewServers(wake.send)})
		defer group.share.close(ctx)
		defer l.follow(name, nil)
		brake := rate.NewLimiter(passesPerSecond, passBurst)
		for brake.Wait(ctx) == nil {
			l.follow(name, l.opts.World.Config().Group(name).After)
			result := group.Pass(ctx)
			if result.Plan.Reason.None() {
				l.follow(name, nil)
			}
			if ctx.Err() != nil {
				result.Err = nil // Being stopped is no failure, and what was deleted must still be told.
			}
			for _, listener := range l.opts.Listeners {
				listener.Passed(result)
			}
			l.pause(ctx, result, wake)
		}
		for _, listener := range l.opts.Listeners {
			listener.Gone(name)
		}
	}()
	return &runner{wake: wake, stop: func() { cancel(); <-done }}
}

func (l *Loop) pause(ctx context.Context, result Result, wake signal) {
	wait := l.opts.Interval
	switch {
	case result.Err != nil || result.Rest:
		wait, wake = failurePause, nil
	case result.Acted:
		return
	case !result.Wake.IsZero():
		wait = min(wait, time.Until(result.Wake))
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	case <-wake:
	}
}
