package trino

import (
	"slices"
	"testing"

	standin "github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestTheOldestQueriesAreNamed(t *testing.T) {
	w := watch(t, nil)
	var ids []string
	for range model.MaxRunning + 2 {
		ids = append(ids, w.server.Begin(standin.Query{User: "analyst"}))
	}
	// The first answer is from the whole list, and the second from that of the running ones.
	for len(ids) > model.MaxRunning {
		w.want(len(ids), false, 1)
		named := func(r model.Running, id string) bool { return r.ID == id && r.User == "analyst" && !r.Since.IsZero() }
		if got := w.Memory.Running(); !slices.EqualFunc(got, ids[:model.MaxRunning], named) {
			t.Errorf("got %v, want %v", got, ids[:model.MaxRunning])
		}
		w.server.End(ids[0])
		ids = ids[1:]
	}
}
