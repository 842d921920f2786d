// Package ledger is the only way to disrupt a pod: read live, decide again, store the hold by compare-and-swap, then delete.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/controller/action"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// attempts bounds the starts over after a conflict. Each conflict means that somebody else got on.
	attempts = 8
	// readLife is how old a live read may be when its decision is stored. It catches a process that was frozen.
	readLife = 10 * time.Second
)

// Observer reads a group's ledger, its sets and the given pods live, under the config of an earlier snapshot.
type Observer interface {
	Live(ctx context.Context, cached *model.Snapshot, pods []model.Key) (*model.Snapshot, error)
	// LiveButLedger takes the ledger from the cache.
	LiveButLedger(ctx context.Context, cached *model.Snapshot, pods []model.Key) (*model.Snapshot, error)
}

// reader makes the snapshot that a decision is made from again.
type reader func(ctx context.Context, cached *model.Snapshot, pods []model.Key) (*model.Snapshot, error)

// Writer is the API server.
type Writer interface {
	// WriteLedger fails with model.ErrConflict unless the stored record still has this ResourceVersion.
	WriteLedger(ctx context.Context, group string, record model.Record) error
	// DeletePod reports false if the pod with this UID was gone already.
	DeletePod(ctx context.Context, pod model.Key, uid string) (bool, error)
	// WriteSet reports false if the objects have changed since the write was decided.
	WriteSet(ctx context.Context, write model.SetWrite) (bool, error)
}

// Options is what a Ledger needs.
type Options struct {
	Observer Observer
	Writer   Writer
	Now      func() time.Time
}

// Ledger carries out decisions. It keeps no state, and any number of them may run at once.
type Ledger struct{ opts Options }

// New returns a Ledger.
func New(opts Options) *Ledger { return &Ledger{opts: opts} }

// Pending reports whether a change asks for anything.
func Pending(snap *model.Snapshot, change model.Change) bool {
	return len(change.Restarts)+len(change.Switches)+len(change.Volumes)+len(change.Writes)+len(change.Standbys) > 0 || differs(snap.Ledger, change.Ledger)
}

// Outcome is how far a Commit got.
type Outcome struct {
	// Stored means that the last decision stands: it is in the ledger, or changed nothing there.
	Stored  bool
	Deleted []model.Restart
}

// Commit decides again from a live read of the ledger, the sets and the pods to confirm, stores that, and deletes its pods.
// decide may be called several times; only the last call counts, and only if the outcome is Stored.
func (l *Ledger) Commit(ctx context.Context, cached *model.Snapshot, confirm []model.Key, decide func(live *model.Snapshot) model.Change) (Outcome, error) {
	change, err := l.storeLive(ctx, cached, confirm, decide)
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Stored: true}
	_, err = action.Run(ctx, l.Deletes(change, &outcome.Deleted))
	return outcome, err
}

// Store is Commit without the deletes, for a change that was planned from the cache. It returns the change that stands.
// One that writes the ledger need not read it first: a swap that succeeds proves that the cached one was current all along.
func (l *Ledger) Store(ctx context.Context, cached *model.Snapshot, planned model.Change, decide func(live *model.Snapshot) model.Change) (model.Change, error) {
	if cached.LedgerVersion != "" && differs(cached.Ledger, planned.Ledger) {
		change, swapped, err := l.store(ctx, l.opts.Observer.LiveButLedger, cached, planned.Confirm, decide)
		//guard:swap-proves-the-ledger=true
		if swapped || err != nil && !errors.Is(err, model.ErrConflict) {
			return change, err
		}
	}
	return l.storeLive(ctx, cached, planned.Confirm, decide)
}

func (l *Ledger) storeLive(ctx context.Context, cached *model.Snapshot, confirm []model.Key, decide func(*model.Snapshot) model.Change) (change model.Change, err error) {
	for range attempts {
		if change, _, err = l.store(ctx, l.opts.Observer.Live, cached, confirm, decide); !errors.Is(err, model.ErrConflict) {
			break
		}
	}
	return change, err
}

func (l *Ledger) store(ctx context.Context, read reader, cached *model.Snapshot, confirm []model.Key, decide func(*model.Snapshot) model.Change) (_ model.Change, swapped bool, _ error) {
	began := l.opts.Now()
	live, err := read(ctx, cached, confirm)
	if err != nil {
		return model.Change{}, false, err
	}
	change := decide(live)
	if !live.Unknown.None() {
		return model.Change{}, false, errors.New(live.Unknown.Text)
	}
	//guard:read-life
	if l.opts.Now().Sub(began) > readLife {
		return model.Change{}, false, fmt.Errorf("reading group %s took more than %s, too long to act on", live.Group, readLife)
	}
	if !differs(live.Ledger, change.Ledger) {
		return change, false, nil
	}
	record, err := Record(change.Ledger, live.LedgerVersion)
	if err != nil {
		return model.Change{}, false, fmt.Errorf("encode the ledger of group %s: %w", live.Group, err)
	}
	if len(record.Data)+len(record.Releases) > maxSize {
		return model.Change{}, false, fmt.Errorf("the ledger of group %s would pass its limit of %d KiB; split the group", live.Group, maxSize>>10)
	}
	err = l.opts.Writer.WriteLedger(ctx, live.Group, record)
	return change, err == nil, err
}

// Deletes returns the deletes of a stored change, a chain for each set. They note in deleted the pods that were still there.
// After a failure the holds stay, and a later pass finishes them.
func (l *Ledger) Deletes(change model.Change, deleted *[]model.Restart) []action.Action {
	actions := make([]action.Action, len(change.Restarts))
	for i, restart := range change.Restarts {
		actions[i] = action.Action{Chain: restart.Set.String(), Do: func(ctx context.Context) error {
			if hold := change.Ledger.Hold(restart.Set.Pod(restart.Pod.Ordinal)); hold == nil || hold.UID != restart.Pod.UID {
				return fmt.Errorf("pod %s has no hold, and is not deleted", restart.Key())
			}
			done, err := l.opts.Writer.DeletePod(ctx, restart.Key(), restart.Pod.UID)
			if done && err == nil {
				*deleted = append(*deleted, restart)
			}
			return err
		}}
	}
	return actions
}

// Writes returns a stored change's writes to sets, a chain for each, and one for those that leave together. They note in made those that took effect.
func (l *Ledger) Writes(change model.Change, made *[]model.SetWrite) []action.Action {
	actions := make([]action.Action, len(change.Writes))
	for i, write := range change.Writes {
		chain := "objects of " + write.Set.String()
		if write.Set.Departs() {
			chain = "sets that leave"
		}
		actions[i] = action.Action{Chain: chain, Do: func(ctx context.Context) error {
			done, err := l.opts.Writer.WriteSet(ctx, write)
			if done {
				*made = append(*made, write)
			}
			return err
		}}
	}
	return actions
}
