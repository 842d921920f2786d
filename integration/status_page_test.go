package integration

import (
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness/browser"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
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
		"the probe fails on a-coordinator-0: [withheld]", `aria-current="step">verify`, "out of the gateway", `title="b-worker-1: up to date"`, ">a-coordinator-0</td><td>rollout</td>",
	))
	for _, live := range []string{"<marquee", "<img", "<script>", "<title>run", "://"} {
		if strings.Contains(dom, live) {
			t.Errorf("the page has %s:\n%s", live, dom)
		}
	}
}
