package doctor

import (
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// steps has the checks in the order in which their fixes are safe to make. One that is not listed goes with "".
var steps = [][]string{
	// The guard must stand, and be able to ask Trino, before anything is put under it.
	{"daemon"},
	{string(model.CodeConfigRejected), "rights", "webhooks"},
	{"network-policy"},
	{"no-trino", "no-coordinator", string(model.CodeTrinoUnknown), string(model.CodeGatewayUnknown)},
	{"no-group", string(model.CodeNotOnDelete), string(model.CodeAdoptionFailed)},
	{""},
	// These change a pod template, so each is a rollout.
	{string(model.CodeNoPreStop), string(model.CodePreStopFailed), "short-grace", "trino-version", string(model.CodeRequestInTemplate)},
}

// restartsPods ends the fix of those in the last step.
const restartsPods = " This restarts pods, so make the changes above first."

func stepOf(check string) int {
	if i := slices.IndexFunc(steps, func(checks []string) bool { return slices.Contains(checks, check) }); i >= 0 {
		return i
	}
	return stepOf("")
}

// place puts what could not be checked last.
func (f Finding) place() int {
	if f.Level == Skipped {
		return len(steps)
	}
	return stepOf(f.Check)
}
