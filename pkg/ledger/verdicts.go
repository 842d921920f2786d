package ledger

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// verdictsVersion is the newest format of the verdicts. Every cluster has one, so within the ledger's own JSON they
// would keep every group from going back to a daemon that reads only format 1. That daemon drops them instead.
const verdictsVersion = 1

type storedVerdicts struct {
	Version  int             `json:"version"`
	Verdicts []model.Verdict `json:"verdicts"`
}

// Record returns all that is stored of a ledger, to replace the record that has this resourceVersion.
func Record(ledger model.Ledger, resourceVersion string) (record model.Record, err error) {
	record.ResourceVersion = resourceVersion
	if record.Data, err = Encode(ledger); err != nil || len(ledger.Verdicts) == 0 {
		return record, err
	}
	data, err := json.Marshal(storedVerdicts{Version: verdictsVersion, Verdicts: ledger.Verdicts})
	record.Verdicts = string(data)
	return record, err
}

func decodeVerdicts(data string) ([]model.Verdict, error) {
	if data == "" {
		return nil, nil
	}
	var whole storedVerdicts
	if err := decodeVersioned(data, &whole, &whole.Version, verdictsVersion); err != nil {
		return nil, fmt.Errorf("its verdicts: %w", err)
	}
	slices.SortFunc(whole.Verdicts, func(a, b model.Verdict) int { return a.Cluster.Compare(b.Cluster) })
	return whole.Verdicts, nil
}
