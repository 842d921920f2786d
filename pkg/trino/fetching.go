package trino

import (
	"context"
	"io"
	"net/url"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Trino calls a query FINISHED once it has handed out the last rows, or the links to them. Its client comes back once
// more after reading those, and fails if the coordinator has gone. Nothing records that last request, so this file
// estimates how long it may take.

const (
	// clientTimeout is how long Trino lets a client be silent, by default.
	clientTimeout = 5 * time.Minute
	// expiry is how long it keeps a finished query for its client, by default.
	expiry = 15 * time.Minute
	// slowDownload is in bytes a second.
	slowDownload = 1 << 20
	// maxDetails bounds the queries that are looked into at one time.
	maxDetails     = 100
	maxDetailBytes = 32 << 20
)

// readers is what a list of queries shows of the clients that may come back.
type readers struct {
	// slowBy is when those that read slowly should be done.
	slowBy time.Time
	// spooling has the queries whose clients may have segments to download.
	spooling []Query
}

func (r *readers) add(q Query) {
	if q.State != "FINISHED" || time.Since(q.Ended) > expiry {
		return
	}
	// It spent that time waiting for its client, which is then slow with the last page too.
	if q.Type == "SELECT" && q.Finishing > 0 {
		r.slowBy = model.Later(r.slowBy, q.Ended.Add(min(2*q.Finishing, clientTimeout)))
	}
	if q.Spools {
		r.spooling = append(r.spooling, Query{ID: q.ID, Ended: q.Ended})
	}
}

// fetching is one estimate, and the latest query at that time.
type fetching struct {
	by, at time.Time
	latest string
	// spooled has, by query id, the bytes that its client downloads.
	spooled map[string]int64
}

// fetchedBy returns the time by which the clients of finished queries should have all their results. With c.Memory,
// call it after Load.
func (c Coordinator) fetchedBy(ctx context.Context) (time.Time, error) {
	m := c.remembering().Memory
	m.mu.Lock()
	defer m.mu.Unlock()
	seen := m.last
	switch last := m.fetching; {
	case !last.at.IsZero() && last.latest == seen.load.Latest:
		return last.by, nil
	case seen.whole:
	case seen.size >= largeList && time.Since(last.at) < downloadPause:
		return model.Later(last.by, last.at.Add(downloadPause)), nil
	default:
		var err error
		if seen, err = c.readQueries(ctx); err != nil {
			return time.Time{}, err
		}
	}
	next := fetching{by: seen.slowBy, at: time.Now(), latest: m.last.load.Latest, spooled: map[string]int64{}}
	spooling := seen.spooling
	slices.SortFunc(spooling, func(a, b Query) int { return b.Ended.Compare(a.Ended) })
	details := 0
	for _, q := range spooling {
		size, known := m.fetching.spooled[q.ID]
		if !known && details < maxDetails {
			details++
			size, known = c.spooledBytes(ctx, q.ID)
		}
		if known {
			next.spooled[q.ID] = size
		}
		// A small result comes inline, and leaves nothing to download.
		//guard:spooled-results
		if !known || size > 0 {
			next.by = model.Later(next.by, q.Ended.Add(min(clientTimeout+time.Duration(min(size/slowDownload, int64(expiry.Seconds())))*time.Second, expiry)))
		}
	}
	if ctx.Err() == nil {
		m.fetching = next
	}
	return next.by, nil
}

// spooledBytes reads the size of a query's spooled segments from its statistics, which Trino soon prunes.
func (c Coordinator) spooledBytes(ctx context.Context, id string) (size int64, known bool) {
	err := c.get(ctx, "/v1/query/"+url.PathEscape(id), nil, maxDetailBytes, func(body io.Reader) error {
		in := newStream(body, maxNameBytes)
		return in.member("queryStats", func() error {
			return in.member("operatorSummaries", func() error {
				return in.each('[', true, func() error {
					var operator struct {
						Info struct{ SpooledEncodedBytes *int64 }
					}
					err := in.next().Decode(&operator)
					if spooled := operator.Info.SpooledEncodedBytes; spooled != nil {
						size, known = size+*spooled, true
					}
					return err
				})
			})
		})
	})
	return size, known && err == nil
}
