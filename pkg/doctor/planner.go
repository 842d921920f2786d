package doctor

import (
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
	"github.com/trino-rollout/trino-rollout/pkg/plan/safety"
)

// fatal lists the planner's codes that fail a query or block a rollout. Any other is a warning.
var fatal = []model.Code{
	model.CodeBudget, model.CodeMinAvailable, model.CodeAfterCycle, model.CodeAfterUnknown, model.CodeStalled, model.CodeStalledImage, model.CodeHalted,
	model.CodeNotOnDelete, model.CodeBadAnnotation, model.CodeSeveralBudgets, model.CodeDeleteRefused, model.CodeConfigRejected,
	model.CodeGatewayUnknown, model.CodeBackendUnknown, model.CodeDuplicateBackend, model.CodeWrongBackend, model.CodeLastRouted, model.CodeLeftOut,
	model.CodeTrinoUnknown, model.CodeProbeFailed, model.CodeLabelsDisagree, model.CodeVersionMismatch, model.CodeSiteUnknown, model.CodeLockUnknown,
	model.CodeAdoptionFailed, model.CodeAfterInvalid, model.CodeConfigMapsUnknown, model.CodeConfigMapMissing,
	model.CodeBadRelease, model.CodeHeld, model.CodeStalledChange, model.CodeUndoFailed, model.CodeCanaryUnknown,
	model.CodeCheckUnable, model.CodeCatalogLost, model.CodeHookFailed,
}

// reason makes a finding of one of the planner's, with the advice that status gives.
func (e *exam) reason(r model.Reason) {
	// checkShutdown has the fix that suits the set's owner.
	if r.None() || r.Code == model.CodeNoPreStop || r.Code == model.CodePreStopFailed {
		return
	}
	if r.Code == model.CodeExposed {
		e.exposed(r)
		return
	}
	level := Warn
	if slices.Contains(fatal, r.Code) || reasons.StateOf(r.Code) == reasons.Unknown {
		level = Fail
	}
	e.add(level, string(r.Code), e.advice(r), "%s", r)
}

func (e *exam) advice(r model.Reason) string {
	return reasons.AdviceFor(r, reasons.Daemon{Namespace: e.namespace})
}

// exposed is no fault where `windows` say when users may notice. A published warning has its cluster only in its text.
func (e *exam) exposed(r model.Reason) {
	if !strings.Contains(r.Text, "no other cluster can take its queries") {
		// A second cluster would not mend it.
		e.add(Warn, string(r.Code), "Mend what the message names.", "%s", r)
		return
	}
	for _, snap := range e.groups {
		for _, cluster := range snap.Clusters {
			if strings.Contains(r.Text, "cluster "+cluster.Name+" ") && !hasWindows(snap, cluster) {
				e.add(Fail, string(r.Code), e.advice(r), "%s", r)
			}
		}
	}
}

func hasWindows(snap *model.Snapshot, cluster *model.Cluster) bool {
	return len(snap.RulesOf(cluster.Key).Windows) > 0
}

// lasting passes on a reason to wait, unless it is part of any rollout.
func (e *exam) lasting(r model.Reason) {
	expected := []model.Code{model.CodeWindow, model.CodeSoak, model.CodeAfter, model.CodeAfterGroup, model.CodeAfterImage, model.CodeApproval, model.CodeStarting}
	passing := reasons.StateOf(r.Code) == reasons.Rolling && r.Code != model.CodeStalled || reasons.Is(r.Code, reasons.Routine|reasons.Brief)
	if !passing && !slices.Contains(expected, r.Code) {
		e.reason(r)
	}
}

// changeAll asks the planner and the rule what would happen if every set of a group changed now.
func (e *exam) changeAll(group string) {
	settled := *e.config
	settled.Settle = 0
	snap := e.observer.Cached(&settled, group)
	if !snap.Unknown.None() {
		e.reason(snap.Unknown)
		return
	}
	e.askTheRule(snap)
	for _, set := range snap.Sets {
		changed := *set.SetObject
		changed.Revision = "changed"
		set.SetObject = &changed
	}
	// The other groups are not in the snapshot; checkAfter sees to them.
	snap.Rules.After = nil
	snap.Standbys.Possible = e.install == nil || e.install.Webhook.On()
	p := plan.Next(snap, nil)
	for _, warning := range p.Warnings {
		e.reason(warning.Reason)
	}
	for _, cluster := range p.Clusters {
		for _, set := range cluster.Sets {
			// The warning and askTheRule have said these already, for every set.
			if !slices.Contains([]model.Code{model.CodeNotOnDelete, model.CodeBudget, model.CodeMinAvailable}, set.Reason.Code) {
				e.lasting(set.Reason)
			}
		}
	}
}

// askTheRule finds the pods that are broken, and those that could not go even with every other pod up.
func (e *exam) askTheRule(snap *model.Snapshot) {
	fleet := safety.Assess(snap, &snap.Ledger)
	whole := safety.Assess(snap, &model.Ledger{}).Suppose(func(*model.Set, safety.Down) bool { return true })
	for _, set := range snap.Sets {
		for _, down := range fleet.Down(set) {
			if pod := set.At(down.Ordinal); !down.Excused && (snap.Broken(pod) || pod != nil && pod.Failure != "") {
				r := fleet.Await(set, down.Ordinal, model.CodePodDown, "until then, or until its cluster is set aside, no other set restarts")
				e.add(Fail, string(r.Code), e.advice(r), "a rollout would be %s", r)
				break
			}
		}
		for ordinal := set.Start; set.Has(ordinal); ordinal++ {
			if no := whole.Ask(safety.Request{Set: set, Ordinal: ordinal}); no.Code == model.CodeBudget {
				e.add(Fail, string(no.Code), "Loosen the budget, as with `maxUnavailable: 1`, or set `budgets: ignore`.", "%s", no)
				break
			}
		}
	}
}
