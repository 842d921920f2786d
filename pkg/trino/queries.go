package trino

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/httpclient"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	queryManager = "trino_execution_name_QueryManager_"

	// A query is listed as ended a moment before it is counted as completed, so a mismatch is read again.
	readAttempts = 4
	readPause    = 300 * time.Millisecond

	// minHistory is the fewest queries that a coordinator is taken to remember; query.max-history defaults to 100.
	minHistory = 10
	// maxSkipped allows for statements that got a number but were never polled, and so are never listed.
	maxSkipped = 2
	// maxOwnKept is the longest history that is searched for gaps.
	maxOwnKept = 5000
)

// download reads the whole list, given the totals from just before. It returns no load with an error.
// Trino silently leaves out the queries that a user may not view, so a list that does not add up to the totals is an error.
func (c Coordinator) download(ctx context.Context, before totals) (reading, error) {
	for attempt := 1; ; attempt++ {
		seen, err := c.readQueries(ctx)
		if err != nil {
			return reading{}, err
		}
		user := c.Config.User
		// Queries that start or end during a reading leave a range of totals that the list may stand for.
		possible := seen.accountsFor(totals{before.submitted, seen.after.completed})
		certain := seen.accountsFor(totals{seen.after.submitted, before.completed})
		switch {
		case certain, possible && seen.load.Unfinished > 0:
			seen.exact = before == seen.after && seen.open == before.open()
			return seen, nil
		case attempt < readAttempts && (seen.size < largeList || !possible || !seen.showsOthers):
		case !possible:
			return reading{}, fmt.Errorf("user %s lacks the right to %s", user, viewQueries)
		case seen.showsOthers:
			// Something was running during each reading, if not at the instant of the list.
			seen.load.Unfinished = 1
			return seen, nil
		default:
			return reading{}, fmt.Errorf("queries came and went during each check that user %s may view those of all users", user)
		}
		if before, err = c.readTotalsAgain(ctx); err != nil {
			return reading{}, err
		}
	}
}

// totals count every user and, unlike Trino's gauges, every state.
type totals struct{ submitted, completed int64 }

func (t totals) open() int64 { return t.submitted - t.completed }

func (c Coordinator) readTotals(ctx context.Context) (totals, error) {
	values, err := c.counters(ctx, counter{queryManager + "SubmittedQueries"}, counter{queryManager + "CompletedQueries"})
	if err != nil {
		return totals{}, err
	}
	return totals{values[0], values[1]}, nil
}

func (c Coordinator) readTotalsAgain(ctx context.Context) (totals, error) {
	select {
	case <-time.After(readPause):
		return c.readTotals(ctx)
	case <-ctx.Done():
		return totals{}, httpclient.Explain(ctx.Err())
	}
}

// tally sums up a list as it arrives.
type tally struct {
	load model.Queries
	// listed and open count the ignored queries too.
	listed, open int64
	lastEnd      time.Time
	// running has the oldest of the unfinished.
	running []model.Running
	readers
}

func (t *tally) add(q Query, ignored bool) {
	if !ignored {
		t.readers.add(q)
	}
	if t.listed++; !q.done() {
		t.open++
	}
	switch {
	case ignored:
	case !q.done():
		if t.load.Unfinished++; q.waits() {
			t.load.Waiting++
		}
		t.running = append(t.running, model.Running{ID: q.ID, User: fmt.Sprintf("%.100s", q.User), Since: q.Created})
		slices.SortFunc(t.running, model.OldestFirst)
		t.running = t.running[:min(len(t.running), model.MaxRunning)]
	case cmp.Or(q.Ended.Compare(t.lastEnd), cmp.Compare(q.ID, t.load.Latest)) > 0:
		t.load.Latest, t.lastEnd = q.ID, q.Ended
	}
}

// reading is a whole list, with the totals from just after it.
type reading struct {
	tally
	after totals
	size  int64
	// exact means that the list stands for these very totals.
	exact       bool
	showsOthers bool
	// whole means that no user's query has ended since the list was read.
	whole bool
	// own is the list, for as long as it shows only the daemon's user.
	own []span
}

type span struct {
	id             string
	created, ended time.Time
}

// number is the counter in an id such as 20260102_030405_00042_abcde.
func (s span) number() (int, bool) {
	parts := strings.Split(s.id, "_")
	if len(parts) != 4 {
		return 0, false
	}
	number, err := strconv.Atoi(parts[2])
	return number, err == nil
}

func (c Coordinator) readQueries(ctx context.Context) (r reading, err error) {
	r.size, err = c.list(ctx, "", maxNameBytes, func(q Query) error {
		r.add(q, c.ignores(q))
		if r.showsOthers = r.showsOthers || q.User != c.Config.User; r.showsOthers || r.listed > maxOwnKept {
			r.own = nil
		} else {
			r.own = append(r.own, span{q.ID, q.Created, q.Ended})
		}
		return nil
	})
	if err == nil {
		r.after, err = c.readTotals(ctx)
	}
	r.whole = err == nil
	return r, err
}

// accountsFor reports whether, given these totals, nothing suggests that queries were hidden from the user.
func (r reading) accountsFor(t totals) bool {
	if r.open < t.open() {
		return false
	}
	// Nothing hidden is running. The history still gives away a missing right, before a turn depends on it.
	return r.showsOthers || r.listed >= min(t.submitted, minHistory) && r.skipped() <= maxSkipped
}

// skipped counts the numbers missing between listed ids that expiry cannot explain. Queries expire in the order in
// which they ended, so none is gone that was created after a listed one had ended.
func (r reading) skipped() int {
	var firstEnd time.Time
	for _, q := range r.own {
		if !q.ended.IsZero() && (firstEnd.IsZero() || q.ended.Before(firstEnd)) {
			firstEnd = q.ended
		}
	}
	if firstEnd.IsZero() {
		return 0
	}
	recent := slices.DeleteFunc(slices.Clone(r.own), func(q span) bool { return q.created.Before(firstEnd) })
	slices.SortFunc(recent, func(a, b span) int { return cmp.Compare(a.id, b.id) })
	skipped := 0
	for i := 1; i < len(recent); i++ {
		previous, known := recent[i-1].number()
		// The counter starts again each day, which makes the difference negative.
		if next, ok := recent[i].number(); ok && known {
			skipped += max(0, next-previous-1)
		}
	}
	return skipped
}
