package history

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

const (
	// writePause lies between two rounds of writes.
	writePause = time.Second
	// maxWaiting bounds the sightings of a group that are kept while its history cannot be written.
	maxWaiting = 1000
)

// Store holds a history for each group.
type Store interface {
	ReadHistory(ctx context.Context, group string) (model.Record, error)
	// WriteHistory fails with model.ErrConflict unless the stored record still has this ResourceVersion.
	WriteHistory(ctx context.Context, group string, record model.Record) error
}

// Recorder is a controller.Listener. A pass only leaves a sighting here; the requests are made in Run.
type Recorder struct {
	store Store
	wrote func(error)

	mu sync.Mutex
	// latest has an entry for each group that this leader has seen.
	latest  map[string]sighting
	waiting map[string][]sighting
}

// NewRecorder returns a Recorder that writes nothing until it runs. wrote hears how each round of writes went.
func NewRecorder(store Store, wrote func(error)) *Recorder {
	return &Recorder{store: store, wrote: wrote, latest: map[string]sighting{}, waiting: map[string][]sighting{}}
}

// Passed takes note of a pass that shows something new.
func (r *Recorder) Passed(result controller.Result) {
	snap := result.Plan.Snapshot
	if result.DryRun || !snap.Unknown.None() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	before, known := r.latest[snap.Group]
	stored := storedLedger(result)
	s := sighting{at: snap.Now, clusters: sight(result, before.clusters), states: stored.Clusters, refusals: stored.Refusals}
	s.seeActs(result.Plan, before)
	if known && len(s.acts) == 0 && reflect.DeepEqual(before.clusters, s.clusters) && reflect.DeepEqual(before.states, s.states) {
		return
	}
	s.up = make(map[model.Key]time.Time, len(snap.Clusters))
	for _, c := range snap.Clusters {
		s.up[c.Key] = lastUp(c)
	}
	if !known && result.Acted {
		// The pass may have ended what the last leader began and never got to record.
		result.Acted = false
		r.queue(snap.Group, sighting{at: snap.Now, clusters: sight(result, nil), up: s.up})
	}
	r.latest[snap.Group] = s
	r.queue(snap.Group, s)
}

func (r *Recorder) queue(group string, s sighting) {
	s.standing = nil
	waiting := r.waiting[group]
	r.waiting[group] = append(waiting[max(0, len(waiting)+1-maxWaiting):], s)
}

// Gone forgets a group. Its history stays.
func (r *Recorder) Gone(group string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.latest, group)
}

// Run writes until ctx ends, and then once more. Only the leader runs it.
func (r *Recorder) Run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(writePause):
			r.wrote(r.flush(ctx))
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), writePause)
	defer cancel()
	_ = r.flush(last) // The next leader takes up what is left.
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.waiting)
}

func (r *Recorder) flush(ctx context.Context) error {
	r.mu.Lock()
	waiting := r.waiting
	r.waiting = map[string][]sighting{}
	r.mu.Unlock()
	var failure error
	for _, group := range slices.Sorted(maps.Keys(waiting)) {
		err := r.write(ctx, group, waiting[group])
		if err == nil {
			continue
		}
		if failure == nil && !errors.Is(err, model.ErrConflict) {
			failure = err
		}
		r.mu.Lock()
		r.waiting[group] = append(waiting[group], r.waiting[group]...)
		r.mu.Unlock()
	}
	return failure
}

func (r *Recorder) write(ctx context.Context, group string, sightings []sighting) error {
	stored, err := r.store.ReadHistory(ctx, group)
	if err != nil {
		return err
	}
	h, err := Decode(stored)
	if err != nil {
		return err
	}
	for i, s := range sightings {
		// A write whose answer was lost has been applied, and a leader that was frozen brings old news.
		// The latest sighting gets the benefit of the doubt, since the last leader's clock may have been ahead.
		at := stamp(s.at)
		if i == len(sightings)-1 {
			at = at.Add(timer.Skew)
		}
		if !slices.ContainsFunc(h.Rollouts, func(r Rollout) bool { return r.after(at) }) {
			h.Rollouts = s.apply(h.Rollouts)
		}
		if !slices.ContainsFunc(h.Acts, func(a Act) bool { return a.At.After(at) }) {
			h.Acts = record(h.Acts, s.acts)
		}
	}
	data, err := encode(h)
	if err != nil || data == stored.Data || len(h.Rollouts)+len(h.Acts) == 0 {
		return err
	}
	stored.Data = data
	return r.store.WriteHistory(ctx, group, stored)
}
