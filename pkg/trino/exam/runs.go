package exam

import (
	"context"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

// maxRuns is how many of a coordinator's queries count: the unfinished, and those that ended last.
const maxRuns = 5000

// ending is how a query stands.
type ending uint8

const (
	running ending = iota
	succeeded
	failed
	// stopped is one that somebody cancelled or walked away from.
	stopped
)

func endingOf(q trino.Query) ending {
	switch {
	case slices.Contains([]string{"USER_CANCELED", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED", "ABANDONED_QUERY"}, q.ErrorName):
		return stopped
	case q.State == "FAILED":
		return failed
	case q.State == "FINISHED":
		return succeeded
	}
	return running
}

// run is a user's query without its text.
type run struct {
	id, user, errorName string
	shape               shape
	sent                time.Time
	took                time.Duration
	ending              ending
}

func runOf(q trino.Query) run {
	return run{id: q.ID, user: q.User, errorName: q.ErrorName, shape: shapeOf(q), sent: q.Created, took: q.Elapsed, ending: endingOf(q)}
}

// seen is the last that is known of it.
func (r run) seen() time.Time { return r.sent.Add(r.took) }

// runs is the queries of one cluster, or of several.
type runs []run

// add keeps the memory bounded. Call latest after the last.
func (all *runs) add(r run) {
	if *all = append(*all, r); len(*all) == 2*maxRuns {
		*all = all.latest()
	}
}

func (all runs) latest() runs {
	slices.SortFunc(all, func(a, b run) int { return b.seen().Compare(a.seen()) })
	return all[:min(len(all), maxRuns)]
}

func readRuns(ctx context.Context, from Coordinator, since time.Time) (all runs, _ error) {
	err := from.History(ctx, func(q trino.Query) {
		if !q.Created.Before(since) {
			all.add(runOf(q))
		}
	})
	return all.latest(), err
}

func (all runs) where(picks func(run) bool) runs {
	return slices.DeleteFunc(slices.Clone(all), func(r run) bool { return !picks(r) })
}

func (all runs) since(t time.Time) runs {
	return all.where(func(r run) bool { return !r.sent.Before(t) })
}

// first returns when the earliest was sent. There must be one.
func (all runs) first() time.Time {
	return slices.MinFunc(all, func(a, b run) int { return a.sent.Compare(b.sent) }).sent
}

// measure says whether a query tells anything of one symptom, and whether it has that.
type measure func(run) (counts, has bool)

func fails(r run) (counts, has bool) {
	return r.ending == succeeded || r.ending == failed, r.ending == failed
}

func (all runs) tally(by measure) (t model.Tally) {
	for _, r := range all {
		if counts, has := by(r); counts {
			count(&t, has)
		}
	}
	return t
}

func count(t *model.Tally, has bool) {
	if t.Queries++; has {
		t.Failed++
	}
}

func share(t model.Tally) float64 { return float64(t.Failed) / float64(max(1, t.Queries)) }
