package integration

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

func TestDryRunSaysWhatItWouldDoAndWritesNothing(t *testing.T) {
	t.Parallel()
	const config = harness.Quick + "adopt: [{selector: app.kubernetes.io/instance=c, group: other}]\n"
	for name, readOnly := range map[string]bool{"with every right": false, "with a dry run's rights": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			env.Params.DryRun = readOnly
			env.CreateClusters(2, "a")
			env.ChangeAll(fleet.Image(fleet.NewImage))
			// Each of these would cause a write of its own: a deletion, a warning Event, an adoption.
			env.Create(
				fleet.Set("b", fleet.Worker, 1, fleet.Label(fleet.GroupLabel, "labelled"), fleet.Annotation("rollout-max-unavailable", "many")),
				fleet.Set("c", fleet.Worker, 1, fleet.Label(fleet.GroupLabel, ""), fleet.RollingUpdate),
			)
			env.RequestDeletion("b-worker-0")

			d := env.StartDaemon(config, "-dry-run", "-reconcile.interval=200ms")
			d.WaitLog("would", "a-worker-1")
			d.WaitLog("would", "b-worker-0")
			d.WaitLog("would", "c-worker")
			env.Must(d.WriteConfig("setle: 1s"))
			d.WaitLog("did you mean settle?")
			env.WantStill()
			d.Stop()

			if lines := d.Lines("would", "a-worker-1"); len(lines) != 1 {
				t.Errorf("it announced one restart %d times", len(lines))
			}
			requests := env.Requests()
			if len(requests) == 0 {
				t.Fatal("the audit log shows no request, so it proves nothing")
			}
			for _, request := range requests {
				if request.Writes() || request.Code == 403 {
					t.Errorf("a dry run sent %s", request)
				}
			}
		})
	}
}
