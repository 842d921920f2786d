package trino

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// lullEvery lets the client of a query that has just ended fetch its last page between two looks.
	lullEvery = 50 * time.Millisecond
	// lullPatience is short, since the caller's other knowledge of the cluster ages meanwhile.
	lullPatience = 2 * time.Second
)

// AwaitLull returns true at the moment at which two looks in a row have shown no query, and none in between.
func (c Coordinator) AwaitLull(ctx context.Context) bool {
	c = c.remembering()
	var last *totals
	return wait.PollUntilContextTimeout(ctx, lullEvery, lullPatience, true, func(ctx context.Context) (bool, error) {
		now, err := c.readTotals(ctx)
		quiet := err == nil && last != nil && *last == now
		if last = &now; !quiet || now.open() == 0 {
			return quiet, err
		}
		// Only the list tells whether the open ones are ignored.
		if c.Config.IgnoreQueries == nil {
			return false, nil
		}
		load, _, err := c.Load(ctx, time.Now())
		return load.Unfinished == 0, err
	}) == nil
}
