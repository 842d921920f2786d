package realtrino

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/trino-rollout/trino-rollout/development/real/clients"
)

const (
	queryTimeout = 6 * time.Minute
	// thinkTime comes between a user's queries, after a failure too, so that an outage is not counted at full speed.
	thinkTime = 500 * time.Millisecond
)

// Work is what a user does over and over. It passes only if all of its rows arrive.
type Work struct {
	Name string
	Job  clients.Job
	Rows int
	// Rest is added to the pause between two of its runs.
	Rest time.Duration
}

// The kinds of work. Long and SlowReader take some ten seconds by waiting, since a small machine cannot spare the work.
var (
	Short = Work{Name: "short", Rows: 5, Job: clients.Job{
		Statements: []string{"SELECT name FROM tpch.tiny.region"},
	}}
	Long = Work{Name: "long", Rows: 1, Job: clients.Job{
		Statements: []string{"SELECT sum(pause(2000 + regionkey)) FROM tpch.tiny.region"},
	}}
	SlowReader = Work{Name: "slow reader", Rows: 15_000, Job: clients.Job{
		Statements: []string{"SELECT rpad(comment, 500, '.') FROM tpch.tiny.orders"}, RowPause: 600 * time.Millisecond,
	}}
	// Transaction must go to a ClusterURL, since the gateway sends each statement to any backend.
	Transaction = Work{Name: "transaction", Rows: 10, Job: clients.Job{
		Statements: slices.Repeat(Short.Job.Statements, 2), StatementPause: 30 * time.Second,
	}}
)

// Sparse is about four queries a second, with quiet moments between them. Some come from clients as they are shipped.
var Sparse = []Work{
	Short.Resting(700 * time.Millisecond), Short.Resting(500 * time.Millisecond).AsShipped(),
	{Name: "one second", Rows: 1, Rest: time.Second, Job: clients.Job{Statements: []string{"SELECT sum(pause(200 + regionkey)) FROM tpch.tiny.region"}}},
}

// Resting returns the work with a longer pause between its runs.
func (w Work) Resting(d time.Duration) Work {
	w.Rest = d
	return w
}

// AsShipped returns the work for a client that retries and keeps its connections.
func (w Work) AsShipped() Work {
	w.Name, w.Job.AsShipped = w.Name+", retrying", true
	return w
}

// Tally is what the users have seen.
type Tally struct {
	Passed int
	// PassedBy counts by client and kind of work, as in "JDBC short".
	PassedBy map[string]int
	Failures []string
	// Failed has when each of those ran.
	Failed []Span
	// Slowest is the longest that a query took, whether it passed or not.
	Slowest time.Duration
}

// Span is a stretch of time.
type Span struct{ From, To time.Time }

// Overlaps reports a moment that is in both.
func (s Span) Overlaps(other Span) bool { return s.From.Before(other.To) && other.From.Before(s.To) }

// Ended counts the queries that have passed or failed.
func (t Tally) Ended() int { return t.Passed + len(t.Failures) }

func (t Tally) String() string { return fmt.Sprintf("%d failed of %d", len(t.Failures), t.Ended()) }

// Load is a set of running users.
type Load struct {
	cancel context.CancelFunc
	users  sync.WaitGroup

	mu    sync.Mutex
	tally Tally
}

// Do does the work once, through the gateway's URL or a ClusterURL.
func Do(ctx context.Context, client *clients.Client, url string, work Work) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	rows, err := client.Run(ctx, url, work.Job)
	if err == nil && rows != work.Rows {
		return fmt.Errorf("got %d rows of %d", rows, work.Rows)
	}
	return err
}

// WarmUp runs a query on each cluster, past the gateway. It waits for the workers, as Trino does.
func (s *Site) WarmUp(ctx context.Context) error {
	var clusters errgroup.Group
	for _, cluster := range s.opts.Clusters {
		clusters.Go(func() error { return Do(ctx, s.Python, s.ClusterURL(cluster.Name), Short) })
	}
	return clusters.Wait()
}

// StartLoad starts, for each work given, one user of the JDBC driver and one of the Python client, all at the
// site's URL. The default is Short twice, Long and SlowReader. The context cuts them off; Stop lets them finish.
func (s *Site) StartLoad(ctx context.Context, works ...Work) *Load {
	if len(works) == 0 {
		works = []Work{Short, Short, Long, SlowReader}
	}
	running, cancel := context.WithCancel(ctx)
	load := &Load{cancel: cancel, tally: Tally{PassedBy: map[string]int{}}}
	for _, client := range s.Clients() {
		for _, work := range works {
			load.users.Go(func() {
				for running.Err() == nil {
					began := time.Now()
					if err := Do(ctx, client, s.URL(), work); ctx.Err() == nil {
						load.count(client.Name+" "+work.Name, Span{began, time.Now()}, err)
					}
					time.Sleep(thinkTime + work.Rest)
				}
			})
		}
	}
	return load
}

func (l *Load) count(user string, ran Span, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tally.Slowest = max(l.tally.Slowest, ran.To.Sub(ran.From).Round(100*time.Millisecond))
	if err == nil {
		l.tally.Passed++
		l.tally.PassedBy[user]++
		return
	}
	l.tally.Failed = append(l.tally.Failed, ran)
	l.tally.Failures = append(l.tally.Failures, fmt.Sprintf("%s %s: %.600s", ran.To.UTC().Format(time.TimeOnly), user, err))
}

// Tally returns the count so far.
func (l *Load) Tally() Tally {
	l.mu.Lock()
	defer l.mu.Unlock()
	tally := l.tally
	tally.PassedBy, tally.Failures, tally.Failed = maps.Clone(tally.PassedBy), slices.Clone(tally.Failures), slices.Clone(tally.Failed)
	return tally
}

// Stop waits for the queries in flight, and returns the final count.
func (l *Load) Stop() Tally {
	l.cancel()
	l.users.Wait()
	return l.Tally()
}
