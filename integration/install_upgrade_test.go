//go:build release

package integration

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const releasedCommit = "1465b72f760b95942ab78f675a92351b16af78e3"

// upgradeBuildReleased always builds in the same place, so that Go's cache serves the next run. The chart lies beside the binary.
func upgradeBuildReleased(t *testing.T) string {
	root, err := tools.Root()
	dir := filepath.Join(root, "bin", "_released")
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	packagedRun(t, root, "git", "archive", "-o", filepath.Join(dir, "source.tar"), releasedCommit, "go.mod", "go.sum", "cmd", "pkg", "charts")
	packagedRun(t, dir, "tar", "-xf", "source.tar")
	packagedRun(t, dir, "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", "trino-rollout", "./cmd/trino-rollout")
	return filepath.Join(dir, "trino-rollout")
}

// Between them, the two cases hand each step over in both directions.
func TestUpgradeAndBackAtEachStepOfATurn(t *testing.T) {
	released := upgradeBuildReleased(t)
	for name, binaries := range map[string][2]string{"from the release": {released, ""}, "back to the release": {"", released}} {
		t.Run(name, func(t *testing.T) {
			s := turnSite(t)
			endQuery := s.BeginQuery("a")
			release := s.Inject("a-worker-1", kubelet.StuckTerminating)
			turnUpgrade(s, "a", "b")
			var daemons []*harness.Daemon
			start := func() {
				d := s.NewDaemon(daemon.Options{Config: s.Config(site.Settings{}), Binary: binaries[len(daemons)%2]})
				d.Run()
				d.WaitLog("msg=leading")
				daemons = append(daemons, d)
			}
			swapAt := func(step model.Step, meanwhile func()) {
				t.Helper()
				s.WaitStep("a", step)
				daemons[len(daemons)-1].Stop()
				meanwhile()
				start()
			}

			start()
			swapAt(model.StepDrain, endQuery)
			s.WaitDeleted("a-worker-1")
			swapAt(model.StepRestart, func() {
				s.Script("a", site.Uncounted)
				release()
			})
			s.WaitRestarted("a-coordinator-0")
			swapAt(model.StepVerify, func() {
				s.Script("a", nil)
				s.Gateway.SetHealthRule(func(backend gateway.Backend) bool { return backend.Name != "a" })
			})
			swapAt(model.StepRouted, func() { s.Gateway.SetHealthRule(nil) })
			s.WaitDone()
			s.WantOrder(turnOrder("a", "b")...)
			s.WantSwitches(turnSwitches("a", "b")...)

			// What each leaves behind at rest must suit the other too.
			daemons[len(daemons)-1].Stop()
			start()
			statusStart(s.Env, "wait").exits(0)
			for i, d := range daemons {
				if lines := d.Lines(turnCode(model.CodeLedgerUnreadable)); len(lines) > 0 {
					t.Errorf("daemon %d logged %q", i+1, lines)
				}
			}
		})
	}
}
