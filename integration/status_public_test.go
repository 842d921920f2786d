package integration

import (
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// statusWantWithheld fetches all that a replica serves without a login.
func statusWantWithheld(env *harness.Env, d *harness.Daemon, private string) {
	env.T.Helper()
	for _, path := range []string{"/", "/api/v1/status", "/metrics", "/ready"} {
		if body := d.Fetch(path); strings.Contains(body, private) {
			env.T.Errorf("%s shows %q:\n%s", path, private, body)
		}
	}
}

func TestOnlyTheSubcommandsNameAUser(t *testing.T) {
	s := turnSite(t)
	d, _ := turnHeldInDrain(s, site.Settings{})
	statusReaches(s.Env, d, model.CodeBusy, `of user "analyst"`)
	standby := s.StartDaemon(s.Config(site.Settings{}))
	for _, replica := range []*harness.Daemon{d, standby} {
		s.Eventually(func() error {
			return statusHas(replica.Fetch("/"), "waiting for cluster a to be idle for 500ms (unfinished queries: 1; the oldest is [withheld])")
		})
		statusWantWithheld(s.Env, replica, "analyst")
	}
}
