package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
)

func TestDoctorGivesTheInstalledResultForTheInstalledFile(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateServing(append(fleet.Cluster("a", 1, fleet.Grace(3600)), fleet.Cluster("b", 1, fleet.Grace(3600), fleet.Label(fleet.GroupLabel, "later"))...)...)
	config := s.Config(site.Settings{
		Trino: "probe: SELECT * FROM t", Group: "windows: [{start: '22:00', end: '04:00', timeZone: Asia/Tokyo}]",
		Top: "groups: {later: {after: [trino]}}, adopt: [{selector: 'a in (b, c)', group: trino}]",
	})
	// As in a pod, the daemon reads the file as the manifests lay it out.
	s.Params.Config = config
	s.Install()
	s.StartDaemon(installedConfig(s.Env))
	doctorFinds(s.Env, []string{"warn webhooks"})

	// The daemon has read its password. On a laptop, doctor finds no such file.
	s.Must(os.Remove(s.GatewayPasswordFile))
	file := filepath.Join(t.TempDir(), "config.yaml")
	s.Must(os.WriteFile(file, []byte(config), 0o600))
	s.Must(statusHas(statusStart(s.Env, "doctor", "--config", file).exits(0).output(), "block a rollout; 1 warning."))

	s.Must(os.WriteFile(file, []byte(strings.Replace(config, "FROM t", "FROM other", 1)), 0o600))
	doctorFinds(s.Env, []string{"warn webhooks", "skipped gateway-unknown"}, "--config", file)
}
