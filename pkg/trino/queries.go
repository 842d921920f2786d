package trino

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/internal/httpclient"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	queryBean = "trino.execution:name=QueryManager"
	// maxListBytes is large because each entry holds its query's text. Only one entry is in memory at a time.
	maxListBytes = 512 << 20
	maxListed    = 200_000

	// A query is listed as ended a moment before it is counted as completed, so a mismatch is read again.
	readAttempts = 4
	readPause    = 300 * time.Millisecond

	// minHistory is the fewest queries that a coordinator is taken to remember; query.max-history defaults to 100.
	minHistory = 10
	// maxSkipped allows for statements that got a number but were never polled, and so are never listed.
	maxSkipped = 2
)

// Queries counts the unfinished queries of all users, without the daemon's own. Latest is the id of the one that ended
// last, and is empty where the coordinator remembers none.
//
// Trino silently leaves out the queries that a user may not view. The list is therefore checked against the
// coordinator's totals, and an incomplete one is an error.
func (c Coordinator) Queries(ctx context.Context) (model.Queries, error) {
	for attempt := 1; ; attempt++ {
		seen, err := c.readQueries(ctx)
		if err != nil {
			return model.Queries{}, err
		}
		user := c.Config.User
		load := seen.load(user)
		// Queries that start or end during a reading leave a range of totals that the list may stand for.
		possible := seen.accountsFor(user, totals{seen.before.submitted, seen.after.completed})
		certain := seen.accountsFor(user, totals{seen.after.submitted, seen.before.completed})
		switch {
		case certain, possible && load.Unfinished > 0:
			return load, nil
		case attempt < readAttempts:
		case !possible:
			return model.Queries{}, fmt.Errorf("user %s lacks the right to view the queries of all users", user)
		case seen.showsOthers(user):
			// Something was running during each reading, if not at the instant of the list.
			load.Unfinished = 1
			return load, nil
		default:
			return model.Queries{}, fmt.Errorf("queries came and went during each check that user %s may view those of all users", user)
		}
		select {
		case <-time.After(readPause):
		case <-ctx.Done():
			return model.Queries{}, httpclient.Explain(ctx.Err())
		}
	}
}

// query is what matters of one entry of /v1/query.
type query struct {
	ID      string `json:"queryId"`
	State   string `json:"state"`
	Session struct {
		User   string `json:"user"`
		Source string `json:"source"`
	} `json:"session"`
	Stats struct {
		Created time.Time `json:"createTime"`
		Ended   time.Time `json:"endTime"`
	} `json:"queryStats"`
}

// ended is false for a state that a later release may add.
func (q query) ended() bool { return q.State == "FINISHED" || q.State == "FAILED" }

// number is the counter in an id such as 20260102_030405_00042_abcde.
func (q query) number() (int, bool) {
	parts := strings.Split(q.ID, "_")
	if len(parts) != 4 {
		return 0, false
	}
	number, err := strconv.Atoi(parts[2])
	return number, err == nil
}

// totals count every user and, unlike Trino's gauges, every state.
type totals struct{ submitted, completed int64 }

// reading is a list, with the totals from just before and just after it.
type reading struct {
	before, after totals
	listed        []query
}

func (c Coordinator) readQueries(ctx context.Context) (r reading, err error) {
	if r.before, err = c.readTotals(ctx); err != nil {
		return r, err
	}
	if r.listed, err = c.listQueries(ctx); err != nil {
		return r, err
	}
	r.after, err = c.readTotals(ctx)
	return r, err
}

func (c Coordinator) readTotals(ctx context.Context) (totals, error) {
	values, err := c.counters(ctx,
		counter{[]string{queryBean}, "SubmittedQueries", ".TotalCount"}, counter{[]string{queryBean}, "CompletedQueries", ".TotalCount"})
	if err != nil {
		return totals{}, err
	}
	return totals{values[0], values[1]}, nil
}

func (c Coordinator) listQueries(ctx context.Context) ([]query, error) {
	var listed []query
	err := c.get(ctx, "/v1/query", nil, maxListBytes, func(body io.Reader) error {
		answer := json.NewDecoder(body)
		if open, err := answer.Token(); err != nil || open != json.Delim('[') {
			return cmp.Or(err, errNotTrino)
		}
		for answer.More() && len(listed) <= maxListed {
			var q query
			if err := answer.Decode(&q); err != nil {
				return err
			}
			if q.ID == "" || q.State == "" {
				return errNotTrino
			}
			listed = append(listed, q)
		}
		// Without its closing bracket the list was cut short.
		_, err := answer.Token()
		return err
	})
	if len(listed) > maxListed {
		return nil, fmt.Errorf("it lists more than %d queries", maxListed)
	}
	return listed, c.needing(viewQueries, err)
}

func (r reading) showsOthers(user string) bool {
	return slices.ContainsFunc(r.listed, func(q query) bool { return q.Session.User != user })
}

// accountsFor reports whether, given these totals, nothing suggests that queries were hidden from the user.
func (r reading) accountsFor(user string, t totals) bool {
	var unfinished int64
	for _, q := range r.listed {
		if !q.ended() {
			unfinished++
		}
	}
	if unfinished < t.submitted-t.completed {
		return false
	}
	// Nothing hidden is running. The history still gives away a missing right, before a turn depends on it.
	return r.showsOthers(user) || int64(len(r.listed)) >= min(t.submitted, minHistory) && r.skipped() <= maxSkipped
}

// skipped counts the numbers missing between listed ids that expiry cannot explain. Queries expire in the order in
// which they ended, so none is gone that was created after a listed one had ended.
func (r reading) skipped() int {
	var firstEnd time.Time
	for _, q := range r.listed {
		if end := q.Stats.Ended; !end.IsZero() && (firstEnd.IsZero() || end.Before(firstEnd)) {
			firstEnd = end
		}
	}
	if firstEnd.IsZero() {
		return 0
	}
	recent := slices.DeleteFunc(slices.Clone(r.listed), func(q query) bool { return q.Stats.Created.Before(firstEnd) })
	slices.SortFunc(recent, func(a, b query) int { return cmp.Compare(a.ID, b.ID) })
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

func (r reading) load(user string) model.Queries {
	var load model.Queries
	var last query
	for _, q := range r.listed {
		switch {
		case q.Session.User == user && q.Session.Source == source:
		case !q.ended():
			load.Unfinished++
		case cmp.Or(q.Stats.Ended.Compare(last.Stats.Ended), cmp.Compare(q.ID, last.ID)) > 0:
			last = q
		}
	}
	load.Latest = last.ID
	return load
}
