package ledger_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// api lets a test come between two requests.
type api struct {
	*picture.Fleet
	beforeWrite func() error
}

func (a *api) WriteLedger(ctx context.Context, group string, record model.Record) error {
	if before := a.beforeWrite; before != nil {
		a.beforeWrite = nil
		if err := before(); err != nil {
			return err
		}
	}
	return a.Fleet.WriteLedger(ctx, group, record)
}

func commit(a *api, cached *model.Snapshot, decide func(*model.Snapshot) model.Change) error {
	l := ledger.New(ledger.Options{Observer: a.Observer(a), Writer: a, Now: a.Clock})
	_, err := l.Commit(context.Background(), cached, next(cached).Confirm, decide)
	return err
}

func next(snap *model.Snapshot) model.Change { return plan.Next(snap, nil).Change }

func TestCommit(t *testing.T) {
	evict := func(a *api) error {
		change, _ := plan.Evictions(a.Snapshot(), []plan.Eviction{{Pod: picture.Key("b-worker-0")}})
		a.Store(change.Ledger)
		return nil
	}
	for _, tc := range []struct {
		name        string
		afterCache  func(*api)
		beforeWrite func(*api) error
		decide      func(*api, *model.Snapshot) model.Change
		deleted     []string
		err         string
	}{
		{name: "a hold, then the delete", deleted: []string{"a-worker-1"}},
		{name: "the live read shows a pod down", afterCache: func(a *api) { a.Set("b-worker").ReadyReplicas-- }},
		{name: "an eviction wins the race", beforeWrite: evict},
		{name: "a conflict that changes nothing", beforeWrite: func(a *api) error { a.Store(model.Ledger{}); return nil }, deleted: []string{"a-worker-1"}},
		{name: "the hold cannot be written", beforeWrite: func(*api) error { return errors.New("timeout") }, err: "timeout"},
		{name: "the pod was replaced meanwhile", beforeWrite: func(a *api) error { a.Put("a-worker-1", 'N'); return nil }},
		{name: "a newer ledger", afterCache: func(a *api) { a.Record = model.Record{ResourceVersion: "1", Data: `{"version":4}`} }, err: "newer release"},
		{name: "frozen after the read", err: "too long", decide: func(a *api, snap *model.Snapshot) model.Change {
			a.Now = a.Now.Add(time.Minute)
			return next(snap)
		}},
		{name: "a restart without its hold", err: "has no hold", decide: func(_ *api, snap *model.Snapshot) model.Change {
			return model.Change{Restarts: next(snap).Restarts}
		}},
		{name: "a ledger past its size", err: "limit of 1000 KiB", decide: func(_ *api, snap *model.Snapshot) model.Change {
			change := next(snap)
			change.Ledger.Last = model.Cause(strings.Repeat("x", 1<<20))
			return change
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			a := &api{Fleet: picture.Draw("a:N/oo b:N/NN")}
			cached, decide := a.Snapshot(), next
			if tc.afterCache != nil {
				tc.afterCache(a)
			}
			if tc.beforeWrite != nil {
				a.beforeWrite = func() error { return tc.beforeWrite(a) }
			}
			if tc.decide != nil {
				decide = func(snap *model.Snapshot) model.Change { return tc.decide(a, snap) }
			}
			before := a.Record
			err := commit(a, cached, decide)
			if (err != nil) != (tc.err != "") || err != nil && !strings.Contains(err.Error(), tc.err) {
				t.Errorf("got error %v, want %q", err, tc.err)
			}
			if err != nil && tc.err != "has no hold" && a.Record != before {
				t.Errorf("the ledger was overwritten with %s", a.Record.Data)
			}
			if !slices.Equal(a.Deleted, tc.deleted) {
				t.Errorf("deleted %v, want %v", a.Deleted, tc.deleted)
			}
		})
	}
}

// lagging has a cache that still shows an earlier ledger, and counts the live reads of that.
type lagging struct {
	*picture.Fleet
	cached model.Record
	reads  int
}

func (l *lagging) Ledger(string) model.Record { return l.cached }

func (l *lagging) ReadLedger(ctx context.Context, group string) (model.Record, error) {
	l.reads++
	return l.Fleet.ReadLedger(ctx, group)
}

func TestACachedLedgerCountsOnlyOnceItHasBeenSwapped(t *testing.T) {
	unchanged := func(snap *model.Snapshot) model.Change { return model.Change{Ledger: snap.Ledger} }
	for _, tc := range []struct {
		name   string
		lags   bool
		decide func(*model.Snapshot) model.Change
		reads  int
		held   string
	}{
		{name: "it is current", decide: next, held: "a-worker-1"},
		{name: "it lacks an eviction", lags: true, decide: next, reads: 1, held: "b-worker-0"},
		{name: "it lacks an eviction, and nothing is to be written", lags: true, decide: unchanged, reads: 1, held: "b-worker-0"},
	} {
		f := &lagging{Fleet: picture.Draw("a:/oo b:/oo")}
		f.Store(model.Ledger{})
		cached := f.Snapshot()
		if f.cached = f.Record; tc.lags {
			eviction, _ := plan.Evictions(cached, []plan.Eviction{{Pod: picture.Key("b-worker-0")}})
			f.Store(eviction.Ledger)
		}
		observer := observe.New(observe.Options{Cache: f, API: f, Now: f.Clock})
		change, err := ledger.New(ledger.Options{Observer: observer, Writer: f, Now: f.Clock}).Store(t.Context(), cached, next(cached), tc.decide)
		if holds := change.Ledger.Holds; err != nil || f.reads != tc.reads || len(holds) != 1 || holds[0].Pod.Name != tc.held {
			t.Errorf("%s: got the holds %v after %d reads, %v; want one on %s after %d", tc.name, holds, f.reads, err, tc.held, tc.reads)
		}
	}
}
