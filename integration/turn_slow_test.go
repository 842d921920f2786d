//go:build slow

package integration

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// slowTurn upgrades a's coordinator and gives its turn ten minutes, in which meanwhile runs every 5 s.
func slowTurn(s *site.Site, meanwhile func(round int)) {
	s.T.Helper()
	s.Change("a-coordinator", fleet.PodAnnotation("config", "2"))
	s.StartDaemon(s.Config(site.Settings{}))
	began := time.Now()
	for round := 0; len(s.Gateway.Switches()) < 2 || len(s.Steps()) > 0; round++ {
		if time.Since(began) > 10*time.Minute {
			s.T.Fatalf("the turn stands at %v", s.Steps())
		}
		meanwhile(round)
		time.Sleep(5 * time.Second)
	}
	s.T.Logf("the turn took %s", time.Since(began).Round(time.Second))
	s.WantOrder("a-coordinator-0")
	s.WantSwitches(turnSwitches("a")...)
}

func TestSlowGateway(t *testing.T) {
	s := turnSite(t)
	s.Gateway.SetFault(gateway.Slow(5 * time.Second))
	slowTurn(s, func(int) {})
}

func TestSlowCoordinators(t *testing.T) {
	s := turnSite(t)
	s.Gateway.SetHealthRule(func(gateway.Backend) bool { return true })
	for _, cluster := range []string{"a", "b"} {
		s.Script(cluster, func(script *coordinator.Script) { script.Delay = 4 * time.Second })
	}
	slowTurn(s, func(int) {})
}

func TestSlowProbeBesideAnAutoscaler(t *testing.T) {
	s := turnSite(t)
	s.Script("a", func(script *coordinator.Script) { script.QueryTime = 7 * time.Second })
	slowTurn(s, func(round int) { s.Change("a-worker", fleet.Replicas(2+round%2)) })
}

func TestSlowLoopOfTrinoLBThatWritesReadyBack(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{Kind: config.TrinoLB})
	s.CreateClusters(1, "a", "b")
	turnUpgrade(s, "a")
	d := s.StartDaemon(s.Config(site.Settings{}))
	for round := 0; len(d.Lines("keeps writing Ready")) == 0; round++ {
		if round == 20 {
			t.Fatalf("the turn goes round and round: %q", s.Gateway.Switches())
		}
		time.Sleep(5 * time.Second)
		s.Gateway.SetActive("a", true)
	}
	s.WaitNoTurn()
	s.WaitRouted("a")
	d.WaitLog("msg=waiting", turnCode(model.CodeReactivated))
	s.WantStill()
}

func TestSlowHugeAnswersStayWithinTheMemoryLimit(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(1, "a", "b", "c")
	row := strings.Repeat("x", 15<<20)
	for _, cluster := range []string{"a", "b", "c"} {
		s.Script(cluster, func(script *coordinator.Script) { script.ProbeRow = row })
	}
	old := s.Coordinator("a")
	old.End(old.Begin(coordinator.Query{User: "analyst", Text: strings.Repeat(row, 10)}))
	turnUpgrade(s, "a")
	d := s.StartDaemon(s.Config(site.Settings{}))
	s.WaitDone()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.PID()))
	s.Must(err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	s.Must(err)
	if t.Logf("the peak was %d MiB", kib>>10); kib > 256<<10 {
		t.Error("that is above the shipped limit")
	}
}
