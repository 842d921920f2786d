// Package marks tells GitOps tools how each set stands, in its annotations. Nothing is decided from them.
package marks

import (
	"slices"
	"strconv"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
	"github.com/trino-rollout/trino-rollout/pkg/plan/promotion"
)

// Mark is how a cluster stands. Its reason seldom changes, and has nothing that Trino has said.
type Mark struct {
	Health model.Health
	Reason string
}

// Of returns the marks of a plan's clusters.
func Of(p *plan.Plan) map[model.Key]Mark {
	marks, gated := make(map[model.Key]Mark, len(p.Clusters)), len(p.Snapshot.Rules.Stages)
	for _, c := range p.Clusters {
		if marks[c.Key] = of(&p.Ledger, c); marks[c.Key].Health == model.HealthSuspended {
			gated = min(gated, p.Snapshot.Rules.StageOf(c.Namespace, c.Name))
		}
	}
	for _, c := range p.Clusters {
		if c.Reason.Code == model.CodeStage && p.Snapshot.Rules.StageOf(c.Namespace, c.Name) > gated {
			marks[c.Key] = Mark{model.HealthSuspended, "an earlier stage waits for a person or a window"}
		}
	}
	return marks
}

func of(ledger *model.Ledger, c *plan.Cluster) Mark {
	state, code := ledger.Cluster(c.Key), c.Reason.Code
	if state == nil || c.Changing() {
		return Mark{model.HealthProgressing, "a change is settling"}
	}
	a, refusal := &state.Attempt, ledger.Refusal(c.Key)
	refused := refusal != nil && refusal.Release.ID == a.Wanted.ID
	switch {
	case refused && a.State == model.StateUndone:
		return Mark{model.HealthDegraded, "release " + a.Wanted.ID + " " + failed(refusal.Check) + ", and is undone"}
	case refused && !refusal.Doubted:
		return Mark{model.HealthDegraded, "release " + a.Wanted.ID + " " + failed(refusal.Check)}
	case a.State == model.StateRefused:
		return Mark{model.HealthDegraded, "its last good release " + failed(a.Failed)}
	case c.Stalled:
		return Mark{model.HealthDegraded, "cluster " + c.Name + " has stalled"}
	case !c.HeldForGood.None():
		return Mark{model.HealthDegraded, c.HeldForGood.Text}
	case reasons.Is(code, reasons.NeedsFix):
		return Mark{model.HealthDegraded, c.Reason.Text}
	case a.State == model.StateUnchecked:
		return Mark{model.HealthDone, "up to date, and unchecked until it has pods"}
	case a.State == model.StateGood && promotion.Unproven(ledger, c.Cluster) == "":
		return Mark{model.HealthDone, "up to date"}
	case reasons.Is(code, reasons.Gated):
		return Mark{model.HealthSuspended, c.Reason.Text}
	case a.State == model.StateWaiting:
		return Mark{model.HealthProgressing, "release " + a.Wanted.ID + " waits for its turn"}
	}
	return Mark{model.HealthProgressing, "release " + state.Latest().ID + " is being rolled out and checked"}
}

func failed(check model.Check) string {
	if check == model.CheckAbort {
		return "was aborted"
	}
	return "failed the check " + strconv.Quote(string(check))
}

// edit returns the annotations that give a set a mark, or nil if it has that.
func (m Mark) edit(set *model.SetObject) map[string]*string {
	// Such a state would fail the very sync that brings the fix, so it says which generation it is about.
	dated := slices.Contains([]model.Health{model.HealthSuspended, model.HealthDegraded}, m.Health)
	has, generation := set.Annotations, set.Generation
	current := !dated || has[model.AnnotationGeneration] == strconv.FormatInt(generation, 10)
	if current && has[model.AnnotationState] == string(m.Health) && has[model.AnnotationReason] == m.Reason {
		return nil
	}
	edit := map[string]*string{model.AnnotationState: new(string(m.Health)), model.AnnotationReason: &m.Reason, model.AnnotationGeneration: nil}
	// A Deployment counts a change of its annotations as a generation.
	if set.Kind() == model.KindDeployment {
		generation++
	}
	if dated {
		edit[model.AnnotationGeneration] = new(strconv.FormatInt(generation, 10))
	}
	return edit
}
