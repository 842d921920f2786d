package notify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// maxSightings bounds what piles up while the record cannot be written. Past it the oldest goes.
	maxSightings = 1000
	// A receiver that fails is tried again after a pause that doubles, for as long as its notice is of use.
	longestPause = time.Minute
	noticeLife   = 24 * time.Hour
	// farewell is how long a leader that steps down goes on with a notice that it has taken from the outbox.
	farewell = 3 * time.Second
)

// What can become of an attempt.
const (
	Sent    = "sent"
	Retried = "retried"
	// Dropped includes a notice that got no answer. It may have arrived, and so is not sent again.
	Dropped = "dropped"
)

// Options is what a Notifier needs.
type Options struct {
	// Read and Write reach the record. The write is a compare-and-swap.
	Read   func(context.Context) (model.Record, error)
	Write  func(context.Context, model.Record) error
	Config func() *config.Config
	// Namespace is the daemon's.
	Namespace string
	// Rejected says why the config file is not the one in force, or is nil.
	Rejected func() error
	// Groups lists those that exist.
	Groups func() []string
	// Trouble hears how each task last went, and Count what became of each attempt.
	Trouble func(task string, err error)
	Count   func(result string)
	// Tick is how often it looks for work.
	Tick time.Duration
}

// Notifier is a controller.Listener. A pass only leaves a sighting here; the work is done in Run.
type Notifier struct {
	opts Options

	mu     sync.Mutex
	last   map[string]sighting
	unseen []sighting

	// editing is held around each change of the record. stored is that as last read or written, or nil.
	editing sync.Mutex
	stored  *record
}

// New returns a Notifier that sends nothing until it runs.
func New(opts Options) *Notifier { return &Notifier{opts: opts, last: map[string]sighting{}} }

// Passed takes note of a pass.
func (n *Notifier) Passed(result controller.Result) {
	snap := result.Plan.Snapshot
	if len(snap.Config.Notify) == 0 || !snap.Unknown.None() {
		return
	}
	n.note(see(result.Plan, n.opts.Namespace))
}

func (n *Notifier) note(s sighting) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if last, ok := n.last[s.group]; !ok || !last.same(s) {
		n.last[s.group], n.unseen = s, append(n.unseen[max(0, len(n.unseen)+1-maxSightings):], s)
	}
}

// Gone forgets a group. What a later term would find of it here is out of date.
func (n *Notifier) Gone(group string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.last, group)
	n.unseen = slices.DeleteFunc(slices.Clone(n.unseen), func(s sighting) bool { return s.group == group })
}

// Run sends until ctx ends. Only the leader runs it.
func (n *Notifier) Run(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	defer n.Gone(daemonItself)
	var busy sync.Map
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(n.opts.Tick):
		}
		receivers := n.opts.Config().Notify
		if len(receivers) > 0 {
			n.note(seeConfig(n.opts.Config(), n.opts.Rejected(), time.Now()))
		}
		n.opts.Trouble("note what to notify of", n.digest(ctx, receivers))
		// Each receiver has a goroutine, so that a slow one delays no other.
		for _, receiver := range receivers {
			if _, running := busy.Load(receiver.URLFile); !running && n.waiting(receiver) {
				busy.Store(receiver.URLFile, true)
				wg.Go(func() {
					defer busy.Delete(receiver.URLFile)
					n.deliver(ctx, receiver)
				})
			}
		}
	}
}

// digest turns the sightings into notices.
func (n *Notifier) digest(ctx context.Context, receivers []config.Receiver) error {
	n.mu.Lock()
	unseen := n.unseen
	n.unseen = nil
	n.mu.Unlock()
	if len(unseen) == 0 {
		return nil
	}
	var dropped int
	groups := n.opts.Groups()
	err := n.edit(ctx, func(r *record) {
		dropped = 0
		for _, s := range unseen {
			for _, notice := range r.news(s) {
				dropped += r.post(notice, receivers)
			}
		}
		maps.DeleteFunc(r.Groups, func(group string, _ told) bool { return group != daemonItself && !slices.Contains(groups, group) })
		maps.DeleteFunc(r.Outbox, func(file string, _ []Notice) bool {
			return !slices.ContainsFunc(receivers, func(r config.Receiver) bool { return r.URLFile == file })
		})
	})
	if err == nil {
		for range dropped {
			n.opts.Count(Dropped)
		}
	} else if ctx.Err() == nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.unseen = append(unseen, n.unseen...)
	}
	return err
}

func (n *Notifier) waiting(receiver config.Receiver) bool {
	n.editing.Lock()
	defer n.editing.Unlock()
	return n.stored != nil && len(n.stored.Outbox[receiver.URLFile]) > 0
}

// edit applies a change to the record as it is now. The change may be called again after a conflict.
func (n *Notifier) edit(ctx context.Context, change func(*record)) error {
	n.editing.Lock()
	defer n.editing.Unlock()
	for {
		stored, err := n.opts.Read(ctx)
		if err != nil {
			return err
		}
		r, err := decode(stored)
		if err != nil {
			return err
		}
		before := r.encode()
		change(r)
		if stored.Data = r.encode(); stored.Data != before {
			err = n.opts.Write(ctx, stored)
		}
		if err == nil {
			n.stored = r
		}
		if !errors.Is(err, model.ErrConflict) {
			return err
		}
	}
}

// deliver empties a receiver's outbox, in order.
func (n *Notifier) deliver(ctx context.Context, receiver config.Receiver) {
	for pause := n.opts.Tick; ctx.Err() == nil && n.waiting(receiver); {
		err := n.attempt(ctx, receiver)
		if n.opts.Trouble("notify "+receiver.URLFile, err); err == nil {
			pause = n.opts.Tick
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		pause = min(2*pause, longestPause)
	}
}

// attempt takes a notice out of the outbox before it sends it, so that no other leader can send it too.
func (n *Notifier) attempt(term context.Context, receiver config.Receiver) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(term))
	defer cancel()
	defer context.AfterFunc(term, func() { time.AfterFunc(farewell, cancel) })()

	var taken []Notice
	file := receiver.URLFile
	if err := n.edit(ctx, func(r *record) {
		one := min(1, len(r.Outbox[file]))
		taken, r.Outbox[file] = r.Outbox[file][:one:one], r.Outbox[file][one:]
	}); err != nil || len(taken) == 0 {
		return err
	}
	again, err := send(ctx, receiver, taken[0])
	if err == nil {
		n.opts.Count(Sent)
		return nil
	}
	//guard:notify-once=true
	again = again && time.Since(taken[0].Time) < noticeLife
	if again && n.edit(ctx, func(r *record) { r.Outbox[file] = slices.Concat(taken, r.Outbox[file]) }) == nil {
		n.opts.Count(Retried)
		return fmt.Errorf("notify the URL in %s: %w", file, err)
	}
	n.opts.Count(Dropped)
	return fmt.Errorf("notify the URL in %s: %w; that notice is not sent again", file, err)
}
