package exam

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

// The limits of a sample. A text of more than 64 KiB is never read.
const (
	// maxCandidates and maxCandidateBytes bound what is kept of a list while the sample is picked from it.
	maxCandidates     = 5000
	maxCandidateBytes = 16 << 20
	// sampleTime is how long it is validated before the restart. What has passed by then is the sample.
	sampleTime = time.Minute
	// atOnce is how many validations run together.
	atOnce = 4
)

// rehearsed is the types of query that can be validated again. DDL is not: what it made exists now.
var rehearsed = []string{"SELECT", "DESCRIBE", "INSERT", "UPDATE", "DELETE", "MERGE"}

// sample is never changed once it is kept, but for used.
type sample struct {
	name string
	used time.Time
	runs runs
	// script is what the rehearsal validates. borrowed means that it was taken on a peer.
	script   []line
	borrowed bool
	// problem is why a query was left out of the script.
	problem error
}

// line is a query with what its validation said before the release: nothing, or that access is denied. Trino looks up
// what a query names before it asks about access, so even that shows a catalog, a table or a function to be there.
type line struct {
	trino.Query
	said string
}

const denied = "PERMISSION_DENIED"

func (e *Examiner) takeSample(ctx context.Context, s Subject) (model.Finding, error) {
	taken, err := take(ctx, s.Own, s.Settings.Rehearse)
	if err != nil {
		return model.Finding{}, err
	}
	e.keep(s, taken)
	users := slices.ContainsFunc(taken.runs, func(r run) bool { return time.Since(r.seen()) < recently })
	return model.Finding{Before: model.Baseline{Queries: taken.runs.tally(fails), Users: users}}, nil
}

// candidates has the latest query of each shape that has succeeded.
type candidates struct {
	latest map[shape]trino.Query
	size   int
}

func (c *candidates) add(id shape, q trino.Query) {
	if endingOf(q) != succeeded || q.Text == "" || !slices.Contains(rehearsed, q.Type) {
		return
	}
	size := func(q trino.Query) int { return len(q.Text) + len(q.Prepared) + len(q.Properties) }
	old, known := c.latest[id]
	grown := c.size + size(q) - size(old)
	if grown <= maxCandidateBytes && (known && q.Ended.After(old.Ended) || !known && len(c.latest) < maxCandidates) {
		c.latest[id], c.size = q, grown
	}
}

func readCandidates(ctx context.Context, from Coordinator) (queries []trino.Query, all runs, _ error) {
	c := candidates{latest: map[shape]trino.Query{}}
	err := from.History(ctx, func(q trino.Query) {
		r := runOf(q)
		all.add(r)
		c.add(r.shape, q)
	})
	queries = slices.SortedFunc(maps.Values(c.latest), func(a, b trino.Query) int { return cmp.Or(b.Ended.Compare(a.Ended), cmp.Compare(a.ID, b.ID)) })
	return queries, all.latest(), err
}

// take reads how a coordinator's queries have fared, and validates some of them there if settings is not nil.
func take(ctx context.Context, from Coordinator, settings *config.Rehearse) (taken sample, err error) {
	var queries []trino.Query
	if queries, taken.runs, err = readCandidates(ctx, from); err != nil || settings == nil {
		return taken, err
	}
	queries = slices.DeleteFunc(queries, func(q trino.Query) bool {
		// To analyse a table function may be to run its user's SQL on another database.
		//guard:no-table-function
		return tableFunction.MatchString(q.Text + " " + q.Prepared)
	})
	picked := vary(queries, settings.Queries)
	limited, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	errs := make([]error, len(picked))
	each(picked, func(i int) bool {
		picked[i].said, errs[i] = validateFirst(limited, from, settings, picked[i].Query)
		return limited.Err() == nil
	})
	taken.script, taken.problem = slices.DeleteFunc(picked, func(l line) bool { return l.said != "" && l.said != denied }), cmp.Or(errs...)
	return taken, ctx.Err()
}

// unsaid stands for a query that was not validated.
const unsaid = "not validated"

// validateFirst passes over a query that reads a table function through a view.
func validateFirst(ctx context.Context, on Coordinator, settings *config.Rehearse, q trino.Query) (said string, _ error) {
	views, whole, err := on.Views(ctx, q.ID)
	//guard:no-table-function-in-a-view
	if err != nil || !whole || slices.ContainsFunc(views, tableFunction.MatchString) {
		return unsaid, err
	}
	if said, err = validate(ctx, on, settings, q); err != nil {
		return unsaid, err
	}
	return said, nil
}

// vary picks the first n queries, but one for each catalog before any other, and then none for a user or a schema that
// has had more than another.
func vary(queries []trino.Query, n int) []line {
	rounds, catalogs, kinds := make(map[string]int, len(queries)), map[string]bool{}, map[[3]string]int{}
	for _, q := range queries {
		places := placesOf(q)
		kind := [3]string{q.User, places[0].catalog, places[0].schema}
		kinds[kind]++
		rounds[q.ID] = kinds[kind]
		for _, p := range places {
			if !catalogs[p.catalog] {
				catalogs[p.catalog], rounds[q.ID] = true, 0
			}
		}
	}
	slices.SortStableFunc(queries, func(a, b trino.Query) int { return rounds[a.ID] - rounds[b.ID] })
	picked := make([]line, min(n, len(queries)))
	for i := range picked {
		picked[i] = line{Query: queries[i], said: unsaid}
	}
	return picked
}

// each calls do with the index of each item, for a few at a time, until it reports false.
func each[T any](items []T, do func(i int) bool) {
	var group errgroup.Group
	var stopped atomic.Bool
	group.SetLimit(atOnce)
	for i := range items {
		group.Go(func() error {
			if !stopped.Load() && !do(i) {
				stopped.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait()
}
