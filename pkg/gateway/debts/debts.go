// Package debts keeps a second record of the backends that a group has switched off. The ledger may be pruned or
// restored from a backup, and an inactive backend alone does not say whether we or a person took it out.
package debts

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

// ErrUnanswered marks a failed switch that the gateway may yet carry out.
var ErrUnanswered = errors.New("the gateway may still carry it out")

// Store holds a group's record outside its ledger. An empty text is a record that does not exist.
type Store interface {
	ReadDebts(ctx context.Context, group string) (string, error)
	WriteDebts(ctx context.Context, group, text string) error
}

// Book is one leader's copy of a group's record. Without a Store it stays empty.
type Book struct {
	store Store
	group string
	now   func() time.Time

	debts         []model.OffBackend
	read, unsaved bool
	failed        time.Time
}

// New returns a Book that has read nothing yet.
func New(store Store, group string, now func() time.Time) *Book {
	return &Book{store: store, group: group, now: now}
}

// Read returns the debts. It reads the store the first time, and before a live snapshot takes a debt over: another
// leader may have settled it since.
func (b *Book) Read(ctx context.Context, snap *model.Snapshot) []model.OffBackend {
	wanted := !b.read && snap.Rules.Trino != nil && snap.Rules.Trino.Gateway != nil
	if snap.Fresh != nil && !b.unsaved {
		wanted = wanted || slices.ContainsFunc(b.debts, func(debt model.OffBackend) bool { return !debt.In(&snap.Ledger) })
	}
	if !wanted || !b.usable() {
		return b.debts
	}
	text, err := b.store.ReadDebts(ctx, b.group)
	if err != nil {
		b.failed = b.now()
		return b.debts
	}
	var stored []model.OffBackend
	if b.read = true; json.Unmarshal([]byte(text), &stored) == nil {
		b.debts = stored
	} else {
		b.unsaved = len(b.debts) > 0
	}
	return b.debts
}

func (b *Book) usable() bool { return b.store != nil && b.now().Sub(b.failed) >= retry }

// Keep replaces the debts, and stores them if they have changed.
func (b *Book) Keep(ctx context.Context, debts []model.OffBackend) {
	if b.store == nil {
		return
	}
	b.debts, b.unsaved = debts, b.unsaved || !slices.Equal(b.debts, debts)
	// A record that was never read may hold what an earlier leader owes.
	if !b.unsaved || !b.read || !b.usable() {
		return
	}
	text, err := json.Marshal(append([]model.OffBackend{}, debts...))
	if err == nil {
		err = b.store.WriteDebts(ctx, b.group, string(text))
	}
	if b.unsaved = err != nil; b.unsaved {
		b.failed = b.now()
	}
}

// Switched notes a deactivation whose outcome is unknown.
func (b *Book) Switched(ctx context.Context, change model.Switch, err error) {
	if change.Active || !errors.Is(err, ErrUnanswered) {
		return
	}
	debts := slices.Clone(b.debts)
	for i := range debts {
		if debts[i].Backend == change.Backend {
			debts[i].Unanswered = b.now().UTC().Truncate(time.Second)
		}
	}
	b.Keep(ctx, debts)
}
