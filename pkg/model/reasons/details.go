package reasons

import (
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Failing begins the detail of any reason that waits for a pod whose container does not run.
const Failing = "it is not Ready: "

// Quiet begins the detail of a cluster that has no queries, and waits out idleFor under the code busy.
const Quiet = "it has no queries now; "

// Idle reports such a reason.
func Idle(reason model.Reason) bool { return strings.Contains(reason.Detail, Quiet) }

const failingAdvice = "Find out why with `kubectl describe pod` and `kubectl logs --previous`. Then apply a fixed template or revert: the fix goes out by itself."

// AdviceFor is Advice, unless the detail shows that the usual advice does not fit.
func AdviceFor(reason model.Reason) string {
	if strings.HasPrefix(reason.Detail, Failing) && reason.Code != model.CodeStalled {
		return failingAdvice
	}
	if Idle(reason) {
		return Advice(model.CodeTurn)
	}
	return Advice(reason.Code)
}
