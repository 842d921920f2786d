package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// withoutWorkers has a cluster whose probe fails only since its coordinator has yet to count its workers.
func withoutWorkers(t *testing.T) *court {
	c := drawCourt(t, "a:N/oo").apart()
	c.uncounted["a-worker-0"], c.uncounted["a-worker-1"], c.faults["a probe"] = true, true, "no workers"
	c.waits(model.CodeNotCounted, "a-worker")
	c.pass(2 * time.Second)
	clear(c.uncounted)
	return c
}

func TestTheBaselineWaitsForWorkersToBeCounted(t *testing.T) {
	c := withoutWorkers(t)
	clear(c.faults)
	c.restarts("a-worker-1")
	if !c.verdict("a").Attempt.Baseline.Passed {
		t.Error("the baseline has failed")
	}
}

func TestAProbeFromBeforeTheWorkersWereCountedIsNoBaseline(t *testing.T) {
	c := withoutWorkers(t)
	c.lag = time.Second
	c.waits(model.CodeTurn, "running the probe")
}
