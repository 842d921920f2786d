package model

import "time"

// Why a turn waits for those that share its gateway.
const (
	CodeSiteUnknown Code = "site-unknown"
	CodeLockQueued  Code = "lock-queued"
	CodeLockUnknown Code = "lock-unknown"
	// CodeLockSplit is only a warning.
	CodeLockSplit Code = "lock-split"
)

// Site is what the daemon of another Kubernetes cluster last published.
type Site struct {
	Name string
	// Unknown says why it cannot be believed now. The maps are then empty.
	Unknown Reason
	// Heard is when its daemon was last known to run; zero for never.
	Heard time.Time
	// Statuses has its published statuses by group, and its own under "". Unread has why any other group's is missing.
	Statuses, Unread map[string]string
	Upstreams        map[string]Upstream
}

// Lease is the stored form of a gateway's lock. One that does not exist is the zero value.
type Lease struct {
	ResourceVersion string
	// Holder is for people; Queue is the JSON that decides.
	Holder, Queue string
}

// Lock is where a group stands with its gateway's lock.
type Lock struct {
	// Used is false where there is nothing to lock, as in a dry run.
	Used bool
	// The group holds it from Since to Until. It does not while Until is zero.
	Since, Until time.Time
	// Ahead names whom it waits for.
	Ahead string
	Err   string
}

// LockWish is what a plan wants of the lock. The zero value gives it back, and leaves the queue.
type LockWish struct {
	// Queue keeps a place, and Take asks for the lock itself.
	Queue, Take bool
	// Blocked is when a group that only keeps its place last saw that it cannot leave. Whoever had queued by then may pass it.
	Blocked time.Time
}
