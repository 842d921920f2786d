package integration

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// turnUnhealthy has the gateway call one backend unhealthy from now on.
func turnUnhealthy(s *site.Site, name string) {
	s.Gateway.SetHealthRule(func(backend gateway.Backend) bool { return backend.Name != name })
	s.Gateway.CheckHealth(s.Ctx)
}

func TestTurnLastRoutedClusterNeverLeaves(t *testing.T) {
	t.Parallel()
	for name, unroute := range map[string]func(*site.Site){
		"its peer is deactivated": func(s *site.Site) { s.Gateway.SetActive("b", false) },
		"its peer is unhealthy":   func(s *site.Site) { turnUnhealthy(s, "b") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := site.New(harness.New(t), site.Options{})
			// c keeps the rollout group available, and is no use to a's routing group.
			s.AddBackend("c", gateway.Backend{Name: "c", RoutingGroup: "etl"})
			s.CreateClusters(2, "a", "b", "c")
			unroute(s)
			turnUpgrade(s, "a")
			s.StartDaemon(s.Config(site.Settings{})).WaitLog("msg=waiting", turnCode(model.CodeLastRouted))
			s.WantStill()
			s.WantSwitches()

			s.Gateway.SetHealthRule(nil)
			s.Gateway.SetActive("b", true)
			s.WaitDone()
			s.WantSwitches(turnSwitches("a")...)
		})
	}
}

func TestTurnGoesStraightBackWhenItsPeerFails(t *testing.T) {
	s := turnSite(t)
	_, endQuery := turnHeldInDrain(s, site.Settings{})
	turnUnhealthy(s, "b")
	s.WaitRouted("a")
	endQuery()
	s.WaitNoTurn()
	s.WantStill()
	s.WantSwitches(turnSwitches("a")...)
}

func TestTurnLeavesOutAClusterThatSomeoneElseTookOut(t *testing.T) {
	s := turnSite(t)
	s.Gateway.SetActive("a", false)
	turnUpgrade(s, "a")
	s.StartDaemon(s.Config(site.Settings{}))
	s.WaitRolledOut()
	s.WaitNoTurn()
	s.WantStill(turnOrder("a")...)
	s.WantSwitches()
}

func TestTurnDeactivatesAReactivatedBackendAndWaitsAfresh(t *testing.T) {
	s := turnSite(t)
	release := s.Inject("a-worker-1", kubelet.StuckTerminating)
	turnUpgrade(s, "a")
	d := s.StartDaemon(s.Config(site.Settings{}))
	s.WaitDeleted("a-worker-1")

	s.Gateway.SetActive("a", true)
	endQuery := s.BeginQuery("a")
	release()
	d.WaitLog("msg=warning", turnCode(model.CodeReactivated))
	s.WaitFor("a to be deactivated again", func() bool { return !s.Gateway.Active("a") })
	s.WaitRestarted("a-worker-1")
	s.WantStill("a-worker-1")

	endQuery()
	s.WaitDone()
	s.WantOrder(turnOrder("a")...)
	s.WantSwitches("deactivate a", "deactivate a", "activate a")
}

func TestTurnWaitsOutABrokenGateway(t *testing.T) {
	s := turnSite(t)
	elsewhere, err := gateway.NewTrinoGateway(gateway.Options{})
	s.Must(err)
	defer elsewhere.Close()
	s.Gateway.SetFault(gateway.Down)
	release := s.Inject("a-worker-1", kubelet.StuckTerminating)
	turnUpgrade(s, "a")
	d := s.StartDaemon(s.Config(site.Settings{}))
	d.WaitLog(turnCode(model.CodeGatewayUnknown), "connection was closed")
	s.Gateway.SetFault(gateway.Redirect(elsewhere.URL()))
	d.WaitLog(turnCode(model.CodeGatewayUnknown), "redirect")
	s.WantStill()
	s.WantSwitches()
	if calls := elsewhere.Calls(); len(calls) > 0 {
		t.Errorf("the redirect was followed: %q", calls)
	}

	// In mid-turn too: nobody can say that the cluster is still out.
	s.Gateway.SetFault(nil)
	s.WaitDeleted("a-worker-1")
	s.Gateway.SetFault(gateway.Nonsense("<html>Sign in</html>"))
	release()
	s.WaitRestarted("a-worker-1")
	d.WaitLog(turnCode(model.CodeGatewayUnknown), "not the JSON expected")
	s.WantStill("a-worker-1")

	s.Gateway.SetFault(gateway.Slow(700 * time.Millisecond))
	s.WaitDone()
	s.WantSwitches(turnSwitches("a")...)
}

func TestTurnSilentGatewayHoldsUpNoOtherGroup(t *testing.T) {
	s := turnSite(t)
	s.Create(fleet.Set("other", fleet.Worker, 12, fleet.Label(fleet.GroupLabel, "other"))) // Twelve timeouts would outlast the test's.
	s.Gateway.SetFault(gateway.Slow(time.Hour))
	turnUpgrade(s, "a")
	d := s.StartDaemon(fmt.Sprintf("settle: 500ms\ngroups: {%s: {trino: %s}}\n", fleet.Group, s.TrinoConfig(site.Settings{})))
	s.WaitFor("a call to the gateway", func() bool { return len(s.Gateway.Calls()) > 0 })
	s.Change("other-worker", fleet.Image(fleet.NewImage))
	s.WaitRolledOut("other-worker")
	d.WaitLog(turnCode(model.CodeGatewayUnknown), "no answer in time")
	s.WantEachRestartedOnce(12)
	s.WantSwitches()
}

func TestTurnBackendNames(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	names := []string{"adhoc #1", "etl 50%"}
	for _, name := range names {
		s.AddBackend("a", gateway.Backend{Name: name})
	}
	s.CreateClusters(2, "a", "b")
	turnUpgrade(s, "a", "b")
	d := s.StartDaemon(s.Config(site.Settings{}))
	d.WaitLog(turnCode(model.CodeBackendUnknown))
	s.WantStill()
	s.WantSwitches()

	s.Change("a-coordinator", fleet.Annotation("trino-rollout/backend", names[0]+","+names[1]))
	s.WaitDone()
	if got, want := slices.Sorted(slices.Values(s.Gateway.Switches())), slices.Sorted(slices.Values(turnSwitches(names[0], names[1], "b"))); !slices.Equal(got, want) {
		t.Errorf("the gateway was told %q, want %q", got, want)
	}
}

func TestTurnRefusedDeactivationIsReported(t *testing.T) {
	s := turnSite(t)
	s.Gateway.SetFault(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		api.ServeHTTP(w, r)
	})
	turnUpgrade(s, "a")
	s.StartDaemon(s.Config(site.Settings{})).WaitLog("msg=warning", "deactivate backend", "HTTP 500")
	s.WantStill()
	s.Gateway.SetFault(nil)
	s.WaitDone()
}

func TestTurnTrinoLBOverwritesADeactivation(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{Kind: config.TrinoLB})
	s.CreateClusters(2, "a", "b")
	s.Gateway.OverwriteNextDeactivation(2)
	turnUpgrade(s, "a", "b")
	d := s.StartDaemon(s.Config(site.Settings{IdleFor: 3 * time.Second}))
	s.WaitDone()
	s.WantOrder(turnOrder("a", "b")...)
	s.WantSwitches(append([]string{"deactivate a"}, turnSwitches("a", "b")...)...)
	if lines := d.Lines(turnCode(model.CodeDuplicateBackend)); len(lines) > 0 {
		t.Errorf("trino-lb shows no addresses, yet: %q", lines)
	}
}

func TestTurnTrinoLBCallsAClusterUnreadyForOneWorker(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{Kind: config.TrinoLB})
	s.CreateClusters(2, "a", "b")
	mend := s.Inject("b-worker-0", kubelet.Unready)
	s.WaitDown("b-worker-0")
	turnUnhealthy(s, "b")
	// The daemon is told to put up with that worker, so only the balancer's word keeps a in place.
	s.Change("b-worker", fleet.Annotation("trino-rollout/tolerate-unavailable", "1"))
	turnUpgrade(s, "a")
	d := s.StartDaemon(s.Config(site.Settings{}))
	waits := func() error {
		if len(d.Lines(turnCode(model.CodeLastRouted)))+len(d.Lines(turnCode(model.CodeMinAvailable))) == 0 {
			return errors.New("the daemon has not said that a is the only cluster left")
		}
		return nil
	}
	s.Eventually(waits)
	s.WantStill()
	s.WantSwitches()

	// Nor are its workers rolled in service, which would make it unready too.
	s.ChangeClusters(fleet.Image(fleet.OldImage), "a")
	s.Change("a-worker", fleet.PodAnnotation("config", "2"))
	s.WaitObserved("a-worker")
	s.WantStillThrough(4 * time.Second)

	mend()
	s.Gateway.SetHealthRule(nil)
	s.WaitDone()
}
