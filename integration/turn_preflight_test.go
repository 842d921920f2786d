package integration

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestTurnMistakesAreReportedAtStart(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"for real": nil, "dry run": {"-dry-run"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := site.New(harness.New(t), site.Options{})
			s.CreateClusters(1, "sound", "locked", "blind", "failing", "unlisted", "twice")
			s.Script("locked", func(script *coordinator.Script) { script.Password = "another" })
			s.Script("blind", func(script *coordinator.Script) { script.HideOthers = true })
			s.BeginQuery("blind")
			s.Script("failing", func(script *coordinator.Script) { script.ProbeError = "Catalog 'hive' not found" })
			s.Gateway.Remove("unlisted")
			s.AddBackend("twice", gateway.Backend{Name: "alias", RoutingGroup: "etl"})
			s.CreateServing(fleet.Cluster("abrupt", 1, func(set *appsv1.StatefulSet) { set.Spec.Template.Spec.Containers[0].Lifecycle = nil })...)

			d := s.StartDaemon(s.Config(site.Settings{}), flags...)
			d.WaitLog("msg=warning", "locked", "login")
			d.WaitLog("msg=warning", "blind", "view")
			d.WaitLog("msg=warning", "failing", "Catalog 'hive' not found")
			d.WaitLog("msg=warning", "unlisted", turnCode(model.CodeBackendUnknown))
			d.WaitLog("msg=warning", "twice", "alias", turnCode(model.CodeDuplicateBackend))
			d.WaitLog("msg=warning", "abrupt-worker", turnCode(model.CodeNoPreStop))
			for _, unwanted := range []string{"sound", "set=abrupt-coordinator code=no-prestop"} {
				if lines := d.Lines(append(strings.Fields(unwanted), "msg=warning")...); len(lines) > 0 {
					t.Errorf("a warning without cause: %q", lines)
				}
			}
			s.WantOrder()
			s.WantSwitches()
		})
	}
}

func TestTurnMistakesAreReportedOnReload(t *testing.T) {
	s := turnSite(t)
	d := s.StartDaemon(s.Config(site.Settings{}))
	s.WaitFor("the first check", func() bool { return s.Probed("a") && s.Probed("b") && len(s.Gateway.Calls()) >= 3 })

	s.Script("a", func(script *coordinator.Script) { script.ProbeError = "Table 'typo' does not exist" })
	s.Gateway.SetLogin(site.GatewayUser, "another")
	s.Must(d.WriteConfig(s.Config(site.Settings{Trino: "probe: SELECT * FROM typo"})))
	s.WaitEvent("Warning", "Table 'typo' does not exist")
	d.WaitLog("msg=warning", turnCode(model.CodeGatewayUnknown), "HTTP 403")
}

func TestTurnDryRunSwitchesNothing(t *testing.T) {
	s := turnSite(t)
	turnUpgrade(s, "a", "b")
	s.StartDaemon(s.Config(site.Settings{}), "-dry-run").WaitLog("would begin the turn of cluster a")
	s.WantStill()
	s.WantSwitches()
	if steps := s.Steps(); len(steps) > 0 {
		t.Errorf("the ledger has the turns %v", steps)
	}
}

func TestTurnCredentialsRotateInMidTurn(t *testing.T) {
	s := turnSite(t)
	tokenFile := filepath.Join(t.TempDir(), "token")
	demand := func(token string) {
		for _, cluster := range []string{"a", "b"} {
			s.Script(cluster, func(script *coordinator.Script) { script.Token = token })
		}
	}
	demand("first-secret")
	s.WriteSecret(tokenFile, "first-secret")
	d, endQuery := turnHeldInDrain(s, site.Settings{Trino: fmt.Sprintf("tokenFile: %q", tokenFile)})

	demand("second-secret")
	d.WaitLog(turnCode(model.CodeTrinoUnknown), "login")
	s.WriteSecret(tokenFile, "second-secret")
	s.Gateway.SetLogin(site.GatewayUser, "third-secret")
	d.WaitLog(turnCode(model.CodeGatewayUnknown), "HTTP 403")
	s.WriteSecret(s.GatewayPasswordFile, "third-secret")
	endQuery()
	s.WaitDone()
	if lines := d.Lines("-secret"); len(lines) > 0 {
		t.Errorf("a secret is in the log: %q", lines)
	}
}
