// Package backup keeps what must outlive a group's ledger, which may be pruned, damaged or replaced by an older one.
// An inactive backend alone does not say whether we or a person took it out.
package backup

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// retry is the pause after a failed request. The ledger comes first, so such a failure stops nothing.
const retry = 5 * time.Second

// Store holds a group's record outside its ledger.
type Store interface {
	ReadBackup(ctx context.Context, group string) (model.BackupRecord, error)
	// UpdateBackup is a compare-and-swap, and may call change more than once.
	UpdateBackup(ctx context.Context, group string, change func(model.BackupRecord) model.BackupRecord) error
}

// Keeper is one leader's copy of a group's record. Without a Store it stays empty.
type Keeper struct {
	store Store
	group string
	now   func() time.Time

	off           []model.OffBackend
	read, unsaved bool
	failed        time.Time
}

// New returns a Keeper that has read nothing yet.
func New(store Store, group string, now func() time.Time) *Keeper {
	return &Keeper{store: store, group: group, now: now}
}

// Read returns the backends. It reads the store the first time, and before a live snapshot takes a backend over: another
// leader may have settled it since.
func (k *Keeper) Read(ctx context.Context, snap *model.Snapshot) []model.OffBackend {
	wanted := !k.read && snap.Rules.Trino != nil && snap.Rules.Trino.Gateway != nil
	if snap.Fresh != nil && !k.unsaved {
		wanted = wanted || slices.ContainsFunc(k.off, func(backend model.OffBackend) bool {
			return (backend.Off || !backend.Unanswered.IsZero() || !snap.Unknown.None()) && !backend.In(&snap.Ledger)
		})
	}
	if !wanted || !k.usable() {
		return k.off
	}
	record, err := k.store.ReadBackup(ctx, k.group)
	if err != nil {
		k.failed = k.now()
		return k.off
	}
	var stored []model.OffBackend
	if k.read = true; json.Unmarshal([]byte(record.SwitchedOff), &stored) == nil {
		k.off = stored
	} else {
		k.unsaved = len(k.off) > 0
	}
	return k.off
}

func (k *Keeper) usable() bool { return k.store != nil && k.now().Sub(k.failed) >= retry }

// Keep replaces the backends, and stores them if they have changed. It reports whether the store has them.
func (k *Keeper) Keep(ctx context.Context, off []model.OffBackend) bool {
	if k.store == nil {
		return false
	}
	k.off, k.unsaved = off, k.unsaved || !slices.Equal(k.off, off)
	// A record that was never read may hold what an earlier leader switched off.
	if !k.unsaved || !k.read || !k.usable() {
		return !k.unsaved
	}
	text, err := json.Marshal(append([]model.OffBackend{}, off...))
	if err == nil {
		err = k.store.UpdateBackup(ctx, k.group, func(record model.BackupRecord) model.BackupRecord {
			record.SwitchedOff = string(text)
			return record
		})
	}
	if k.unsaved = err != nil; k.unsaved {
		k.failed = k.now()
	}
	return !k.unsaved
}

// Switched notes a deactivation whose outcome is unknown.
func (k *Keeper) Switched(ctx context.Context, change model.Switch, err error) {
	if change.Active || !errors.Is(err, model.ErrUnanswered) {
		return
	}
	off := slices.Clone(k.off)
	for i := range off {
		if off[i].Backend == change.Backend {
			off[i].Unanswered = k.now().UTC().Truncate(time.Second)
		}
	}
	k.Keep(ctx, off)
}
