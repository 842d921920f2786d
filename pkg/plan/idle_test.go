package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestAnOpenTransactionKeepsAClusterBusy(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.queries["a"] = model.Queries{Transactions: 1}
	s.restarts("")
	s.quiet()
	s.waits(model.CodeBusy, "open transactions: 1")
	s.queries["a"] = model.Queries{NoTransactions: "Access Denied"}
	s.waits(model.CodeBusy, "must last")
	s.warns(model.CodeExposed, "does not wait for open transactions")
	s.quiet()
	s.restarts("a-coordinator-0")
}

func TestAClientThatIsFetchingKeepsAClusterBusy(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.queries["a"] = model.Queries{FetchedBy: s.Now.Add(5 * time.Minute)}
	s.restarts("")
	s.pass(4 * time.Minute)
	s.waits(model.CodeBusy, "fetching their results until 2030-01-07T12:05:00Z")
	s.pass(time.Minute)
	s.restarts("a-coordinator-0")
}

func TestASlowAnswerCountsUntilTheNext(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.lag = 25 * time.Second
	s.waits(model.CodeTurn, "gateway's list")
	s.readings = func() model.Readings {
		readings := s.read()
		readings.Gateway.Took = 12 * time.Second
		for uid, report := range readings.Coordinators {
			report.Queries.Took, report.Workers.Took, report.Probe.Took = 12*time.Second, 12*time.Second, 12*time.Second
			readings.Coordinators[uid] = report
		}
		return readings
	}
	for range 6 {
		if s.pass(s.lag); s.next() == "a-coordinator-0" {
			return
		}
	}
	t.Fatalf("the turn waits for %s", s.plan.Reason)
}

func TestScalingDoesNotThrowAwayAProbe(t *testing.T) {
	s := drawSite(t, "a:o/NN b:N/N")
	s.restarts("")
	s.quiet()
	s.faults["a probe"] = "not yet"
	s.finish("aC")
	began := s.Now
	// The probe that passes began before the autoscaler's write, and before the worker that it adds.
	s.readings = func() model.Readings {
		readings, uid := s.read(), s.Pod("a-coordinator-0").UID
		report := readings.Coordinators[uid]
		report.Probe.At = began
		readings.Coordinators[uid] = report
		return readings
	}
	s.pass(5 * time.Second)
	s.Set("a-worker").Replicas, s.Set("a-worker").StatusCurrent = 3, false
	s.restarts("")
	s.Set("a-worker").StatusCurrent, s.uncounted["a-worker-2"] = true, true
	s.Put("a-worker-2", 'N')
	s.Pod("a-worker-2").Since = s.Now
	s.restarts("")
	clear(s.faults)
	s.waits(model.CodeNotRouted, "")
}
