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

// History returns what is in scope and had not ended by since.
// Where one group's cannot be read, it returns those of the others beside the error.
func (s Scope) History(ctx context.Context, client *kube.Client, since time.Time) (found history.History, _ error) {
	records, failure := client.ReadHistories(ctx)
	for _, group := range slices.Sorted(maps.Keys(records)) {
		if s.Group != "" && s.Group != group {
			continue
		}
		h, err := history.Decode(records[group])
		failure = errors.Join(failure, err)
		for _, r := range h.Rollouts {
			if r.Group = group; s.hasCluster(r.Cluster) && (r.Ended.IsZero() || r.Ended.After(since)) {
				found.Rollouts = append(found.Rollouts, r)
			}
		}
		for _, a := range h.Acts {
			if a.Group = group; s.hasCluster(a.Cluster) && a.At.After(since) {
				found.Acts = append(found.Acts, a)
			}
		}
	}
	slices.SortStableFunc(found.Rollouts, func(a, b history.Rollout) int { return a.Started.Compare(b.Started) })
	return found, failure
}

// History prints a table of rollouts and acts.
func (p Printer) History(h history.History) { h.Print(p.Out, p.Now) }
