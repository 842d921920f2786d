package model

import (
	"strconv"
	"strings"
)

// PausedBy reports whether annotations pause a set, and whether they speak of a pause at all. A wrong value pauses.
func PausedBy(annotations map[string]string) (paused, stated bool) {
	for _, key := range []string{AnnotationPaused, AnnotationGrafanaPaused} {
		if text, ok := annotations[key]; ok {
			value, err := strconv.ParseBool(strings.TrimSpace(text))
			paused, stated = paused || value || err != nil, true
		}
	}
	return paused, stated
}
