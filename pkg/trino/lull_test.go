package trino

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"

	standin "github.com/trino-rollout/trino-rollout/development/standin/coordinator"
)

func TestALullIsTwoLooksWithNoQueryAtOrBetweenThem(t *testing.T) {
	for name, tc := range map[string]struct {
		before func(*standin.Coordinator)
		want   bool
	}{
		"no query":                {func(*standin.Coordinator) {}, true},
		"one that runs":           {func(server *standin.Coordinator) { server.Begin(other) }, false},
		"short ones between them": {func(server *standin.Coordinator) { server.End(server.Begin(other)) }, false},
	} {
		ctx, stop := context.WithCancel(t.Context())
		var requests atomic.Int32
		_, c := start(t, standin.Options{Before: func(server *standin.Coordinator, _ *http.Request) {
			if tc.before(server); requests.Add(1) > 8 {
				stop()
			}
		}})
		if got := c.AwaitLull(ctx); got != tc.want {
			t.Errorf("%s: got %t after %d requests", name, got, requests.Load())
		}
		stop()
	}
}
