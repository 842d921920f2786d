package model

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// AnnotationPauseReason says why a set is paused.
const AnnotationPauseReason = "trino-rollout/pause-reason"

// ParsePause reads true, false, or the time at which a pause ends. One that has ended states nothing, and a wrong value pauses.
func ParsePause(text string, now time.Time) (paused, stated bool, _ error) {
	text = strings.TrimSpace(text)
	if until, err := time.Parse(time.RFC3339, text); err == nil {
		return now.Before(until), now.Before(until), nil
	}
	if paused, err := strconv.ParseBool(text); err == nil {
		return paused, true, nil
	}
	return true, true, fmt.Errorf("%q is neither true nor false, nor a time such as 2030-01-31T22:00:00Z", text)
}

// PausedBy reports whether annotations pause a set, and whether they speak of a pause at all.
func PausedBy(annotations map[string]string, now time.Time) (paused, stated bool) {
	for _, key := range []string{AnnotationPaused, AnnotationGrafanaPaused} {
		if text, ok := annotations[key]; ok {
			pauses, states, _ := ParsePause(text, now)
			paused, stated = paused || pauses, stated || states
		}
	}
	return paused, stated
}

// Pause is what a set's own annotations say of its pause besides.
type Pause struct {
	Until  time.Time `json:"until,omitzero"`
	Reason string    `json:"reason,omitempty"`
}

// Pause is zero unless the set's own annotations pause it.
func (s *SetObject) Pause(now time.Time) (pause Pause) {
	if paused, _ := PausedBy(s.Annotations, now); !paused {
		return pause
	}
	if until, err := time.Parse(time.RFC3339, strings.TrimSpace(s.Annotations[AnnotationPaused])); err == nil && now.Before(until) {
		pause.Until = until.UTC()
	}
	pause.Reason = fmt.Sprintf("%.200s", s.Annotations[AnnotationPauseReason])
	return pause
}
