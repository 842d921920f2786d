package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// version is the newest stored format. Every later release must still read it, and all before it.
	version = 3
	// maxSize leaves room for the metadata within a ConfigMap's 1 MiB.
	maxSize = 1000 << 10
)

var (
	causes = []model.Cause{model.CauseRollout, model.CauseLabel, model.CauseRepair, model.CauseResize, model.CauseEviction}
	steps  = []model.Step{model.StepLeave, model.StepDrain, model.StepRestart, model.StepVerify, model.StepRejoin, model.StepRouted}
)

type stored struct {
	Version int `json:"version"`
	model.Ledger
}

// Decode reads a ledger. It refuses whatever it could not write back whole.
func Decode(record model.Record) (model.Ledger, error) {
	if record.ResourceVersion == "" {
		return model.Ledger{}, nil
	}
	ledger, err := decode(record)
	if err != nil {
		return model.Ledger{}, fmt.Errorf("ConfigMap %s: %w", record.Name, err)
	}
	return ledger, nil
}

// Reader decodes each version of a ledger once, where Decode would for every pass and every eviction.
// The ledgers that it returns are shared: change only a Clone.
type Reader struct {
	// last has a *reading for each ConfigMap's name.
	last sync.Map
}

type reading struct {
	record model.Record
	ledger model.Ledger
}

// Decode is the package's Decode, with a memory.
func (r *Reader) Decode(record model.Record) (model.Ledger, error) {
	if record.ResourceVersion == "" {
		return model.Ledger{}, nil
	}
	found, _ := r.last.Load(record.Name)
	last, _ := found.(*reading)
	next := &reading{record: record}
	known := last != nil && last.record.Releases == record.Releases && last.record.Verdicts == record.Verdicts
	if known && last.record.Data == record.Data {
		return last.ledger, nil
	}
	if known = known && record.Releases != ""; known {
		record.Releases, record.Verdicts = "", ""
	}
	var err error
	if next.ledger, err = Decode(record); err != nil {
		return model.Ledger{}, err
	}
	if known {
		next.ledger.Clusters, next.ledger.Refusals = last.ledger.Clusters, last.ledger.Refusals
	}
	r.last.Store(record.Name, next)
	return next.ledger, nil
}

func decode(record model.Record) (model.Ledger, error) {
	var whole anyLedger
	if err := decodeVersioned(record.Data, &whole, &whole.Version, version); err != nil {
		return model.Ledger{}, err
	}
	for _, stall := range whole.Stalls {
		whole.Ledger.Stalls = append(whole.Ledger.Stalls, stall.Stall)
	}
	if len(whole.Configs) > 0 {
		whole.Ledger.Configs = make(map[model.Key]model.ConfigRecord, len(whole.Configs))
	}
	for set, c := range whole.Configs {
		whole.Ledger.Configs[set] = c.Keeping(c.Good).Keeping(c.Pinned).Keeping(c.Before)
	}
	err := check(whole.Ledger)
	switch whole.Ledger = withoutRepeats(whole.Ledger); {
	case err != nil:
	case record.Releases != "":
		err = decodeReleases(record.Releases, &whole.Ledger)
	default:
		err = whole.migrate(record.Verdicts)
	}
	return whole.Ledger, err
}

// decodeVersioned reads JSON whose version goes into found.
func decodeVersioned[T any](data string, into *T, found *int, newest int) error {
	decoder := json.NewDecoder(strings.NewReader(data))
	decoder.DisallowUnknownFields()
	// The version is written first, so it has been read whatever is wrong with the rest.
	switch err := decoder.Decode(into); {
	case *found > newest:
		return fmt.Errorf("it is of version %d, from a newer release; this one reads up to version %d", *found, newest)
	case strings.TrimSpace(data) == "":
		return errors.New("it is empty")
	case err != nil:
		return err
	case *found < 1:
		return errors.New("it has no version")
	case strings.TrimSpace(data[decoder.InputOffset():]) != "":
		return errors.New("it has text after its end")
	}
	return nil
}

func check(ledger model.Ledger) error {
	held := map[model.Key]bool{}
	for _, hold := range ledger.Holds {
		if _, _, ok := hold.Pod.Slot(); !ok && hold.Set == "" || hold.UID == "" || !slices.Contains(causes, hold.Cause) || held[hold.Pod] {
			return fmt.Errorf("the hold on %q lacks a pod, a UID or a known cause, or is there twice", hold.Pod)
		}
		held[hold.Pod] = true
	}
	for _, turn := range ledger.Turns {
		if !slices.Contains(steps, turn.Step) {
			return fmt.Errorf("the turn of %q is at the unknown step %q", turn.Cluster, turn.Step)
		}
	}
	return nil
}
