package turn_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
)

// bench is clusters a and b behind a gateway, with no plan around the turn of a: each test says what work is left.
type bench struct {
	*picture.Fleet
	t        *testing.T
	backends []model.Backend
	// report changes what the coordinator of a says, which is otherwise healthy and idle.
	report func(*model.Report)
	// lag is how long ago the answers were asked for.
	lag  time.Duration
	seen model.Seen
	turn model.Turn
}

func newBench(t *testing.T) *bench {
	b := &bench{Fleet: picture.Draw("a:o/N b:N/N"), t: t, report: func(*model.Report) {}}
	b.Config.Defaults.Trino = config.DefaultTrino()
	b.Config.Defaults.Trino.Gateway = &config.Gateway{Kind: config.TrinoGateway}
	for _, name := range []string{"a", "b"} {
		b.backends = append(b.backends, model.Backend{Name: name, RoutingGroup: "adhoc", Active: true, Routed: true})
	}
	return b
}

func (b *bench) planner() (*turn.Planner, *model.Snapshot) {
	snap, at := b.Snapshot(), b.Now.Add(-b.lag)
	snap.Readings = model.Readings{Gateway: model.Reading[[]model.Backend]{At: at, Value: slices.Clone(b.backends)}, Coordinators: map[string]model.Report{}}
	for _, name := range []string{"a", "b"} {
		report := model.Report{
			Started: model.Reading[bool]{At: at, Value: true}, Queries: model.Reading[model.Queries]{At: at}, Probe: model.Reading[struct{}]{At: at},
			Workers: model.Reading[[]model.Node]{At: at, Value: []model.Node{{Host: b.Pod(name + "-worker-0").IP, Active: true}}},
		}
		if name == "a" {
			b.report(&report)
		}
		snap.Readings.Coordinators[b.Pod(name+"-coordinator-0").UID] = report
	}
	timers := model.NewTimers(b.Now, b.seen)
	b.seen = timers.Seen
	return turn.New(snap, timers), snap
}

func (b *bench) start() (no model.Reason) {
	p, snap := b.planner()
	request := safety.Request{Set: snap.Set(picture.Key("a-coordinator"))}
	b.turn, no = p.Start(safety.Assess(snap, &model.Ledger{}), request.Set.Cluster, model.CauseRollout, []safety.Request{request})
	return no
}

// advances moves the turn on once, makes its switches, and compares "STEP CODE SWITCHES".
func (b *bench) advances(work turn.Work, want string) {
	b.t.Helper()
	p, snap := b.planner()
	outcome := p.Advance(safety.Assess(snap, &model.Ledger{Turns: []model.Turn{b.turn}}), &b.turn, work)
	got := fmt.Sprint(b.turn.Step, " ", outcome.Reason.Code)
	if outcome.Done {
		got = "done"
	}
	for _, change := range p.Switches {
		got += fmt.Sprint(" ", change.Backend, "=", change.Active)
		b.backends[0].Active, b.backends[0].Routed = change.Active, false
	}
	if got != want {
		b.t.Fatalf("got %q, want %q: %s", got, want, outcome.Reason)
	}
}

var pending, finished = turn.Work{Pending: true}, turn.Work{}

// drained is a bench whose turn may restart its pods.
func drained(t *testing.T) *bench {
	b := newBench(t)
	if no := b.start(); !no.None() {
		t.Fatal(no)
	}
	b.advances(pending, "leave leaving a=false")
	b.advances(pending, "drain busy")
	b.Now = b.Now.Add(b.Config.Defaults.Trino.IdleFor)
	b.advances(pending, "restart ")
	return b
}

func (b *bench) restart() {
	b.Put("a-coordinator-0", 'N')
	b.turn.Restarted = true
}

func TestEachStepNeedsItsProof(t *testing.T) {
	b := drained(t)
	b.restart()
	b.report = func(r *model.Report) { r.Started.Value = false }
	b.advances(finished, "verify verifying")
	b.report = func(r *model.Report) { r.Workers.Value = nil }
	b.advances(finished, "verify not-counted")
	b.report = func(r *model.Report) { r.Probe.Err = "no catalog" }
	b.advances(finished, "verify probe-failed")
	b.report = func(*model.Report) {}
	b.advances(finished, "rejoin rejoining a=true")
	b.advances(finished, "routed not-routed")
	b.backends[0].Routed = true
	b.advances(finished, "done")
}

func TestATurnGoesBackWhenAProofStopsHolding(t *testing.T) {
	for want, change := range map[string]func(*bench){
		"drain busy":            func(b *bench) { b.report = func(r *model.Report) { r.Queries.Value.Unfinished = 1 } },
		"drain trino-unknown":   func(b *bench) { b.report = func(r *model.Report) { r.Queries.Err = "refused" } },
		"leave leaving a=false": func(b *bench) { b.backends[0].Active = true },
		// Nothing has restarted yet, and its peer has failed.
		"rejoin rejoining a=true": func(b *bench) { b.backends[1].Routed = false },
	} {
		t.Run(want, func(t *testing.T) {
			b := drained(t)
			change(b)
			b.advances(pending, want)
		})
	}
}

func TestAnAnswerFromBeforeTheRestartProvesNothing(t *testing.T) {
	b := drained(t)
	b.restart()
	b.lag = time.Second
	b.advances(finished, "verify verifying")
}

func TestABackendThatSomebodyElseTookOutStaysOut(t *testing.T) {
	b := newBench(t)
	b.backends[0].Active, b.backends[0].Routed = false, false
	if no := b.start(); !no.None() {
		t.Fatal(no)
	}
	b.advances(pending, "drain busy")
	b.restart()
	b.advances(finished, "done")
}

func TestATurnDoesNotStartWhereItCouldNotEnd(t *testing.T) {
	for want, change := range map[model.Code]func(*bench){
		model.CodeLastRouted:     func(b *bench) { b.backends[1].Routed = false },
		model.CodeBackendUnknown: func(b *bench) { b.backends = b.backends[1:] },
		model.CodeTrinoUnknown:   func(b *bench) { b.report = func(r *model.Report) { r.Queries.Err = "refused" } },
		model.CodeBudget:         func(b *bench) { b.Budget("pdb", model.LabelInstance+"=a", "max=0") },
	} {
		b := newBench(t)
		change(b)
		if no := b.start(); no.Code != want {
			t.Errorf("got %q: %s, want %q", no.Code, no, want)
		}
	}
}

func TestATurnWhoseGatewayIsNoLongerConfiguredKeepsItsBackends(t *testing.T) {
	b := drained(t)
	b.Config.Defaults.Trino.Gateway = nil
	b.advances(pending, "restart left-out")
	if !b.turn.Parked || !slices.Equal(b.turn.Ours, []string{"a"}) {
		t.Errorf("the turn is %+v", b.turn)
	}
}
