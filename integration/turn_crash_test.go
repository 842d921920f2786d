package integration

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// turnCutAtSwitch takes the gateway down at the next switch, before or after it takes effect.
func turnCutAtSwitch(s *site.Site, takesEffect bool) (happened func() bool) {
	var cut atomic.Bool
	s.Gateway.SetFault(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.Method == http.MethodPost && !cut.Swap(true) && takesEffect {
			api.ServeHTTP(httptest.NewRecorder(), r)
		}
		if cut.Load() {
			gateway.Down(w, r, api)
		}
		api.ServeHTTP(w, r)
	})
	return cut.Load
}

func TestTurnSurvivesACrashAtEachStep(t *testing.T) {
	t.Parallel()
	for name, takesEffect := range map[string]bool{"switches lost": false, "their answers lost": true} {
		t.Run(name, func(t *testing.T) {
			s := turnSite(t)
			endQuery := s.BeginQuery("a")
			release := s.Inject("a-worker-1", kubelet.StuckTerminating)
			left := turnCutAtSwitch(s, takesEffect)
			turnUpgrade(s, "a", "b")
			d := s.StartDaemon(s.Config(site.Settings{NoCanary: true}))
			// Each step is held until the daemon is dead, and what follows happens behind its back.
			crashAt := func(step model.Step, meanwhile func()) {
				t.Helper()
				s.WaitStep("a", step)
				d.Kill()
				meanwhile()
				d.Run()
			}

			s.WaitFor("the deactivation", left)
			crashAt(model.StepLeave, func() { s.Gateway.SetFault(nil) })
			crashAt(model.StepDrain, endQuery)
			s.WaitDeleted("a-worker-1")
			crashAt(model.StepRestart, func() {
				s.Script("a", site.Uncounted)
				release()
			})
			s.WaitRestarted("a-coordinator-0")
			var rejoined func() bool
			crashAt(model.StepVerify, func() {
				s.Script("a", nil)
				rejoined = turnCutAtSwitch(s, takesEffect)
				s.Gateway.SetHealthRule(func(backend gateway.Backend) bool { return backend.Name != "a" })
			})
			s.WaitFor("the activation", rejoined)
			crashAt(model.StepRejoin, func() { s.Gateway.SetFault(nil) })
			crashAt(model.StepRouted, func() {})
			s.WantStill(turnOrder("a")...)

			s.Gateway.SetHealthRule(nil)
			s.WaitDone()
			s.WantOrder(turnOrder("a", "b")...)
			s.WantSwitches(turnSwitches("a", "b")...)
		})
	}
}

func TestTurnIsCarriedOnByAnotherReplica(t *testing.T) {
	s := turnSite(t)
	leader, endQuery := turnHeldInDrain(s, site.Settings{})
	s.StartDaemon(s.Config(site.Settings{NoCanary: true}))
	leader.Kill()
	endQuery()
	s.WaitDone()
	s.WantOrder(turnOrder("a")...)
	s.WantSwitches(turnSwitches("a")...)
}
