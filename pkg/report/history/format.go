package history

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

const (
	formatVersion = 1
	// maxSize bounds a group's history. The limits below keep a rollout under a hundredth of it.
	maxSize   = 512 << 10
	maxImages = 4
	maxImage  = 200
	maxNote   = 300
)

type stored struct {
	Version  int       `json:"version"`
	Rollouts []Rollout `json:"rollouts"`
}

// Decode reads a group's history, the oldest rollout first.
func Decode(record model.Record) ([]Rollout, error) {
	if record.ResourceVersion == "" {
		return nil, nil
	}
	var s stored
	switch err := json.Unmarshal([]byte(record.Data), &s); {
	case s.Version > formatVersion:
		return nil, fmt.Errorf("the history in ConfigMap %s has format %d, from a newer release", record.Name, s.Version)
	case err != nil:
		return nil, fmt.Errorf("the history in ConfigMap %s is damaged; delete it to start afresh: %w", record.Name, err)
	}
	return s.Rollouts, nil
}

// encode drops the oldest rollouts that do not fit, those that have ended first.
func encode(rollouts []Rollout) (string, error) {
	data, err := marshal(stored{Version: formatVersion, Rollouts: rollouts})
	excess := len(data) - maxSize
	if err != nil || excess <= 0 {
		return data, err
	}
	rollouts = slices.Clone(rollouts)
	for _, open := range []bool{false, true} {
		rollouts = slices.DeleteFunc(rollouts, func(r Rollout) bool {
			if excess <= 0 || r.open() != open {
				return false
			}
			own, _ := marshal(r) // It has been encoded once already.
			excess -= len(own)
			return true
		})
	}
	return marshal(stored{Version: formatVersion, Rollouts: rollouts})
}

func marshal[T any](value T) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.String(), err
}

// clip bounds a text by bytes, which JSON then at most doubles.
func clip(text string, limit int) string {
	if text = render.Plain(text); len(text) > limit {
		return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
	}
	return text
}
