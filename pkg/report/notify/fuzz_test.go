package notify

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// FuzzRecord wants the same sighting never to be news twice, whatever was stored before it.
func FuzzRecord(f *testing.F) {
	f.Add(`{"version":1,"groups":{"g":{"started":"2030-01-07T12:00:00Z","clusters":["ns/a"],"ledger":"4"}},"outbox":{"/url":[{"text":"x"}]}}`)
	f.Fuzz(func(t *testing.T, data string) {
		r, err := decode(model.Record{Data: data})
		if err != nil {
			return
		}
		idle := sighting{group: "g", ledger: "5"}
		r.news(idle)
		if again, err := decode(model.Record{Data: r.encode()}); err != nil || len(again.news(idle)) > 0 {
			t.Fatalf("%s is unreadable, or tells it again: %v", r.encode(), err)
		}
	})
}
