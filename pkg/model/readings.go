package model

import (
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
)

// readingLife is how long a quick answer counts. It outlasts the slowest polling.
const readingLife = 20 * time.Second

// Reading is the last thing that a server said on one topic. The zero value has never been asked.
type Reading[T any] struct {
	// At is when the question was sent, so the answer is at least this new.
	At    time.Time
	Value T
	Err   string
	// Took is how long the answer was in coming.
	Took time.Duration
}

// Known reports a good and recent answer. Anything else is unknown: never idle, never healthy.
// A slow server's answer lasts until its next one can have arrived.
func (r Reading[T]) Known(now time.Time) bool {
	return r.Good() && now.Sub(r.At) < readingLife+2*r.Took
}

// Good reports a good answer of any age.
func (r Reading[T]) Good() bool { return r.Err == "" && !r.At.IsZero() }

// Problem says why a reading is not known.
func (r Reading[T]) Problem() string {
	if r.Err == "" {
		return "no answer yet"
	}
	return r.Err
}

// Readings is what the gateway and the coordinators last said.
type Readings struct {
	Gateway Reading[[]Backend]
	// Coordinators is keyed by pod UID, so that a new pod never inherits an answer.
	Coordinators map[string]Report
	// Refused has, by backend, why the last attempt to switch it failed.
	Refused map[string]string
	// Sites is the other daemons, and Lock the gateway's.
	Sites []Site
	Lock  Lock
	// Groups has those of this daemon that the group rolls after.
	Groups map[string]Upstream
	// Verdicts returns those of this daemon's other groups, by name. It may be nil.
	Verdicts func() map[string]Verdicts
	// OffBackends is the second record of what was switched off.
	OffBackends []OffBackend
	// Backup is the part of the ledger that is kept outside it. It has an Err until it has been read.
	Backup Reading[Ledger]
	// DryRuns is keyed by pod UID. It is nil where no delete is ever tried.
	DryRuns map[string]DryRun
	// StandbyTries has, by a standby's ID, how its last write went.
	StandbyTries map[string]StepTry
}

// Report is what one coordinator last said.
type Report struct {
	Started  Reading[bool]
	Queries  Reading[Queries]
	Workers  Reading[[]Node]
	Probe    Reading[struct{}]
	Findings Findings
	Identity Reading[Identity]
	// Stopping is from a worker that is terminating.
	Stopping Reading[bool]
	// Running names the oldest of the unfinished Queries.
	Running []Running
}

// Topic is something that can be asked.
type Topic string

// The topics. All but the first go to Trino.
const (
	TopicBackends Topic = "backends"
	TopicStarted  Topic = "started"
	TopicQueries  Topic = "queries"
	TopicWorkers  Topic = "workers"
	TopicProbe    Topic = "probe"
	// TopicIdentity may go to any pod, or to a URL.
	TopicIdentity Topic = "identity"
	// TopicStopping goes to a worker.
	TopicStopping Topic = "stopping"
)

// Question asks for a reading to be kept fresh until the next plan.
type Question struct {
	Topic Topic
	// UID, IP and DNSName identify the coordinator.
	UID, IP, DNSName string
	Ports            config.Ports
	// Trino is the settings of the coordinator's cluster; nil is those of its group.
	Trino *config.Trino
	// URL is asked in place of a pod, and is the UID too.
	URL string
	// Draining adds open transactions and unfetched results to the queries, which takes more requests.
	Draining bool
	// Exam is set with the topics that judge a release.
	Exam *Exam
	// Every is the time between two askings; zero asks once under each config.
	Every time.Duration
	// NotBefore asks again at once if the last asking began earlier.
	NotBefore time.Time
}
