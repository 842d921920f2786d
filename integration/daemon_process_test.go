package integration

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/recorder"
)

func TestARolloutResumesAfterSIGKILL(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.NoTrino + "settle: 0s")

	// Each pod's restart is cut at another point. Just after a pod is back, the daemon is between its writes.
	deleted := func(recorder.Deletion) bool { return true }
	gone := func(d recorder.Deletion) bool { return !d.Gone.IsZero() }
	back := func(d recorder.Deletion) bool { return !d.Back.IsZero() }
	for i, reached := range []func(recorder.Deletion) bool{deleted, back, gone, back, deleted} {
		for deadline := time.Now().Add(env.Timeout); ; time.Sleep(2 * time.Millisecond) {
			if deletions := env.Recorder.History().Deletions; len(deletions) > i && reached(deletions[i]) {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("the rollout did not resume after %d kills", i)
			}
		}
		d.Kill()
		d.Run()
	}
	env.WaitRolledOut()
	env.WantOrder("a-worker-1", "a-worker-0", "a-coordinator-0", "b-worker-1", "b-worker-0", "b-coordinator-0")
	env.WantMostDown(1)
}

func TestTheDaemonServesItsProbesAndEndsOnSIGTERM(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a")
	d := env.StartDaemon(harness.NoTrino)

	d.Fetch("/ready")
	d.Fetch("/healthz")
	env.WaitFor("metrics of the daemon's own", func() bool { return strings.Contains(d.Fetch("/metrics"), "\ntrino_rollout_") })
	d.Stop()
	if lines := slices.Concat(d.Lines("level=error"), d.Lines("level=warn")); len(lines) > 0 {
		t.Errorf("a clean run logged %q", lines)
	}
}

func TestAnIdleDaemonWritesAndLogsNothing(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a", "b")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick, "-reconcile.interval=200ms")
	env.WaitRolledOut()

	// The end of the rollout is still being written down, so wait for the quiet to begin. Some 20 passes then fit in it.
	activity := func() (writes int, log string) {
		idle := func(r controlplane.Request) bool { return !r.Writes() || r.Resource == "leases" }
		return len(slices.DeleteFunc(env.Requests(), idle)), d.Log()
	}
	quietFor := func(d time.Duration) bool {
		writes, log := activity()
		time.Sleep(d)
		writesAfter, logAfter := activity()
		return writes == writesAfter && log == logAfter
	}
	env.WaitFor("the daemon to go quiet", func() bool { return quietFor(4 * time.Second) })
	if !quietFor(6 * time.Second) {
		requests := env.Requests()
		t.Errorf("the daemon did not stay quiet; its last requests: %v", requests[max(0, len(requests)-10):])
	}
}
