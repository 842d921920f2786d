package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// deaths are the ways in which a cluster stops running queries. Each returns its cure.
var deaths = map[string]func(s *site, name string) func(){
	"the gateway drops it": func(s *site, name string) func() {
		s.backend(name).Routed = false
		return func() { s.backend(name).Routed = true }
	},
	"its coordinator crashes": func(s *site, name string) func() {
		pod, set := s.Pod(name+"-coordinator-0"), s.Set(name+"-coordinator")
		pod.Ready, set.ReadyReplicas, s.faults[name+" workers"] = false, 0, "connection refused"
		return func() { pod.Ready, set.ReadyReplicas, s.faults[name+" workers"] = true, 1, "" }
	},
	"no worker is active": func(s *site, name string) func() {
		s.uncounted[name+"-worker-0"] = true
		return func() { s.uncounted[name+"-worker-0"] = false }
	},
}

// idles lets time pass, in which nothing may restart.
func (s *site) idles(d time.Duration) {
	s.t.Helper()
	for ; d > 0; d -= 5 * time.Second {
		s.restarts("")
		s.pass(5 * time.Second)
	}
	s.restarts("")
}

// shortOfAWorker restarts cluster a, whose turn then waits for a worker that is never counted.
func shortOfAWorker(t *testing.T, peers string) *site {
	s := drawSite(t, "a:L/NN "+peers)
	s.keepSwitchedOff()
	s.restarts("")
	s.quiet()
	s.restarts("a-coordinator-0")
	s.Put("a-coordinator-0", 'N')
	s.uncounted["a-worker-1"] = true
	s.waits(model.CodeNotCounted, "it counts 1")
	return s
}

func TestAClusterShortOfAWorkerGoesBackWhenItsPeerDies(t *testing.T) {
	for name, die := range deaths {
		t.Run(name, func(t *testing.T) {
			s := shortOfAWorker(t, "b:N/N")
			cure := die(s, "b")
			s.restarts("")
			s.told("a false, a true")
			s.backend("a").Routed = true
			s.idles(time.Minute)
			cure()
			s.idles(time.Minute)
			s.told("a false, a true")
		})
	}
}

func TestAPeerCountsAsDeadOnceItHasFailedTheProbeTwice(t *testing.T) {
	s := shortOfAWorker(t, "b:N/N")
	s.faults["b probe"] = "no catalog"
	s.idles(5 * time.Second)
	s.told("a false")
	s.idles(5 * time.Second)
	s.told("a false, a true")
}

func TestAPeerThatOnlyFailsToAnswerUsSendsNobodyBack(t *testing.T) {
	s := shortOfAWorker(t, "b:N/N")
	s.faults["b workers"], s.faults["b probe"] = "timeout", "timeout"
	s.idles(time.Minute)
	s.told("a false")
}

func TestAClusterInMidRestartGoesBackOnlyOnceItPassesTheProbe(t *testing.T) {
	s := shortOfAWorker(t, "b:N/N")
	s.faults["a probe"], s.backend("b").Routed = "no catalog", false
	s.idles(time.Minute)
	s.told("a false")
	clear(s.faults)
	s.restarts("")
	s.told("a false, a true")
}

func TestAClusterWhoseCoordinatorIsHeldStaysOut(t *testing.T) {
	s := drawSite(t, "a:L/N b:N/N")
	s.losesDelete("a-coordinator-0")
	s.backend("b").Routed = false
	s.restarts("")
	s.told("a false")
}

func TestNoWaveStartsWhileAClusterIsAskedWhetherItCouldEndAnOutage(t *testing.T) {
	s := betweenWaves(t)
	s.backend("b").Routed = false
	probed := s.Now
	s.pass(time.Second)
	s.slowProbe("a", &probed)
	s.waits(model.CodeTurn, "whether it could serve")
	probed = s.Now
	s.restarts("")
	s.told("a false, a true")
}

// betweenWaves has restarted the first pod of the turn of cluster a.
func betweenWaves(t *testing.T) *site {
	s := drawSite(t, "a:o/oo b:N/N")
	s.restarts("")
	s.quiet()
	s.restarts("a-worker-1")
	s.Put("a-worker-1", 'N')
	return s
}

// losesDelete lets a turn hold its first pod, whose delete does not arrive.
func (s *site) losesDelete(name string) {
	s.restarts("")
	s.quiet()
	pod := *s.Pod(name)
	s.restarts(name)
	*s.Pod(name) = pod
}

// slowProbe has a cluster's last probe date from the given time.
func (s *site) slowProbe(cluster string, at *time.Time) {
	read := s.readings
	s.readings = func() model.Readings {
		readings, uid := read(), s.Pod(cluster+"-coordinator-0").UID
		report := readings.Coordinators[uid]
		report.Probe.At = *at
		readings.Coordinators[uid] = report
		return readings
	}
}

// forgetsOnASwitch has the gateway unknown for one plan after each switch, and the coordinators' answers take a plan to come.
func (s *site) forgetsOnASwitch() {
	read, switched, unknown := s.readings, s.switched, false
	s.switched = func(change model.Switch) { unknown = true; switched(change) }
	s.readings = func() model.Readings {
		s.lag = time.Millisecond
		readings := read()
		if unknown {
			readings.Gateway, unknown = model.Reading[[]model.Backend]{}, false
		}
		return readings
	}
}

func TestAClusterThatHasLeftStaysOutWhileNothingChanges(t *testing.T) {
	for name, tc := range map[string]struct {
		fleet  string
		change func(*site)
	}{
		"its peer is parked at zero workers": {"a:L/N b:N/N", func(s *site) { s.Set("b-worker").Replicas = 0; s.Put("b-worker-0", '_') }},
		"neither has an active worker":       {"a:L/N b:N/N", func(s *site) { s.uncounted["a-worker-0"], s.uncounted["b-worker-0"] = true, true }},
		"both fail the probe":                {"a:L/N b:N/N", func(s *site) { s.faults["a probe"], s.faults["b probe"] = "no", "no" }},
		"it alone fails the probe": {"a:L/N b:N/N c:N/N", func(s *site) {
			s.Config.Defaults.MinAvailableClusters, s.faults["a probe"], s.uncounted["c-worker-0"] = 2, "no", true
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := drawSite(t, tc.fleet)
			s.queries["a"] = model.Queries{Unfinished: 1}
			tc.change(s)
			s.forgetsOnASwitch()
			for i := range 200 {
				if s.restarts(""); i == 150 {
					s.seen = nil // Another replica leads.
				}
				s.pass(time.Second)
			}
			s.told("a false")
		})
	}
}

// damage makes the ledger unreadable, and returns what mends it.
func (s *site) damage() (mend func()) {
	whole, switched := s.Record, s.switched
	damaged := whole
	damaged.Data = "{"
	// The daemon stores nothing then, as the drawn fleet does before each switch.
	s.Record, s.switched = damaged, func(change model.Switch) { s.Record = damaged; switched(change) }
	return func() { s.Record, s.switched = whole, switched }
}

// refusedAndOut gives cluster a a release that fails the probe, and holds it out of the gateway.
func refusedAndOut(t *testing.T, peers string) *site {
	s := drawSite(t, "a:N/N "+peers)
	s.Config.Defaults.OnBadRelease = config.HoldBadRelease
	s.keepSwitchedOff()
	s.restarts("")
	s.Retemplate("a-coordinator", "bad")
	s.restarts("")
	s.quiet()
	s.restarts("a-coordinator-0")
	s.Put("a-coordinator-0", 'N')
	s.faults["a probe"] = "no catalog"
	s.idles(2 * time.Minute)
	s.waits(model.CodeBadRelease, "no catalog")
	s.told("a false")
	return s
}

// withAndWithoutALedger runs a test twice.
func withAndWithoutALedger(t *testing.T, name string, set func(*testing.T) *site, test func(*site)) {
	t.Run(name, func(t *testing.T) { test(set(t)) })
	t.Run(name+", and the ledger is damaged", func(t *testing.T) {
		s := set(t)
		s.damage()
		s.waits(model.CodeLedgerUnreadable, "")
		test(s)
	})
}

func TestARefusedClusterServesOnlyWhileNoPeerWorks(t *testing.T) {
	for name, die := range deaths {
		withAndWithoutALedger(t, name, func(t *testing.T) *site { return refusedAndOut(t, "b:N/N") }, func(s *site) {
			cure := die(s, "b")
			s.idles(5 * time.Second)
			s.told("a false, a true")
			s.backend("a").Routed = true
			s.idles(time.Minute)
			s.told("a false, a true")
			cure()
			s.idles(time.Minute)
			s.told("a false, a true, a false")
			die(s, "b")
			s.idles(5 * time.Second)
			s.told("a false, a true, a false, a true")
		})
	}
}

func TestAMomentWithoutWorkersBringsNoRefusedClusterBack(t *testing.T) {
	s := refusedAndOut(t, "b:N/N")
	cure := deaths["no worker is active"](s, "b")
	s.restarts("")
	s.pass(4 * time.Second)
	s.restarts("")
	cure()
	s.idles(time.Minute)
	s.told("a false")
}

func TestARefusedClusterThatAnswersNothingStaysOut(t *testing.T) {
	withAndWithoutALedger(t, "no worker is active", func(t *testing.T) *site { return refusedAndOut(t, "b:N/N") }, func(s *site) {
		s.uncounted["a-worker-0"], s.backend("b").Routed = true, false
		s.idles(time.Minute)
		s.told("a false")
	})
}

func TestAProbeThatFailsEverywhereMovesNoRefusedCluster(t *testing.T) {
	s := refusedAndOut(t, "b:N/N")
	s.faults["b probe"] = "no metastore"
	s.idles(time.Minute)
	s.told("a false")
	s.backend("b").Routed = false
	s.restarts("")
	s.backend("a").Routed, s.backend("b").Routed = true, true
	s.idles(time.Minute)
	s.told("a false, a true")
}

func TestARefusedClusterLeavesAgainWhateverElseIsUnknown(t *testing.T) {
	for name, meanwhile := range map[string]func(*site){
		"the ledger is damaged": func(s *site) { s.damage() },
		"a site is lost": func(s *site) {
			read := s.readings
			s.readings = func() model.Readings {
				readings := read()
				readings.Sites = []model.Site{{Name: "west", Unknown: model.Because(model.CodeSiteUnknown, "site west is lost")}}
				return readings
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := refusedAndOut(t, "b:N/N")
			s.backend("b").Routed = false
			s.restarts("")
			s.backend("a").Routed = true
			s.restarts("")
			meanwhile(s)
			s.backend("b").Routed = true
			s.idles(2 * time.Second)
			s.told("a false, a true, a false")
		})
	}
}

func TestARefusedClusterLeavesOnlyUnderTheLock(t *testing.T) {
	withAndWithoutALedger(t, "it is queued", func(t *testing.T) *site { return refusedAndOut(t, "b:N/N") }, func(s *site) {
		read, lock := s.readings, model.Lock{Used: true, Ahead: "another group"}
		s.readings = func() model.Readings { readings := read(); readings.Lock = lock; return readings }
		s.backend("b").Routed = false
		s.restarts("")
		s.backend("a").Routed, s.backend("b").Routed = true, true
		s.restarts("")
		s.told("a false, a true")
		lock.Since, lock.Until = s.Now, s.Now.Add(time.Minute)
		s.idles(2 * time.Second)
		s.told("a false, a true, a false")
	})
}

func TestOnlyTheBestClusterEndsAnOutage(t *testing.T) {
	set := func(t *testing.T) *site {
		s := refusedAndOut(t, "b:N/NN c:N/N")
		s.Put("b-coordinator-0", 'L')
		s.restarts("")
		s.quiet()
		s.restarts("b-coordinator-0")
		s.Put("b-coordinator-0", 'N')
		s.uncounted["b-worker-1"] = true
		s.restarts("")
		s.told("a false, b false")
		return s
	}
	withAndWithoutALedger(t, "the one in mid-restart works", set, func(s *site) {
		s.backend("c").Routed = false
		s.idles(time.Minute)
		s.backend("b").Routed = true
		s.idles(2 * time.Minute)
		s.told("a false, b false, b true")
	})
	withAndWithoutALedger(t, "it fails its probe", set, func(s *site) {
		s.backend("c").Routed, s.faults["b probe"] = false, "no"
		s.restarts("")
		s.told("a false, b false, a true")
	})
	withAndWithoutALedger(t, "the gateway never routes to it", set, func(s *site) {
		s.backend("c").Routed = false
		s.idles(2 * time.Minute)
		s.told("a false, b false, b true, a true")
	})
}

func TestAnUntouchedClusterGoesBackWithoutALedgerAndStays(t *testing.T) {
	s := drawSite(t, "a:L/N b:N/N")
	s.keepSwitchedOff()
	s.queries["a"] = model.Queries{Unfinished: 1}
	s.restarts("")
	mend := s.damage()
	s.idles(time.Minute)
	s.told("a false")
	s.backend("b").Routed = false
	s.restarts("")
	s.backend("a").Routed, s.backend("b").Routed = true, true
	s.idles(time.Minute)
	s.told("a false, a true")
	mend()
	s.waits(model.CodeBusy, "")
	s.told("a false, a true, a false")
}

func TestABackendOfAnEarlierReleaseIsTakenForARefusedOne(t *testing.T) {
	s := refusedAndOut(t, "b:N/N")
	s.damage()
	s.plan.OffBackends[0].Rank, s.backend("b").Routed = "", false
	s.restarts("")
	s.backend("a").Routed = true
	s.restarts("")
	s.backend("b").Routed = true
	s.restarts("")
	s.told("a false, a true, a false")
}

func TestTheLastActiveWorkerTakesATurn(t *testing.T) {
	for _, fleet := range []string{"a:N/No b:N/N", "a:N/NL b:N/N", "a:N/NoN b:N/N"} {
		s := drawSite(t, fleet)
		s.uncounted["a-worker-0"], s.uncounted["a-worker-2"] = true, true
		s.waits(model.CodeBusy, "cluster a")
		s.quiet()
		s.finish("a1")
		s.idles(time.Minute)
		s.told("a false, a true")
	}
}

func TestTheEvictionOfTheLastActiveWorkerTakesATurn(t *testing.T) {
	s := drawSite(t, "a:N/NN b:N/N")
	s.uncounted["a-worker-0"] = true
	s.evicts("a-worker-1", model.CodeTurn)
	s.waits(model.CodeBusy, "cluster a")
	s.faults["a workers"] = "timeout"
	s.restarts("")
	clear(s.faults)
	s.quiet()
	s.waits(model.CodeTurn, "to be retried")
	s.evicts("a-worker-1", "")
	s.Put("a-worker-1", 'N')
	s.idles(time.Minute)
	s.told("a false, a true")
}

func TestANewLeaderTakesATurnBackAStepOnlyForAQuery(t *testing.T) {
	s := betweenWaves(t)
	s.leaderChanges()
	for _, want := range []model.Step{model.StepRestart, model.StepDrain} {
		if s.waits(model.CodeBusy, "to be idle"); s.plan.Ledger.Turns[0].Step != want {
			t.Errorf("the turn is at %s, want %s", s.plan.Ledger.Turns[0].Step, want)
		}
		s.queries["a"] = model.Queries{Unfinished: 1}
	}
}

func TestALostDeleteKeepsNoUselessClusterFromItsRestart(t *testing.T) {
	s := drawSite(t, "a:L/N b:N/N")
	s.Budget("coordinators", model.LabelComponent+"=coordinator", "max=1")
	s.losesDelete("a-coordinator-0")

	// Somebody puts a back, since b runs no query. It cannot leave again, and its hold uses up the budget.
	s.backend("a").Active, s.backend("a").Routed, s.uncounted["b-worker-0"] = true, true, true
	s.Put("b-coordinator-0", 'L')
	for end := s.Now.Add(time.Hour); s.next() == "" && s.Now.Before(end); {
		s.pass(10 * time.Second)
	}
	s.told("a false, b false")
	s.Put("b-coordinator-0", 'N')
	clear(s.uncounted)
	s.restarts("")
	s.backend("b").Routed = true
	s.restarts("")
	s.quiet()
	s.restarts("a-coordinator-0")
	s.told("a false, b false, b true, a false")
}

func TestAnOutageEndsWhileAWatchCannotBeRead(t *testing.T) {
	s := drawSite(t, "a:N/N b:N/N")
	s.keepSwitchedOff()
	s.evicts("a-coordinator-0", model.CodeTurn)
	s.restarts("")
	s.quiet()
	s.waits(model.CodeTurn, "to be retried")
	s.backend("b").Routed = false
	// At first another replica may still let the coordinator be evicted.
	for _, want := range []int{0, 1} {
		snap := s.Snapshot()
		snap.Unknown, snap.Readings = model.Because(model.CodeUnreadable, "may not watch budgets"), s.readings()
		if got := plan.Next(snap, s.seen).Switches; len(got) != want {
			t.Errorf("switches %v, want %d", got, want)
		}
		s.pass(time.Minute)
	}
}

func TestARefusedClusterLeavesOnceForItsFixBesideAPeerThatRunsNoQuery(t *testing.T) {
	s := refusedAndOut(t, "b:N/N")
	s.uncounted["b-worker-0"] = true
	s.idles(5 * time.Second)
	s.backend("a").Routed, s.uncounted["a-worker-0"] = true, true
	s.Retemplate("a-coordinator", "fixed")
	for end := s.Now.Add(5 * time.Minute); s.next() == "" && s.Now.Before(end); {
		s.pass(5 * time.Second)
	}
	if s.told("a false, a true, a false"); len(s.Deleted) == 0 {
		t.Errorf("the fix waits: %s", s.plan.Reason)
	}
}
