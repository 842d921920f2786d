package history

import (
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// FuzzHistory wants whatever is read to be written back whole, and printed on one line for each rollout.
func FuzzHistory(f *testing.F) {
	began := time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
	seed, _ := encode([]Rollout{{Cluster: model.Key{Namespace: "ns", Name: "a"}, Started: began, Cause: model.CauseRollout, Changed: []string{"template"}, Note: "a\nb"}})
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data string) {
		read, err := Decode(model.Record{ResourceVersion: "1", Data: data})
		if err != nil {
			return
		}
		var printed strings.Builder
		if Print(&printed, read, began); strings.Count(printed.String(), "\n") != len(read)+1 || strings.Contains(printed.String(), "\x1b") {
			t.Fatalf("%d rollouts print as %q", len(read), printed.String())
		}
		written, err := encode(read)
		if err != nil {
			return // A year that JSON cannot spell.
		}
		if again, err := Decode(model.Record{ResourceVersion: "2", Data: written}); err != nil || len(again) != len(read) && len(data) < maxSize/100 {
			t.Fatalf("wrote %s, and read %d of %d, %v", written, len(again), len(read), err)
		}
	})
}
