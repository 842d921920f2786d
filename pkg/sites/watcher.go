package sites

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	pollEvery = 2 * time.Second
	// pollTimeout bounds all the requests of one poll.
	pollTimeout = 10 * time.Second
	// StaleAfter is as long as a leader's lease. It is shorter than the lapse of the gateway's lock, so a site that
	// freezes while it holds the lock is unknown before anybody here can take it.
	StaleAfter = 15 * time.Second
)

// Options is what a Watcher needs.
type Options struct {
	Clients *Clients
	Config  func() *config.Config
	// Changed is called when a site has said something new, or has stopped answering.
	Changed func(model.Site)
}

// Watcher polls every site beside the loop, each on its own, so that one that hangs holds up no other.
type Watcher struct {
	opts Options

	mu      sync.Mutex
	watches map[named]*watch
}

type named struct {
	name string
	config.Site
}

type watch struct {
	stop func()
	// site is the last poll's result.
	site model.Site
}

// NewWatcher returns a Watcher that asks nothing until it runs.
func NewWatcher(opts Options) *Watcher { return &Watcher{opts: opts, watches: map[named]*watch{}} }

// Sites returns what each site of a config last said, by name.
func (w *Watcher) Sites(cfg *config.Config) []model.Site {
	w.mu.Lock()
	defer w.mu.Unlock()
	var sites []model.Site
	for _, name := range slices.Sorted(maps.Keys(cfg.Sites)) {
		site := awaited(name)
		if known := w.watches[named{name, cfg.Sites[name]}]; known != nil {
			site = known.site
		}
		// A poll that hangs, or a freeze of this process, leaves an old answer behind.
		if site.Unknown.None() && time.Since(site.Heard) >= StaleAfter {
			site = unknown(name, site.Heard, errSilent)
		}
		sites = append(sites, site)
	}
	return sites
}

// Run polls until ctx ends, and then forgets all. It may be called again afterwards.
func (w *Watcher) Run(ctx context.Context) {
	var polls sync.WaitGroup
	defer polls.Wait()
	defer w.follow(ctx, nil, &polls)
	for {
		w.follow(ctx, w.opts.Config().Sites, &polls)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollEvery / 4):
		}
	}
}

// follow leaves exactly these sites watched.
func (w *Watcher) follow(ctx context.Context, sites map[string]config.Site, polls *sync.WaitGroup) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, watch := range w.watches {
		if sites[key.name] != key.Site {
			watch.stop()
			delete(w.watches, key)
		}
	}
	for name, site := range sites {
		if key := (named{name, site}); w.watches[key] == nil {
			ctx, stop := context.WithCancel(ctx)
			started := &watch{stop: stop, site: awaited(name)}
			w.watches[key] = started
			polls.Go(func() { w.watch(ctx, key, started) })
		}
	}
}

func (w *Watcher) watch(ctx context.Context, key named, into *watch) {
	defer w.opts.Clients.forget(key.Site)
	p := poller{name: key.name, now: time.Now}
	for {
		limited, cancel := context.WithTimeout(ctx, pollTimeout)
		client, err := w.opts.Clients.client(key.Site)
		site := p.failed(err)
		if err == nil {
			site = p.poll(limited, client)
		}
		if cancel(); ctx.Err() != nil {
			return
		}
		if !site.Unknown.None() {
			w.opts.Clients.forget(key.Site)
		}
		w.mu.Lock()
		before := into.site
		into.site = site
		w.mu.Unlock()
		if site.Unknown != before.Unknown || !maps.Equal(site.Statuses, before.Statuses) {
			w.opts.Changed(site)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollEvery):
		}
	}
}
