package status

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/report/history"
)

// History lists the rollouts in scope that had not ended by since, the oldest first.
// Where one group's cannot be read, it returns those of the others beside the error.
func (s Scope) History(ctx context.Context, client *kube.Client, since time.Time) ([]history.Rollout, error) {
	records, failure := client.ReadHistories(ctx)
	found := []history.Rollout{}
	for _, group := range slices.Sorted(maps.Keys(records)) {
		if s.Group != "" && s.Group != group {
			continue
		}
		rollouts, err := history.Decode(records[group])
		failure = errors.Join(failure, err)
		for _, r := range rollouts {
			if r.Group = group; s.hasCluster(r.Cluster) && (r.Ended.IsZero() || r.Ended.After(since)) {
				found = append(found, r)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b history.Rollout) int { return a.Started.Compare(b.Started) })
	return found, failure
}

// History prints a table of rollouts.
func (p Printer) History(rollouts []history.Rollout) { history.Print(p.Out, rollouts, p.Now) }
