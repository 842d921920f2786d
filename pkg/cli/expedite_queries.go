package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// queriesPatience is how long the daemon gets to list the queries of a cluster that has just been expedited.
const queriesPatience = 5 * time.Second

// atRisk is the clusters whose queries an expedite may fail.
type atRisk struct {
	client   *kube.Client
	clusters []status.Cluster
}

// add goes by the status from before the write, since an overdue cluster restarts at once.
func (r *atRisk) add(s steered) {
	c, known := s.status.ClusterOf(s.set.Key)
	if known && c.TakesTurns && !slices.ContainsFunc(r.clusters, func(other status.Cluster) bool { return other.Key() == c.Key() }) {
		r.client, r.clusters = s.client, append(r.clusters, c)
	}
}

// warn says what will fail. The daemon lists a serving cluster's queries only once that is expedited.
func (r *atRisk) warn(ctx context.Context, out io.Writer) {
	ctx, cancel := context.WithTimeout(ctx, queriesPatience)
	defer cancel()
	for _, c := range r.clusters {
		for c.Queries == nil && c.State != status.Done && ctx.Err() == nil {
			time.Sleep(waitPoll)
			if current, err := status.Read(ctx, r.client); err != nil || !current.Running {
				break
			} else if newer, known := current.ClusterOf(model.Key{Namespace: c.Namespace, Name: c.Sets[0].Name}); known {
				c = newer
			}
		}
		warnOfQueries(out, c, time.Now())
	}
}

func warnOfQueries(out io.Writer, c status.Cluster, now time.Time) {
	timeout := time.Duration(c.IdleTimeoutSeconds * float64(time.Second))
	when := fmt.Sprintf("after it has waited %s for them", timeout)
	if end := c.StepSince.Add(timeout); c.Step == model.StepDrain && end.After(now) {
		when = "at " + end.UTC().Format(time.RFC3339)
	} else if c.Step == model.StepDrain {
		when = "now"
	}
	fmt.Fprintf(out, "warning: cluster %s will fail the queries that still run %s; to wait for them, run expedite again without --keep-queries=false\n", c.Name, when)
	if c.Queries == nil {
		return
	}
	for _, query := range c.Queries.Oldest {
		fmt.Fprintln(out, "  "+render.Plain(query.Describe(now)))
	}
	if more := c.Queries.Unfinished - len(c.Queries.Oldest); more > 0 {
		fmt.Fprintf(out, "  and %d more\n", more)
	}
}
