package exam

import (
	"cmp"
	"context"
	"errors"
	"regexp"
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

var errDenied = errors.New("the daemon's user may validate none of the users' queries; let it read what they read, or set rehearse.asOwner")

// firstSchema finds the CATALOG.SCHEMA. of the first table that a text names in full.
var firstSchema = regexp.MustCompile(`[\w"]+\.[\w"]+\.`)

func (e *Examiner) takeSample(ctx context.Context, s Subject) (model.Finding, error) {
	taken, tally, err := take(ctx, s.Own, s.Settings.Rehearse)
	if err == nil {
		e.keep(s, taken)
	}
	return model.Finding{Tally: tally}, err
}

// take reads how a coordinator's queries have fared, and validates a sample of them there if settings is not nil.
func take(ctx context.Context, from Coordinator, settings *config.Rehearse) (sample, model.Tally, error) {
	seen, latest, size := outcomes{}, map[shape]trino.Query{}, 0
	err := from.History(ctx, func(q trino.Query) {
		id := seen.add(q)
		if settings == nil || !succeeded(q) || q.Text == "" || !slices.Contains(rehearsed, q.Type) {
			return
		}
		old, known := latest[id]
		grown := size + len(q.Text) - len(old.Text)
		if grown <= maxCandidateBytes && (known && q.Ended.After(old.Ended) || !known && len(latest) < maxCandidates) {
			latest[id], size = q, grown
		}
	})
	if err != nil {
		return sample{}, model.Tally{}, err
	}
	taken := sample{sound: seen.sound()}
	if settings == nil {
		return taken, seen.tally(), nil
	}
	picked := vary(latest, settings.Queries)
	limited, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	valid, errs := make([]bool, len(picked)), make([]error, len(picked))
	var denied atomic.Bool
	each(picked, func(i int, q trino.Query) bool {
		name, err := validate(limited, from, settings, q)
		valid[i], errs[i] = name == "" && err == nil, err
		if name == "PERMISSION_DENIED" {
			denied.Store(true)
		}
		return limited.Err() == nil
	})
	for i, q := range picked {
		if valid[i] {
			taken.valid = append(taken.valid, q)
		}
	}
	if len(taken.valid) == 0 {
		taken.problem = cmp.Or(errs...)
		//guard:denied-is-not-idle
		if denied.Load() && !settings.AsOwner {
			taken.problem = errDenied
		}
	}
	return taken, seen.tally(), ctx.Err()
}

// vary picks n queries, the latest first, so that no user and no schema has a second before each has had one.
func vary(shapes map[shape]trino.Query, n int) []trino.Query {
	type ranked struct {
		trino.Query
		round int
	}
	all := make([]ranked, 0, len(shapes))
	for _, q := range shapes {
		all = append(all, ranked{Query: q})
	}
	slices.SortFunc(all, func(a, b ranked) int { return cmp.Or(b.Ended.Compare(a.Ended), cmp.Compare(a.ID, b.ID)) })
	rounds := map[[4]string]int{}
	for i, q := range all {
		kind := [4]string{q.User, q.Catalog, q.Schema, firstSchema.FindString(q.Text)}
		all[i].round = rounds[kind]
		rounds[kind]++
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return a.round - b.round })
	picked := make([]trino.Query, min(n, len(all)))
	for i := range picked {
		picked[i] = all[i].Query
	}
	return picked
}

// each calls do for the queries, a few at a time, until it reports false.
func each(queries []trino.Query, do func(int, trino.Query) bool) {
	var group errgroup.Group
	var stopped atomic.Bool
	group.SetLimit(atOnce)
	for i, q := range queries {
		group.Go(func() error {
			if !stopped.Load() && !do(i, q) {
				stopped.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait()
}
