package backup

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// maxSize keeps the Lease small, which the leader writes every few seconds.
const maxSize = 32 << 10

// stored is a ledger that has only what is at stake, so it shares the ledger's formats and their checks.
type stored struct {
	Ledger   json.RawMessage `json:"ledger"`
	Releases json.RawMessage `json:"releases,omitempty"`
}

// encode leaves out the clusters that matter least, and then the latest refusals, until the rest fits.
func encode(whole *model.Ledger) (string, error) {
	clusters, refusals := whole.AtStake(), whole.Refusals
	for {
		record, err := ledger.Record(extract(whole, clusters, refusals), "")
		if err != nil {
			return "", err
		}
		text, err := json.Marshal(stored{Ledger: []byte(record.Data), Releases: []byte(record.Releases)})
		switch {
		case err != nil || len(text) <= maxSize:
			return string(text), err
		case len(clusters) > 0:
			clusters = clusters[:len(clusters)*3/4]
		default:
			refusals = refusals[:len(refusals)*3/4]
		}
	}
}

func extract(whole *model.Ledger, clusters []model.ClusterState, refusals []model.Refusal) model.Ledger {
	part := model.Ledger{
		Backup: whole.Backup, Turns: whole.ParkedTurns(), Clusters: clusters, Refusals: slices.Clone(refusals),
		Configs: maps.Clone(whole.Configs), Revisions: maps.Clone(whole.Revisions),
	}
	if len(whole.Resize.Manifest) <= maxSize/2 {
		part.Resize = whole.Resize
	}
	kept, sets := map[model.Key]bool{}, map[model.Key]bool{}
	for i, state := range clusters {
		// Its coordinator lists them again.
		clusters[i].Comeback = model.Comeback{}
		kept[state.Cluster] = true
		for name := range state.Good.Sets {
			sets[model.Key{Namespace: state.Cluster.Namespace, Name: name}] = true
		}
	}
	maps.DeleteFunc(part.Configs, func(set model.Key, _ model.ConfigRecord) bool { return !sets[set] })
	maps.DeleteFunc(part.Revisions, func(set model.Key, _ map[string]string) bool { return !sets[set] })
	for i, refusal := range part.Refusals {
		// It will hold whatever the other clusters have waiting.
		if !refusal.Mended {
			part.Refusals[i].Waiting = maps.Clone(refusal.Waiting)
			maps.DeleteFunc(part.Refusals[i].Waiting, func(cluster model.Key, _ string) bool { return !kept[cluster] })
		}
	}
	return part
}

// decode takes a text that cannot be read for none, so that the next change replaces it.
func decode(text string) model.Ledger {
	var both stored
	if json.Unmarshal([]byte(text), &both) != nil {
		return model.Ledger{}
	}
	part, _ := ledger.Decode(model.Record{ResourceVersion: "backup", Data: string(both.Ledger), Releases: string(both.Releases)})
	return part
}
