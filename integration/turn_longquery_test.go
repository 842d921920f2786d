package integration

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestALongQueryFailsNoWaitAndExpediteNamesIt(t *testing.T) {
	s := turnSite(t)
	d, _ := turnHeldInDrain(s, site.Settings{Trino: "idleTimeout: 1s"})
	d.WaitLog(turnCode(model.CodeIdleTimeout))
	statusStart(s.Env, "expedite", "a", "--for=1h").exits(0, "keeps its queries")
	statusStart(s.Env, "wait", "--timeout=3s").exits(4)
	statusReaches(s.Env, d, model.CodeBusy, `of user "analyst", running for`)
	s.WantStill()

	statusStart(s.Env, "expedite", "a", "--for=1h", "--keep-queries=false").exits(0, "will fail the queries that still run now", `of user "analyst"`)
	statusStart(s.Env, "wait").exits(0)
	s.WantHarms("a lost its coordinator while busy")
}
