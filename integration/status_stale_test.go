//go:build slow

package integration

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/browser"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestSlowPageFollowsATurnAcrossAChangeOfLeader(t *testing.T) {
	s := turnSite(t)
	leader, endQuery := turnHeldInDrain(s, site.Settings{})
	standby := s.StartDaemon(s.Config(site.Settings{NoCanary: true}))
	tab := browser.Open(t, "http://"+standby.Address+"/")
	tab.WaitText("[aria-current]", "drain")
	s.Must(statusHas(tab.Text(".past, .flag"), "leave out of the gateway"))
	tab.Shoot("drain")

	leader.Kill()
	banner := tab.WaitText("#stale", "the leader has stopped renewing its lease")
	tab.Shoot("leaderless")
	if !regexp.MustCompile(`This status is \d+s old`).MatchString(banner) {
		t.Errorf("the banner has no age: %s", banner)
	}
	tab.WaitText("footer", standby.Address)
	if served := statusServed(s.Env, standby); served.PublishedAt.IsZero() {
		t.Errorf("the JSON has no time of publication: %+v", served)
	}

	comeBack := s.Inject("a-coordinator-0", kubelet.NeverReturns)
	endQuery()
	tab.WaitText("[aria-current]", "restart")
	tab.WaitText(".past", "leave drain")
	comeBack()
	tab.WaitText("title", "done 6/6")
	if left := tab.Text(".steps, .flag, #stale"); left != "unchecked by rehearsal" {
		t.Errorf("a finished turn leaves %q", left)
	}
}

func TestSlowPageTurnsStaleWhileTheAPIServerIsFrozen(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a")
	proxy := env.Proxy()
	d := env.NewDaemon(daemon.Options{Config: harness.Quick, API: proxy.Config})
	dry := env.NewDaemon(daemon.Options{Config: harness.Quick, API: proxy.Config, Flags: []string{"-dry-run"}})
	d.Run()
	dry.Run()
	tab := browser.Open(t, "http://"+d.Address+"/")
	tab.WaitText("title", "done 2/2")

	thaw, frozen := proxy.Freeze(), time.Now()
	defer thaw()
	tab.WaitText("#stale", "the API server does not answer")
	t.Logf("stale after %s", time.Since(frozen).Round(time.Second))
	tab.Shoot("frozen")
	if headline := tab.Text("title, h2"); !strings.HasPrefix(headline, "stale · trino-rollout trino stale was done") {
		t.Errorf("the title and the headline read %q", headline)
	}
	env.WaitFor("the dry run to notice too", func() bool { return statusServed(env, dry).Stale.Why != "" })

	thaw()
	env.Change("a-worker", fleet.Image(fleet.BrokenImage))
	tab.WaitText("title", "1/2")
	statusReaches(env, d, model.CodeRestarting, "CrashLoopBackOff, with image "+fleet.BrokenImage)
	tab.WaitText(".next", "kubectl logs --previous")
}
