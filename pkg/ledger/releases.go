package ledger

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// releasesVersion is the newest format of the releases. They are most of a ledger's bytes and most writes leave them
// alone, so they have a key of their own.
const releasesVersion = 1

type storedReleases struct {
	Version  int                  `json:"version"`
	Clusters []model.ClusterState `json:"clusters"`
	Refusals []model.Refusal      `json:"refusals,omitempty"`
}

// Record returns all that is stored of a ledger, to replace the record that has this resourceVersion.
func Record(ledger model.Ledger, resourceVersion string) (model.Record, error) {
	data, err := json.Marshal(stored{Version: version, Ledger: ledger})
	record := model.Record{ResourceVersion: resourceVersion, Data: string(data)}
	if err != nil || len(ledger.Clusters)+len(ledger.Refusals) == 0 {
		return record, err
	}
	data, err = json.Marshal(storedReleases{Version: releasesVersion, Clusters: ledger.Clusters, Refusals: ledger.Refusals})
	record.Releases = string(data)
	return record, err
}

var states = []model.State{
	model.StateGood, model.StateWaiting, model.StateFirstWave, model.StateRolling, model.StateChecking,
	model.StateCanary, model.StateUnchecked, model.StateRefused, model.StateUndone,
}

func decodeReleases(data string, into *model.Ledger) error {
	var whole storedReleases
	if err := decodeVersioned(data, &whole, &whole.Version, releasesVersion); err != nil {
		return fmt.Errorf("its releases: %w", err)
	}
	for _, c := range whole.Clusters {
		if !slices.Contains(states, c.Attempt.State) {
			return fmt.Errorf("its releases: cluster %q is in the unknown state %q", c.Cluster, c.Attempt.State)
		}
	}
	into.Clusters, into.Refusals = sorted(whole.Clusters), whole.Refusals
	return nil
}

func sorted(clusters []model.ClusterState) []model.ClusterState {
	slices.SortStableFunc(clusters, func(a, b model.ClusterState) int { return a.Cluster.Compare(b.Cluster) })
	return slices.CompactFunc(clusters, func(a, b model.ClusterState) bool { return a.Cluster == b.Cluster })
}
