package trino

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// largeList is the size from which a list is not downloaded at each change.
	largeList = 1 << 20
	// downloadPause is the least time between two downloads of a large list that nobody insists on.
	downloadPause = 10 * time.Second
)

// unfinishedStates has the likeliest first. Older releases filter on only one state at a time.
var unfinishedStates = []string{"RUNNING", "QUEUED", "FINISHING", "WAITING_FOR_RESOURCES", "PLANNING", "STARTING", "DISPATCHING"}

var errNoFilter = errors.New("the coordinator does not filter its queries by state")

// Memory is what earlier answers of one coordinator have shown, so that its list of queries is seldom downloaded.
// The zero value is ready for use.
type Memory struct {
	// own counts the statements that the daemon has sent there.
	own atomic.Int64

	mu sync.Mutex
	// last is the last answer, which is as new as asOf.
	last             reading
	asOf, downloaded time.Time
	// others is the most queries that are known to have come from anybody else.
	others   int64
	noFilter bool
	// transactions is the last count of those that are open.
	transactions transactions
	fetching     fetching
}

func (m *Memory) countOwn(n int64) {
	if m != nil {
		m.own.Add(n)
	}
}

// Running names the oldest unfinished queries in the last answer of Load.
func (m *Memory) Running() []model.Running {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.last.running
}

// remembering gives a coordinator that is asked only once a Memory of its own.
func (c Coordinator) remembering() Coordinator {
	c.Memory = cmp.Or(c.Memory, new(Memory))
	return c
}

// Remaining is Load for a coordinator that is to go. Once no query is unfinished, it adds what else its clients would lose.
func (c Coordinator) Remaining(ctx context.Context, notBefore time.Time) (model.Queries, time.Time, error) {
	c = c.remembering()
	load, asOf, err := c.Load(ctx, notBefore)
	if err != nil || load.Unfinished > 0 {
		return load, asOf, err
	}
	if load.Transactions, err = c.transactions(ctx); err != nil {
		load.NoTransactions = err.Error()
	}
	load.FetchedBy, err = c.fetchedBy(ctx)
	return load, asOf, err
}

// Load counts the unfinished queries of all users, without the daemon's own and those that the config ignores. It goes
// mostly by the coordinator's totals and c.Memory. The answer may be one from a few seconds ago, but not from before
// notBefore; asOf says from when.
func (c Coordinator) Load(ctx context.Context, notBefore time.Time) (_ model.Queries, asOf time.Time, err error) {
	c = c.remembering()
	m := c.Memory
	m.mu.Lock()
	defer m.mu.Unlock()
	began := time.Now()
	now, err := c.readTotals(ctx)
	if err != nil {
		// It may be restarting, and will then count from zero.
		m.last.exact = false
		return model.Queries{}, began, err
	}
	fresh := m.last.exact && now == m.last.after
	if !fresh && m.last.size >= largeList && now.submitted >= m.last.after.submitted {
		if fresh, now, err = c.infer(ctx, now); err != nil {
			return model.Queries{}, began, err
		}
		if !fresh && time.Since(m.downloaded) < downloadPause && !m.asOf.Before(notBefore) {
			return m.last.load, m.asOf, nil
		}
	}
	if !fresh {
		if m.last, err = c.download(ctx, now); err != nil {
			return model.Queries{}, began, err
		}
		// Counted from before the list, so that a query which the list has missed still shows as a change.
		m.downloaded, m.others = time.Now(), now.submitted-m.own.Load()
	}
	m.asOf = began
	return m.last.load, began, nil
}

// infer brings the memory up to date without the history, if it can, and returns the latest totals.
func (c Coordinator) infer(ctx context.Context, now totals) (_ bool, _ totals, err error) {
	m := c.Memory
	for attempt := 1; ; attempt++ {
		others := now.submitted - m.own.Load()
		seen, err := c.unfinished(ctx, now.open())
		if err != nil {
			return false, now, err
		}
		after := now
		if seen.load.Unfinished == 0 && now.open() > 0 {
			if after, err = c.readTotals(ctx); err != nil {
				return false, now, err
			}
		}
		exact, changed := after == now && seen.open == now.open(), others > m.others || m.last.load.Unfinished > 0
		switch {
		case seen.load.Unfinished > 0:
		case changed && c.Config.IgnoreQueries != nil:
			// Only the history tells whose queries those were.
			return false, after, nil
		case exact:
		case others > m.others:
			seen.load.Unfinished = 1
			exact = false
		case attempt == readAttempts:
			return false, after, nil
		default:
			if now, err = c.readTotalsAgain(ctx); err != nil {
				return false, now, err
			}
			continue
		}
		if seen.load.Latest = m.last.load.Latest; changed {
			seen.load.Latest, m.last.whole = strconv.FormatInt(now.completed, 10), false
		}
		m.last.running = seen.running
		m.last.load, m.last.after, m.last.exact, m.others = seen.load, now, exact, max(m.others, others)
		return true, now, nil
	}
}

// unfinished lists one state after another until it has found so many queries.
func (c Coordinator) unfinished(ctx context.Context, open int64) (seen tally, err error) {
	for _, state := range unfinishedStates {
		if seen.open >= open || c.Memory.noFilter {
			break
		}
		_, err = c.list(ctx, state, maxNameBytes, func(q Query) error {
			if q.State != state {
				return errNoFilter
			}
			seen.add(q, c.ignores(q))
			return nil
		})
		if errors.Is(err, errNoFilter) {
			c.Memory.noFilter = true
			return tally{}, nil
		} else if err != nil {
			return tally{}, err
		}
	}
	return seen, nil
}
