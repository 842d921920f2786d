//go:build slow

package integration

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
)

func TestSlowDoctorAsksTrinoAndTheGatewayOrHearsTheDaemon(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateServing(fleet.Clusters([]string{"a", "b"}, 1, fleet.Grace(3600))...)
	config, file := s.Config(site.Settings{Trino: "probe: SELECT * FROM t"}), filepath.Join(t.TempDir(), "config.yaml")
	s.Must(os.WriteFile(file, []byte(config), 0o600))
	doctorFinds(s.Env, []string{"warn daemon"}, "--config", file)

	s.Change("b-coordinator", fleet.Annotation("trino-rollout/backend", "nowhere"))
	s.Must(statusHas(doctorFinds(s.Env, []string{"warn daemon", "fail backend-unknown"}, "--config", file), "nowhere"))
	s.StartDaemon(config)
	doctorFinds(s.Env, []string{"warn webhooks", "fail backend-unknown"})
	s.WantSwitches()
	s.WantOrder()
}
