package model

// HookFault says why a worker's preStop hook does not let its tasks finish. The zero value is a hook with no known fault.
// The values of the last two are stored.
type HookFault string

// The first three show in a pod's spec, and the others only as it stops.
const (
	HookMissing HookFault = "missing"
	// HookOnlySleeps never asks for the shutdown.
	HookOnlySleeps HookFault = "only-sleeps"
	// HookReturns asks, and does not wait.
	HookReturns HookFault = "returns"
	// HookIgnored left a terminating worker ACTIVE, as when Trino refuses the request.
	HookIgnored HookFault = "ignored"
	// HookCutShort let a signal end the worker.
	HookCutShort HookFault = "cut-short"
)

// Describe completes a sentence that begins with a set's name.
func (f HookFault) Describe() string {
	switch f {
	case HookMissing:
		return "has no preStop hook"
	case HookOnlySleeps:
		return "has a preStop hook that never asks Trino to shut down"
	case HookReturns:
		return "has a preStop hook that asks for the shutdown and does not wait for it"
	case HookIgnored:
		return "had a worker that stayed ACTIVE while it was terminating"
	}
	return "had a worker that was killed before its shutdown had ended"
}

// Exit is how Trino ended in a pod that is terminating.
type Exit uint8

// The zero value is a Trino that still runs, or whose end says nothing about its hook.
const (
	ExitByItself Exit = iota + 1
	ExitBySignal
)

// FailedShutdown is the last worker of a set that did not shut down gracefully. Its JSON is a stored format.
type FailedShutdown struct {
	Fault    HookFault `json:"fault"`
	UID      string    `json:"uid"`
	Revision string    `json:"revision"`
}

// HookFault says why a worker cannot be trusted to finish its tasks. One failed shutdown speaks against all of its set,
// newer pods too, until a good one is seen.
func (s *Snapshot) HookFault(set *Set, pod *Pod) HookFault {
	if pod.Hook != "" {
		return pod.Hook
	}
	return s.Ledger.FailedShutdowns[set.Key].Fault
}
