package status

import (
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

func TestAStallIsTheStateUntilItsFixIsOnItsWay(t *testing.T) {
	fix := func(set string) func(*picture.Fleet) { return func(f *picture.Fleet) { f.Retemplate(set, "fixed") } }
	unjudged := func(f *picture.Fleet) {
		f.Set("a-worker").Template.Hash, f.Set("a-worker").StatusCurrent = "fixed", false
	}
	rolledElsewhere := func(f *picture.Fleet) {
		f.Retemplate("a-coordinator", "other")
		f.Put("a-coordinator-0", 'N')
	}
	nothing := func(*picture.Fleet) {}
	for name, tc := range map[string]struct {
		fleet   string
		step    model.Step
		change  func(*picture.Fleet)
		stalled bool
	}{
		"nothing has changed":             {"a:N/X", "", nothing, true},
		"the set that is down has a fix":  {"a:N/X", "", fix("a-worker"), false},
		"only another set has changed":    {"a:N/X", "", rolledElsewhere, true},
		"the check has had no change yet": {"a:N/N", model.StepVerify, nothing, true},
		"any change may mend the check":   {"a:N/N", model.StepVerify, fix("a-coordinator"), false},
		"even one that is not yet judged": {"a:N/N", model.StepVerify, unjudged, false},
	} {
		f := picture.Draw(tc.fleet)
		if tc.step != "" {
			f.Config.Defaults.Trino = config.DefaultTrino()
			f.Store(model.Ledger{Turns: []model.Turn{{Cluster: picture.Key("a"), Cause: model.CauseRollout, Step: tc.step, Since: f.Now, Exposed: true, Restarted: true}}})
		}
		// The stall is the plan's own, so that the two cannot drift apart.
		p := plan.Next(f.Snapshot(), nil)
		f.Now = f.Now.Add(24 * time.Hour)
		if p = plan.Next(f.Snapshot(), p.Seen); len(p.Ledger.Stalls) != 1 || p.Ledger.Stalls[0].Step != tc.step {
			t.Fatalf("%s: the stalls are %+v", name, p.Ledger.Stalls)
		}
		f.Store(p.Ledger)
		tc.change(f)
		p = plan.Next(f.Snapshot(), p.Seen)
		if got := describeCluster(p, p.Clusters[0], Cluster{}); (got.State == Stalled) != tc.stalled {
			t.Errorf("%s: the cluster is %s: %s", name, got.State, got.Reason.Text)
		}
	}
}

func TestAnUndoUnderWayLeadsWithItsBadRelease(t *testing.T) {
	for code, want := range map[model.Code]string{
		model.CodeJudging:    "cluster a is going back to its last good release, since r2 was bad: no catalog (its own reason)",
		model.CodeStalled:    "its own reason",
		model.CodeUndoFailed: "its own reason",
	} {
		c := Cluster{Namespace: "ns", Name: "a", State: Stalled, Reason: Reason{Reason: model.Because(code, "its own reason")}, Verdict: Verdict{Undoing: true, Refused: "r2", Why: "no catalog"}}
		c.Reason.Next = adviser{clusters: map[model.Key]*Cluster{c.Key(): &c}}.next(c.Reason.For(c.Key()))
		if lead := (Group{State: Stalled, Clusters: []Cluster{c}}).Lead(); lead.Sentence() != want || strings.HasPrefix(lead.Next, "Nothing") {
			t.Errorf("%s: it leads with %q, and advises %q", code, lead.Sentence(), lead.Next)
		}
	}
}
