package integration

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// BenchmarkRollout restarts 12 pods of 2 s each, one at a time, with the default flags and no Trino. The target for
// time/limit is 1.02.
func BenchmarkRollout(b *testing.B) {
	env := harness.New(b)
	env.Create(fleet.Clusters([]string{"a", "b", "c"}, 3, fleet.Delays(time.Second, time.Second))...)
	env.StartDaemon(harness.NoTrino)
	benchmarkRollout(b, env)
}

// BenchmarkDeployments has the same target. A replacement starts while its pod stops, so each starts for all of the 2 s.
func BenchmarkDeployments(b *testing.B) {
	env := harness.New(b)
	env.Create(fleet.Clusters([]string{"a", "b", "c"}, 3, fleet.AsDeployment, fleet.Delays(2*time.Second, time.Second))...)
	env.GuardDeployments(harness.NoTrino)
	benchmarkRollout(b, env)
}

func benchmarkRollout(b *testing.B, env *harness.Env) {
	var worst float64
	for b.Loop() {
		env.ResetHistory()
		env.ChangeAll(fleet.PodAnnotation("example.com/changed", time.Now().String()))
		env.WaitRolledOut()
		env.WantEachRestartedOnce(12)
		env.WantMostDown(1)
		worst = max(worst, env.History().OverLimit())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(worst, "time/limit")
}
