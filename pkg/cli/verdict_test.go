package cli

import (
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

func TestPromoteNamesWhoWouldGetADroppedChange(t *testing.T) {
	for _, dropped := range []bool{false, true} {
		a := status.Cluster{Namespace: "trino", Name: "a", Verdict: status.Verdict{Refused: "0123456789ab", Dropped: dropped}}
		all := status.Status{Groups: []status.Group{{Name: "trino", Clusters: []status.Cluster{a, {Namespace: "trino", Name: "b", HeldBy: a.Key()}}}}}
		if err := wouldSpread(all, a); (err != nil) != dropped || dropped && !strings.Contains(err.Error(), "send its change to b;") {
			t.Errorf("dropped=%t: %v", dropped, err)
		}
	}
}
