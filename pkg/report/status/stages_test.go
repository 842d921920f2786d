package status

import (
	"fmt"
	"testing"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestTheEstimateCountsStagesAndClustersThatGoTogether(t *testing.T) {
	var g Group
	for i := range 6 {
		stage := Place{Number: 2, SoakSeconds: 9999}
		if i == 0 {
			stage = Place{Number: 1, SoakSeconds: 3600}
		}
		name := fmt.Sprint(i)
		g.Clusters = append(g.Clusters, Cluster{Name: name, TakesTurns: true, Stage: stage, Sets: []Set{{Name: name, Role: model.Coordinator, Pods: "o", RestartSeconds: 60}}})
	}
	for out, want := range map[int]float64{0: 3600 + 6*60, 4: 3600 + 3*60, 5: 3600 + 2*60} {
		if g.MaxClustersOut = out; g.Forecast().Seconds != want {
			t.Errorf("with %d out: %v s, want %v", out, g.Forecast().Seconds, want)
		}
	}
}
