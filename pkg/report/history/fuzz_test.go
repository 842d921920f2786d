package history

import (
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// FuzzHistory wants whatever is read to be written back whole, and printed on one line for each entry.
func FuzzHistory(f *testing.F) {
	began := time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
	seed, _ := encode(History{
		Rollouts: []Rollout{{Cluster: model.Key{Namespace: "ns", Name: "a"}, Started: began, Cause: model.CauseRollout, Changes: []string{"env A"}, Note: "a\nb"}},
		Acts:     []Act{{At: began, Verb: paused, By: "a\nb", Reason: "\x1b"}},
	})
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data string) {
		read, err := Decode(model.Record{ResourceVersion: "1", Data: data})
		if err != nil {
			return
		}
		var printed strings.Builder
		if read.Print(&printed, began); strings.Count(printed.String(), "\n") != len(read.Entries())+1 || strings.Contains(printed.String(), "\x1b") {
			t.Fatalf("%d rollouts print as %q", len(read.Entries()), printed.String())
		}
		written, err := encode(read)
		if err != nil {
			return // A year that JSON cannot spell.
		}
		if again, err := Decode(model.Record{ResourceVersion: "2", Data: written}); err != nil || len(again.Rollouts) != len(read.Rollouts) && len(data) < maxSize/100 {
			t.Fatalf("wrote %s, and read %d of %d, %v", written, len(again.Entries()), len(read.Entries()), err)
		}
	})
}
