package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
)

// publishPause lies between two rounds of writes.
const publishPause = time.Second

// Store holds the published statuses by group; "" is the daemon's own.
type Store interface {
	Statuses() map[string]string
	WriteStatus(ctx context.Context, group, data string) error
	DeleteStatus(ctx context.Context, group string) error
	// Unreadable says why this replica's view of the cluster, the statuses included, cannot be trusted.
	Unreadable() model.Reason
}

// Options is what a Publisher needs.
type Options struct {
	Store Store
	// Daemon returns the daemon-wide facts as they are now.
	Daemon func() Daemon
	// Sites returns what the other sites last said. It may be nil.
	Sites func() []model.Site
	// Stale says why the status of this leader may be out of date, and since when; "" is a dry run. It may be nil.
	Stale func(leader string) (since time.Time, why string)
	// Wrote hears how each round of writes went.
	Wrote func(error)
}

// Publisher turns passes into statuses. A pass only leaves its result here; the work is done in Run.
type Publisher struct {
	opts Options
	// own is the daemon's status as last published. Only Run touches it.
	own edition

	mu     sync.Mutex
	groups map[string]*tracked
	// unpublished is the statuses that the store lacks: all of them in a dry run, or while writes fail.
	unpublished map[string]string
}

type tracked struct {
	// latest is the pass that has not been described yet, if any.
	latest *controller.Result
	memory memory

	// Only Run touches these, once Passed has made them.
	status  *Group
	encoded edition
}

// NewPublisher returns a Publisher that writes nothing until it runs.
func NewPublisher(opts Options) *Publisher {
	return &Publisher{opts: opts, groups: map[string]*tracked{}}
}

// Passed takes note of a pass.
func (p *Publisher) Passed(result controller.Result) {
	snap := result.Plan.Snapshot
	if snap.Unknown.Code == model.CodeStarting {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.groups[snap.Group]
	if t == nil {
		t = &tracked{status: &Group{}}
		if last, err := decodeStored(p.opts.Store.Statuses()[snap.Group]); err == nil && last.Group != nil {
			t.status = last.Group
		}
		t.memory, p.groups[snap.Group] = memoryOf(t.status), t
		t.memory.takeOver(snap)
	}
	t.memory.add(result)
	if !result.Acted || result.Err != nil {
		t.latest = &result
	}
}

// Gone forgets a group. Its status stays until it has no sets, since another replica may be taking over.
func (p *Publisher) Gone(group string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.groups, group)
}

// Run publishes until ctx ends. Only the leader runs it.
func (p *Publisher) Run(ctx context.Context) {
	defer p.keep(nil)
	// The first round is early, but leaves the first passes time to come in.
	for pause := publishPause / 5; ; pause = publishPause {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
			p.publish(ctx)
		}
	}
}

func (p *Publisher) publish(ctx context.Context) {
	unreadable := p.opts.Store.Unreadable()
	if unreadable.Code == model.CodeStarting {
		return
	}
	daemon, published := p.opts.Daemon(), p.opts.Store.Statuses()
	wanted := p.describeAll()
	if !unreadable.None() {
		daemon.Problems = append(daemon.Problems, Reason{Reason: unreadable})
	}
	if p.opts.Sites != nil {
		seen := p.opts.Sites()
		daemon.Sites = copySites(seen, published, wanted, time.Now())
		daemon.Problems = append(daemon.Problems, splitLocks(daemon.Locks, seen)...)
	}
	p.own = p.own.next(stored{Daemon: &daemon}.encode(), time.Now())
	wanted[""] = p.own.dated
	if daemon.DryRun {
		p.keep(wanted)
		return
	}
	var failure error
	// The daemon's own status sorts first and goes last, so that it names no group that has none yet.
	for _, group := range slices.Backward(slices.Sorted(maps.Keys(wanted))) {
		if published[group] != wanted[group] {
			failure = cmp.Or(failure, p.opts.Store.WriteStatus(ctx, group, wanted[group]))
		}
	}
	for group := range published {
		if _, ours := wanted[group]; !ours && unreadable.None() && !slices.Contains(daemon.Groups, group) {
			failure = cmp.Or(failure, p.opts.Store.DeleteStatus(ctx, group))
		}
	}
	if p.opts.Wrote(failure); failure == nil {
		wanted = nil
	}
	p.keep(wanted)
}

// describeAll returns each group's status, encoded. It does the slow part outside the lock that passes wait for.
func (p *Publisher) describeAll() map[string]string {
	p.mu.Lock()
	groups := maps.Clone(p.groups)
	p.mu.Unlock()
	encoded := make(map[string]string, len(groups)+1)
	for name, t := range groups {
		p.mu.Lock()
		latest := t.latest
		t.latest = nil
		p.mu.Unlock()
		if latest != nil {
			t.status = describe(*latest, t.status)
			p.mu.Lock()
			t.memory.fill(t.status)
			p.mu.Unlock()
			t.encoded = t.encoded.next(t.status.encode(), time.Now())
		}
		if t.encoded.dated != "" {
			encoded[name] = t.encoded.dated
		}
	}
	return encoded
}

func (p *Publisher) keep(unpublished map[string]string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unpublished = unpublished
}

// Current is what this replica serves. The leader reads its own publication, so every replica gives the same answer.
func (p *Publisher) Current() (Status, error) {
	p.mu.Lock()
	statuses := p.unpublished
	p.mu.Unlock()
	own := p.opts.Daemon()
	if statuses == nil && !own.DryRun {
		statuses = p.opts.Store.Statuses()
	}
	status, err := decode(statuses)
	status.Running = true
	status.addSites(statuses)
	if status.Daemon.Identity == "" {
		status.Daemon.Namespace = own.Namespace
	}
	unreadable := p.opts.Store.Unreadable()
	if !unreadable.None() && !slices.ContainsFunc(status.Daemon.Problems, func(r Reason) bool { return r.Code == unreadable.Code }) {
		status.Daemon.Problems = append(status.Daemon.Problems, Reason{Reason: unreadable, Next: reasons.Advice(unreadable.Code)})
	}
	status.Stale = p.stale(status)
	return status, err
}

func (p *Publisher) stale(s Status) Stale {
	if p.opts.Stale == nil || s.Daemon.Identity == "" {
		return Stale{}
	}
	leader := s.Daemon.Identity
	if s.Daemon.DryRun {
		leader = ""
	}
	since, why := p.opts.Stale(leader)
	if why == "" {
		return Stale{}
	}
	if since.IsZero() {
		since = s.PublishedAt
	}
	return Stale{Since: stamp(since), Why: why}
}
