package plan_test

import (
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

func TestWorkersWaitWhileTheirCoordinatorCouldNotFollow(t *testing.T) {
	for name, tc := range map[string]struct {
		fleet  string
		change func(*run)
		code   model.Code
	}{
		"a budget on each lone coordinator": {"a:o/oo b:o/oo", func(r *run) {
			for _, cluster := range []string{"a", "b"} {
				r.Budget(cluster, model.LabelInstance+"="+cluster+","+model.LabelComponent+"=coordinator", "min=1")
			}
		}, model.CodeBudget},
		"a budget on one worker":        {"a:o/oo b:N/NN", func(r *run) { r.Budget("one", model.LabelPodName+"=a-worker-0", "min=1") }, model.CodeBudget},
		"an unknown name in after":      {"a:o/oo b:N/NN", func(r *run) { r.annotate("a-coordinator", model.AnnotationAfter, "typo") }, model.CodeAfterUnknown},
		"no other cluster is available": {"a:o/oo b:X/NN", func(r *run) { r.annotate("b-coordinator", model.AnnotationTolerate, "1") }, model.CodeMinAvailable},
	} {
		t.Run(name, func(t *testing.T) {
			r := draw(t, tc.fleet)
			tc.change(r)
			r.waits(tc.code, "")
		})
	}
}

func TestAClusterThatCouldNotFinishGivesWay(t *testing.T) {
	r := draw(t, "a:o/oo b:o/oo")
	r.Budget("a", model.LabelInstance+"=a,"+model.LabelComponent+"=coordinator", "min=1")
	r.finish("b1, b0, bC")
}

func TestATurnLooksAtEveryWorkersBudget(t *testing.T) {
	s := drawSite(t, "a:o/oo b:N/N")
	s.Budget("one", model.LabelPodName+"=a-worker-0", "min=1")
	s.waits(model.CodeBudget, "a-worker-0")
	s.told("")
}

// admit has the API server answer dry runs: yes, but for the pods in denied.
func (s *site) admit(denied map[string]model.DryRun) {
	s.readings = func() model.Readings {
		readings := s.read()
		readings.DryRuns = map[string]model.DryRun{}
		if s.plan != nil {
			for _, tried := range s.plan.DryRuns {
				readings.DryRuns[tried.Pod.UID] = model.DryRun{}
			}
		}
		for name, dryRun := range denied {
			readings.DryRuns[s.Pod(name).UID] = dryRun
		}
		return readings
	}
}

func TestATurnTriesItsDeletesFirst(t *testing.T) {
	s := drawSite(t, "a:o/oo b:N/N")
	s.readings = func() model.Readings {
		unanswered := s.read()
		unanswered.DryRuns = map[string]model.DryRun{}
		return unanswered
	}
	s.waits(model.CodeTurn, "may be deleted")
	denied := map[string]model.DryRun{}
	s.admit(denied)
	denied["a-worker-0"] = model.DryRun{Err: "denied by policy"}
	s.waits(model.CodeDeleteRefused, "a-worker-0 cannot be deleted: denied by policy")
	s.told("")
	clear(denied)
	s.restarts("")
	s.waits(model.CodeBusy, "cluster a")
}

func TestAClusterGoesBackWhenItsDeleteIsRefused(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	denied := map[string]model.DryRun{}
	s.admit(denied)
	s.restarts("")
	s.restarts("")
	s.quiet()
	snap := s.Snapshot()
	snap.Readings = s.readings()
	p := plan.Next(snap, s.seen)
	if len(p.Restarts) != 1 || !ledger.Pending(snap, p.Change) {
		t.Fatalf("restarts %v, want the coordinator", p.Restarts)
	}
	s.Store(p.Ledger)
	denied["a-coordinator-0"] = model.DryRun{Err: "denied by policy", Refused: s.Now}
	s.waits(model.CodeNotRouted, "")
	s.backend("a").Routed = true
	s.waits(model.CodeDeleteRefused, "denied by policy")
	s.told("a false, a true")
}

func TestAnotherBackendsTroubleStopsNoTurnButOurOwnDoes(t *testing.T) {
	s := drawSite(t, "a:o/N b:N/N")
	s.backend("a").Routed, s.backend("a").Problem = false, "HTTP 500"
	s.waits(model.CodeGatewayUnknown, "HTTP 500")
	s.backend("a").Routed, s.backend("a").Problem = true, ""
	s.backends = append(s.backends, model.Backend{Name: "stranger", RoutingGroup: "adhoc", Active: true, Problem: "HTTP 500"})
	s.restarts("")
	s.quiet()
	s.finish("aC")
	s.told("a false, a true")
}

func TestAStallAloneOpensNoWindow(t *testing.T) {
	r := draw(t, "a:N/NN b:N/NN")
	closed, err := config.Parse([]byte("defaults: {windows: [{days: [Sun], start: '02:00', end: '03:00'}]}"))
	if err != nil {
		t.Fatal(err)
	}
	r.Config.Defaults.Windows = closed.Defaults.Windows
	r.annotate("a-worker", model.AnnotationMaxUnavailable, "2")
	r.stall("a-worker-0")
	r.waits(model.CodeStalled, "a-worker-0")

	// Its repair would begin the release.
	r.Retemplate("a-worker", "newer")
	r.restarts("")
	r.pass(time.Minute)
	r.restarts("")
	if got := r.plan.Clusters[0].Sets[0].Reason; got.Code != model.CodeWindow {
		t.Errorf("the workers wait for %q, want the window", got)
	}

	// A cluster that can run no query does not wait for one.
	r.Put("a-worker-1", 'x')
	r.restarts("a-worker-1 a-worker-0")
}
