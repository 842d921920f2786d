package integration

import (
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/browser"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

func TestPageShowsMarkupAsTextAndNoErrorOfTrinos(t *testing.T) {
	s := turnSite(t)
	s.Change("b-worker", fleet.Annotation(model.AnnotationMaxUnavailable, "<marquee>many</marquee>"))
	s.Change("b-coordinator", fleet.Annotation(model.AnnotationMaxUnavailable, "<script>document.title='run'</script><img src=x>"))
	s.Change("a-coordinator", site.ProbeError("no table payroll"))
	d := s.StartDaemon(s.Config(site.Settings{}))
	statusReaches(s.Env, d, model.CodeProbeFailed, "no table payroll")
	statusWantWithheld(s.Env, d, "payroll")

	dom, err := browser.Load(s.Ctx, "http://"+d.Address+"/")
	s.Must(err)
	s.Must(statusHas(dom,
		"&lt;marquee&gt;many&lt;/marquee&gt;", "&lt;script&gt;document.title='run'&lt;/script&gt;&lt;img src=x&gt;",
		"the probe fails on a-coordinator-0: [withheld]", `aria-current="step">verify`, "out of the gateway", `title="b-worker-1: up to date"`, `class="result-running"`,
	))
	for _, live := range []string{"<marquee", "<img", "<script>", "<title>run", "://"} {
		if strings.Contains(dom, live) {
			t.Errorf("the page has %s:\n%s", live, dom)
		}
	}
}

// pageForward stands in for `kubectl port-forward`, which ends with its pod and is then run again.
func pageForward(env *harness.Env, local string, d *harness.Daemon) *httptest.Server {
	env.T.Helper()
	server := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: d.Address}))
	if local != "" {
		env.Must(server.Listener.Close())
		var err error
		server.Listener, err = new(net.ListenConfig).Listen(env.Ctx, "tcp", local)
		env.Must(err)
	}
	server.Start()
	env.T.Cleanup(server.Close)
	return server
}

func TestThePageShowsARefusalAndItsHistoryAcrossAReplacedPod(t *testing.T) {
	t.Parallel()
	s := releaseNewScene(t, true)
	s.create(1, "a", "b", "c")
	s.guard(site.Settings{})
	forward := pageForward(s.Env, "", s.d)
	tab := browser.Open(t, forward.URL)

	s.sync(fleet.Image(fleet.NewImage))
	s.finishes(s.goodBut(fleet.OldImage, fleet.NewImage))
	s.good = s.Running("a")
	s.sync(fleet.Image(fleet.NewImage), fleet.Variable("TUNING", site.FailsQueries))
	s.waitUndone("a", status.Verdict{})
	tab.WaitText(".result-undone", "undo of env TUNING")
	tab.WaitText(".summary", "2 clusters held Change: a, b, c: env TUNING")
	tab.Shoot("refused")
	s.Must(statusHas(tab.Text(".summary .next"), "trino-rollout promote "+s.Namespace+"/a -n "+s.Namespace))
	s.Must(statusHas(tab.Text(".result-bad"), "env TUNING", "failed probe"))
	if good := tab.Text(".result-good"); strings.Count(good, fleet.OldImage+" -> "+fleet.NewImage) != 3 || strings.Count(good, "drain ") != 3 || strings.Count(good, "passed ") != 3 {
		t.Errorf("the good rollouts read %q", good)
	}
	tab.Type("\theld")
	tab.WaitText("#matches, .clusters tbody th", "2 of 3 clusters b c")
	tab.WaitText(".summary .next", "Sync a fix")

	t.Log("the daemon's pod is replaced")
	s.d.Stop()
	forward.Close()
	tab.WaitText("#offline", "the daemon does not answer")
	tab.WaitText("h2", "stale was")
	tab.Shoot("lost")
	next := s.hooks.StartDaemon()
	pageForward(s.Env, forward.Listener.Addr().String(), next)
	tab.WaitText("body:not(.stale) footer", next.Address)
	tab.WaitText("#matches", "2 of 3 clusters")
	tab.Go(forward.URL)
	tab.WaitText(".result-undone", "undo of env TUNING")
}
