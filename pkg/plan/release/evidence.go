package release

import "github.com/trino-rollout/trino-rollout/pkg/model"

// Count is the pods of one role that serve, by what they run.
type Count struct {
	// Target counts those that are up, and are not known to be left out by their coordinator.
	// Good and Other count the outdated ones: of the good release, and of a third.
	Target, Good, Other int
	// Lacking means that the role should have pods, and that none shows what the attempt changes in it.
	Lacking bool
}

// Census is a cluster's pods, as its attempt sees them.
type Census struct {
	Coordinators, Workers Count
	// Due means that an outdated pod is up, or that a new pod would still be outdated.
	Due bool
	// Outdated means that a pod is, be it down or tolerated.
	Outdated bool
	// Coming means that a pod is being replaced for the attempt, and Down that one is away for another cause.
	Coming, Down bool
	// Parked means that a role is scaled to zero.
	Parked bool
	InTurn bool
	// Witnesses names the pods that a check tests. It starts again when they change.
	Witnesses string
}

// Whole reports that only pods of the target are left.
func (c Census) Whole() bool {
	//guard:whole-has-no-old-pod
	if c.Outdated {
		return false
	}
	return !c.Due && !c.Coming && !c.Down
}

// Mixed reports pods beside which a check would test something other than the target.
func (c Census) Mixed() bool {
	//guard:third-release-proves-nothing
	if c.Workers.Other > 0 {
		return true
	}
	// New workers may fail for want of a coordinator of their version.
	return c.Coordinators.Good+c.Coordinators.Other > 0
}

// Lacking reports a role without a pod that shows the target.
func (c Census) Lacking() bool { return c.Coordinators.Lacking || c.Workers.Lacking }

// Testable reports pods on which a check's result would count.
func (c Census) Testable() bool {
	//guard:evidence-needs-witnesses
	if c.Lacking() {
		return false
	}
	return !c.Parked && !c.Mixed()
}

// Result is what one check has found.
type Result struct {
	Outcome model.Outcome
	Check   model.Check
	// Waiting is for a check that is Pending or Unable, and Why for one that has Failed.
	Waiting model.Reason
	Why     string
	// Report has the checks that ended on the way to this result.
	Report model.CheckReport
	// Set names the one in which no pod starts.
	Set string
}

// Weigh is the rule of evidence, for a result from Testable pods: a failure beside pods of the good release counts
// only if those passed before, and nothing passes while a pod is away.
func Weigh(found Result, pods Census, before model.Baseline) Result {
	switch {
	//guard:failure-needs-a-baseline
	case found.Outcome == model.Failed && pods.Workers.Good > 0 && !before.Passed:
		return Result{Outcome: model.Unable}
	//guard:pass-needs-every-pod
	case found.Outcome == model.Passed && (pods.Down || pods.Coming):
		return Result{Outcome: model.Pending}
	}
	return found
}
