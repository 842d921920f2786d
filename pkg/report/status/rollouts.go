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

// Rollout is one entry of a group's history.
type Rollout = history.Rollout

// NewRecorder returns a controller.Listener that keeps each group's history while it runs. wrote hears how its writes go.
func NewRecorder(client *kube.Client, wrote func(error)) *history.Recorder {
	return history.NewRecorder(client, wrote)
}

// History lists the rollouts in scope that had not ended by since, the oldest first.
// Where one group's cannot be read, it returns those of the others beside the error.
func (s Scope) History(ctx context.Context, client *kube.Client, since time.Time) ([]Rollout, error) {
	records, failure := client.ReadHistories(ctx)
	found := []Rollout{}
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
	slices.SortStableFunc(found, func(a, b Rollout) int { return a.Started.Compare(b.Started) })
	return found, failure
}

// History prints a table of rollouts.
func (p Printer) History(rollouts []Rollout) { history.Print(p.Out, rollouts, p.Now) }
