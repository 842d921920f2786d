package reasons

import (
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Failing begins the detail of any reason that waits for a pod whose container does not run.
const Failing = "it is not Ready: "

const failingAdvice = "Find out why with `kubectl describe pod` and `kubectl logs --previous`. Then apply a fixed template or revert: the fix goes out by itself."

// AdviceFor is Advice, except that it never says to wait for a pod that cannot start.
func AdviceFor(reason model.Reason) string {
	if strings.HasPrefix(reason.Detail, Failing) && reason.Code != model.CodeStalled {
		return failingAdvice
	}
	return Advice(reason.Code)
}
