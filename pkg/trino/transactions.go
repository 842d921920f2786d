package trino

import (
	"context"
	"time"
)

// recountPause is the time between two counts while a transaction is open. One may expire without any query.
const recountPause = 3 * time.Second

// transactions is one count, and the latest query at that time.
type transactions struct {
	open   int
	err    error
	at     time.Time
	latest string
}

// transactions counts those that clients have opened. Between two statements they show in no list of
// queries. Without an active worker it counts none. With c.Memory, call it after Load.
func (c Coordinator) transactions(ctx context.Context) (int, error) {
	m := c.remembering().Memory
	m.mu.Lock()
	defer m.mu.Unlock()
	// It takes a query to open one.
	if last := m.transactions; !last.at.IsZero() && last.latest == m.last.load.Latest && (last.open == 0 || time.Since(last.at) < recountPause) {
		return last.open, last.err
	}
	var rows [][]string
	runs, err := c.runsQueries(ctx)
	if runs {
		rows, err = c.lookUp(ctx, []string{"transaction_id"}, "system.runtime.transactions WHERE NOT auto_commit_context")
	}
	open := len(rows)
	// A lost answer closes no transaction.
	if err != nil && m.transactions.open > 0 {
		open = m.transactions.open
	}
	if ctx.Err() == nil {
		m.transactions = transactions{open: open, err: err, at: time.Now(), latest: m.last.load.Latest}
	}
	return open, err
}
