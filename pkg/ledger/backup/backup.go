// Package backup keeps what must outlive a group's ledger, which may be pruned, damaged or replaced by an older one.
// An inactive backend alone does not say whether we or a person took it out, nor a running pod that its release is bad.
package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// retry is the pause after a failed request. The ledger comes first, so such a failure stops nothing.
const retry = 5 * time.Second

// planLife is how long what a plan knows may be written. After that another leader may have moved on.
const planLife = 10 * time.Second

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

	// saved is the backends as the store last had them.
	off, saved []model.OffBackend
	// releases is the newest that the store is known to have had.
	releases     model.Ledger
	read, failed time.Time
	// known is when the backends that are to be kept were last worked out.
	known time.Time
	// unread is why the last read failed.
	unread error
}

// New returns a Keeper that has read nothing yet.
func New(store Store, group string, now func() time.Time) *Keeper {
	return &Keeper{store: store, group: group, now: now}
}

// Fill adds the record to a snapshot's readings.
func (k *Keeper) Fill(ctx context.Context, snap *model.Snapshot) {
	// A process that was frozen may have missed another leader's whole term.
	//guard:backup-is-read-after-a-freeze
	if k.now().Sub(k.known) > 2*planLife {
		k.read = time.Time{}
	}
	if k.known = k.now(); k.usable() && k.due(snap) {
		k.load(ctx)
	}
	if snap.Readings.OffBackends, snap.Readings.Backup.Value = k.off, k.releases; k.unread != nil {
		snap.Readings.Backup.Err = k.unread.Error()
	}
}

// due reports a snapshot whose plan may go by the record in place of the ledger. Another leader may have changed it.
func (k *Keeper) due(snap *model.Snapshot) bool {
	damaged := snap.Unknown.Code == model.CodeLedgerUnreadable
	switch {
	case k.read.IsZero() || k.unread != nil:
		return true
	case snap.Fresh == nil:
		return damaged && k.now().Sub(k.read) >= retry
	}
	unseen := func(c *model.Cluster) bool { return snap.Ledger.Cluster(c.Key) == nil }
	lost := func(b model.OffBackend) bool { return (b.Off || !b.Unanswered.IsZero()) && !b.In(&snap.Ledger) }
	return damaged || snap.Ledger.Backup.Serial < k.releases.Backup.Serial || slices.ContainsFunc(snap.Clusters, unseen) || slices.ContainsFunc(k.off, lost)
}

func (k *Keeper) load(ctx context.Context) {
	record, err := k.store.ReadBackup(ctx, k.group)
	if k.unread = err; !k.succeeded(err) {
		return
	}
	k.read = k.now()
	if stored := decode(record.Releases); stored.Backup.Serial > k.releases.Backup.Serial {
		k.releases = stored
	}
	k.off, k.saved = k.merge(record.SwitchedOff)
}

// merge returns the stored backends with the changes that we have yet to save, and without them.
func (k *Keeper) merge(text string) (merged, stored []model.OffBackend) {
	if json.Unmarshal([]byte(text), &stored) != nil {
		return k.off, nil
	}
	// What we have left as it was, another leader may have changed. Nothing that it has switched off is dropped.
	merged = slices.DeleteFunc(slices.Clone(k.off), func(b model.OffBackend) bool { return has(k.saved, b) && !has(stored, b) })
	for _, b := range stored {
		if !has(k.saved, b) && !slices.ContainsFunc(merged, func(ours model.OffBackend) bool { return ours.Backend == b.Backend }) {
			merged = append(merged, b)
		}
	}
	return merged, stored
}

func same(a, b model.OffBackend) bool {
	return a.Cluster == b.Cluster && a.Backend == b.Backend && a.Off == b.Off && a.Rank == b.Rank && a.Unanswered.Equal(b.Unanswered)
}

func has(all []model.OffBackend, b model.OffBackend) bool {
	return slices.ContainsFunc(all, func(other model.OffBackend) bool { return same(b, other) })
}

func (k *Keeper) usable() bool { return k.store != nil && k.now().Sub(k.failed) >= retry }

func (k *Keeper) succeeded(err error) bool {
	if err != nil {
		k.failed = k.now()
	}
	return err == nil
}

// Keep replaces the backends, and stores them and what is at stake in a stored ledger, if either has changed.
// It reports whether the store has the backends.
func (k *Keeper) Keep(ctx context.Context, off []model.OffBackend, ledger *model.Ledger) bool {
	if k.store == nil {
		return false
	}
	k.off = off
	unsaved, ahead := !slices.EqualFunc(off, k.saved, same), ledger.Backup.Serial > k.releases.Backup.Serial
	if !unsaved && !ahead || !k.usable() {
		return !unsaved
	}
	var releases string
	if ahead {
		var err error
		if releases, err = encode(ledger); !k.succeeded(err) {
			return !unsaved
		}
	}
	change := func(record model.BackupRecord) model.BackupRecord {
		//guard:late-backup-claims-nothing
		if k.now().Sub(k.known) > planLife {
			k.off = k.saved
		}
		off, _ = k.merge(record.SwitchedOff)
		if text, err := json.Marshal(append([]model.OffBackend{}, off...)); err == nil && (unsaved || len(off) > 0) {
			record.SwitchedOff = string(text)
		}
		// A replica that was frozen must not bring back what it knew then.
		//guard:backup-only-advances
		if decode(record.Releases).Backup.Serial > ledger.Backup.Serial {
			return record
		}
		record.Releases = cmp.Or(releases, record.Releases)
		return record
	}
	if !k.succeeded(k.store.UpdateBackup(ctx, k.group, change)) {
		return !unsaved
	}
	if k.off, k.saved = off, off; ahead {
		k.releases = decode(releases)
	}
	return k.now().Sub(k.known) <= planLife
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
	k.known = k.now()
	k.Keep(ctx, off, &k.releases)
}
