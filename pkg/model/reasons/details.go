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
