package model

import "fmt"

// Code names a rule or a kind of warning. Metrics and the runbook are keyed by it.
type Code string

// Why the rule says no.
const (
	CodeMaxUnavailable Code = "max-unavailable"
	CodeOtherSetDown   Code = "other-set-down"
	CodeMinAvailable   Code = "min-available-clusters"
	CodeBudget         Code = "disruption-budget"
	CodeOrderedReady   Code = "ordered-ready"
)

// Why nothing can be decided.
const (
	CodeStarting         Code = "starting"
	CodeUnreadable       Code = "api-unreadable"
	CodeLedgerUnreadable Code = "ledger-unreadable"
	CodeLedgerFull       Code = "ledger-full"
	CodeTooLarge         Code = "group-too-large"
	CodeSameName         Code = "same-name"
	CodeRequestFailed    Code = "api-request-failed"
)

// Why it is not a set's or a pod's time yet.
const (
	CodeRestarting   Code = "restarting"
	CodePodDown      Code = "pod-down"
	CodeSettling     Code = "settling"
	CodePaused       Code = "paused"
	CodeAfter        Code = "after"
	CodeAfterCycle   Code = "after-cycle"
	CodeAfterUnknown Code = "after-unknown"
	CodeWorkersFirst Code = "workers-first"
	CodeQueued       Code = "queued"
	CodeTakingTurns  Code = "taking-turns"
	CodeEvictionHeld Code = "eviction-held"
	CodeStalled      Code = "stalled"
	CodeStalledImage Code = "stalled-image"
	CodeHalted       Code = "halted"
	CodeWindow       Code = "window"
	CodeFrozen       Code = "frozen"
	CodeSoak         Code = "soak"
)

// Why a turn waits, or cannot start.
const (
	CodeTurn           Code = "turn"
	CodeGatewayUnknown Code = "gateway-unknown"
	CodeBackendUnknown Code = "backend-unknown"
	CodeLastRouted     Code = "last-routed"
	CodeLeaving        Code = "leaving"
	CodeBusy           Code = "busy"
	CodeTrinoUnknown   Code = "trino-unknown"
	CodeNotCounted     Code = "not-counted"
	CodeVerifying      Code = "verifying"
	CodeProbeFailed    Code = "probe-failed"
	CodeRejoining      Code = "rejoining"
	CodeNotRouted      Code = "not-routed"
	CodeLeftOut        Code = "left-out"
	CodeDeleteRefused  Code = "delete-refused"
	CodeSwitchInDoubt  Code = "switch-in-doubt"
	CodeLedgerLost     Code = "ledger-lost"
)

// Warnings that are not also reasons to wait.
const (
	CodeBadAnnotation     Code = "bad-annotation"
	CodeNotOnDelete       Code = "not-on-delete"
	CodeRequestInTemplate Code = "request-in-template"
	CodeSharedBudget      Code = "shared-budget"
	CodeSeveralBudgets    Code = "several-budgets"
	CodeNoPreStop         Code = "no-prestop"
	CodePreStopFailed     Code = "prestop-failed"
	CodeExposed           Code = "users-may-notice"
	CodeDuplicateBackend  Code = "duplicate-backend"
	CodeBackendInactive   Code = "backend-inactive"
	CodeReactivated       Code = "backend-reactivated"
	CodeLateSwitch        Code = "late-switch"
	CodeIdleTimeout       Code = "idle-timeout"
	CodeVersionMismatch   Code = "workers-uncounted"
	CodeMaxWait           Code = "max-wait"
	CodeConfigRejected    Code = "config-rejected"
	CodeAdoptionFailed    Code = "adoption-failed"
)

// Volumes.
const (
	CodeResizing       Code = "resizing"
	CodeResizeRefused  Code = "resize-refused"
	CodeLocalVolume    Code = "local-volume"
	CodeStaleClaim     Code = "stale-claim"
	CodeStorageUnknown Code = "storage-unknown"
)

// Reason is a no, or a warning. The zero value is a yes.
type Reason struct {
	Code Code `json:"code"`
	// Text names what is in the way. It stays the same while that does, so that it is reported once.
	Text string `json:"text"`
	// Detail adds what changes from moment to moment.
	Detail string `json:"detail,omitempty"`
	// Form and DetailForm are the formats that those were made from: the daemon's own words, which the page may show.
	Form       string `json:"form,omitempty"`
	DetailForm string `json:"detailForm,omitempty"`
	// Cluster and Pod are what the commands in its advice are for.
	Cluster Key `json:"cluster,omitzero"`
	Pod     Key `json:"pod,omitzero"`
}

// For names the cluster, unless one is named already.
func (r Reason) For(cluster Key) Reason {
	if !r.None() && r.Cluster == (Key{}) {
		r.Cluster = cluster
	}
	return r
}

// At names the pod in a slot, if there is one.
func (r Reason) At(set *Set, ordinal int) Reason {
	if pod := set.At(ordinal); pod != nil {
		r.Pod = Key{Namespace: set.Namespace, Name: pod.Name}
	}
	return r
}

// Because makes a Reason.
func Because(code Code, format string, args ...any) Reason {
	return Reason{Code: code, Text: fmt.Sprintf(format, args...), Form: format}
}

// With adds the detail.
func (r Reason) With(format string, args ...any) Reason {
	r.Detail, r.DetailForm = fmt.Sprintf(format, args...), format
	return r
}

// None reports that nothing is in the way.
func (r Reason) None() bool { return r.Code == "" }

// Or returns r, or other if r is none.
func (r Reason) Or(other Reason) Reason {
	if r.None() {
		return other
	}
	return r
}

func (r Reason) String() string {
	if r.Detail == "" {
		return r.Text
	}
	return r.Text + " (" + r.Detail + ")"
}

// Warning is something that a person should know of. Set is nil where it concerns the whole group.
type Warning struct {
	Set *Set
	Reason
}
