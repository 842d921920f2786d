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
	// maxSize bounds a group's rollouts. The limits below keep a rollout under a hundredth of it.
	maxSize    = 704 << 10
	maxChanges = 8
	maxChange  = 120
	maxImage   = 200
	maxNote    = 300
)

// History is a group's, the oldest first.
type History struct {
	Rollouts []Rollout `json:"rollouts"`
	Acts     []Act     `json:"acts,omitempty"`
}

type stored struct {
	Version int `json:"version"`
	History
}

// Decode reads a group's history.
func Decode(record model.Record) (History, error) {
	if record.ResourceVersion == "" {
		return History{}, nil
	}
	var s stored
	switch err := json.Unmarshal([]byte(record.Data), &s); {
	case s.Version > formatVersion:
		return History{}, fmt.Errorf("the history in ConfigMap %s has format %d, from a newer release", record.Name, s.Version)
	case err != nil:
		return History{}, fmt.Errorf("the history in ConfigMap %s is damaged; delete it to start afresh: %w", record.Name, err)
	}
	return s.History, nil
}

// encode drops the oldest rollouts that do not fit, those that have ended first.
func encode(h History) (string, error) {
	data, err := marshal(h.Rollouts)
	if err != nil {
		return "", err
	}
	excess, rollouts := len(data)-maxSize, append([]Rollout{}, h.Rollouts...)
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
	return marshal(stored{formatVersion, History{rollouts, h.Acts[max(0, len(h.Acts)-maxActs):]}})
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
