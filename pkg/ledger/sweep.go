package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// sweepAfter lets a set be deleted and applied again, and outlasts any decision that was made on the ledger.
const sweepAfter = readLife + 5*time.Second

// SweepView is the cached ledgers and sets, and a live read to confirm them.
type SweepView interface {
	Unreadable() model.Reason
	Sets() []*model.SetObject
	LedgerGroups() []string
	Ledger(group string) model.Record
	ListSets(ctx context.Context, group string) ([]*model.SetObject, error)
}

// Sweeper removes the ledgers of groups that have no sets, unless they still owe something.
type Sweeper struct {
	View SweepView
	// Delete reports false if the ledger has changed since it had this version.
	Delete func(ctx context.Context, group, resourceVersion string) (bool, error)

	// unused has when each version of a ledger was first seen without sets.
	unused map[model.Record]time.Time
}

// Sweep looks once, and returns the groups whose ledgers it removed.
func (s *Sweeper) Sweep(ctx context.Context, now time.Time) (removed []string, failure error) {
	before := s.unused
	s.unused = map[model.Record]time.Time{}
	if !s.View.Unreadable().None() {
		return nil, nil
	}
	groups := s.View.LedgerGroups()
	for _, set := range s.View.Sets() {
		groups = slices.DeleteFunc(groups, func(group string) bool { return group == set.Group() })
	}
	for _, group := range groups {
		record := s.View.Ledger(group)
		//guard:sweep-keeps-unfinished-work
		if state, err := Decode(record); err != nil || owes(state) {
			continue
		}
		since, known := before[record]
		if !known {
			since = now
		}
		if s.unused[record] = since; now.Sub(since) < sweepAfter {
			continue
		}
		done, err := s.remove(ctx, group, record)
		if failure = errors.Join(failure, err); done {
			removed = append(removed, group)
		}
	}
	return removed, failure
}

func (s *Sweeper) remove(ctx context.Context, group string, record model.Record) (bool, error) {
	if sets, err := s.View.ListSets(ctx, group); err != nil || len(sets) > 0 {
		return false, err
	}
	return s.Delete(ctx, group, record.ResourceVersion)
}

// owes lists what may be lost with the sets, so that an entry which it does not know keeps the ledger.
func owes(state model.Ledger) bool {
	state.Lapsed, state.FailedShutdowns, state.Backup = nil, nil, model.BackupMark{}
	state.Evictions, state.Last, state.Reserved, state.Scales = nil, "", model.Key{}, nil
	state.Stalls, state.Soak, state.Clusters, state.Refusals = nil, model.Soak{}, nil, nil
	state.StageSoaks, state.Configs, state.Revisions = nil, nil, nil
	return differs(state, model.Ledger{})
}
