package safety_test

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
)

func TestAClusterWhoseCoordinatorIsScaledToZeroStandsInForNobody(t *testing.T) {
	for fleet, want := range map[string]model.Code{"a:_/N b:o/N c:N/N": "", "a:_/N b:o/N c:_/N": model.CodeMinAvailable, "a:_/N b:o/N": ""} {
		f := picture.Draw(fleet)
		f.Set("a-coordinator").Replicas = 0
		f.Store(model.Ledger{Stalls: []model.Stall{{Cluster: picture.Key("c")}}})
		snap := f.Snapshot()
		assessed := safety.Assess(snap, &snap.Ledger)
		if no := assessed.Ask(safety.Request{Set: snap.Set(picture.Key("b-coordinator"))}); no.Code != want || assessed.Available(snap.Clusters[0]) {
			t.Errorf("%s: %q, want the code %q, and a unavailable", fleet, no, want)
		}
	}
}
