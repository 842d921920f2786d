package model

import (
	"maps"
	"time"
)

// Why a release waits, or goes no further.
const (
	CodeJudging       Code = "judging"
	CodeCanary        Code = "canary"
	CodeCanaryUnknown Code = "canary-unknown"
	CodeAwaitsVerdict Code = "awaits-verdict"
	CodeBadRelease    Code = "bad-release"
	CodeHeld          Code = "held"
	CodeUndone        Code = "undone"
	CodeUndoFailed    Code = "undo-failed"
	CodeStalledChange Code = "stalled-change"
	CodeBadTemplate   Code = "bad-template"
	CodeUnchecked     Code = "unchecked"
	CodeCheckUnable   Code = "check-unable"
	CodeCatalogLost   Code = "catalog-lost"
	CodeHookFailed    Code = "hook-failed"
)

// The topics that judge a release or a restart. Their questions have an Exam.
const (
	// TopicSample notes how a cluster's queries fare, before a release reaches it.
	TopicSample    Topic = "sample"
	TopicRehearsal Topic = "rehearsal"
	TopicCanary    Topic = "canary"
	TopicPromQL    Topic = "promql"
	// TopicMetrics asks only whether the metrics of the PromQL expression exist.
	TopicMetrics  Topic = "metrics"
	TopicCatalogs Topic = "catalogs"
	TopicHook     Topic = "hook"
)

// Exam is what a check needs to know besides its coordinator.
type Exam struct {
	Group   string
	Cluster Key
	// Release is the ID of the one that its pods run.
	Release string
	Before  Baseline
	// A canary counts the queries from Since on. Until is its end, once that is known.
	Since, Until time.Time
	// Catalogs names those to look for besides the listed ones. With Search, so do users' recent queries.
	Catalogs []string
	Search   bool
	// Peers identifies the coordinators of routed clusters that serve the same users.
	Peers []Question
}

// Outcome is how a check has ended. It is stored.
type Outcome string

// The outcomes. The zero value is a check that was not run.
const (
	Pending Outcome = "pending"
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	// Unable says nothing about the release.
	Unable Outcome = "unable"
)

// Finding is a check's answer. It never holds a query's text.
type Finding struct {
	Outcome Outcome
	// Note says what was seen, or why nothing could be.
	Note string
	// Moot means that a check is Unable, and that nothing which it lacks is to be expected.
	Moot bool
	// Before is from a sample.
	Before Baseline
	// Hidden has the catalogs that exist, and that the daemon's user is not shown.
	Catalogs, Hidden []string
}

// Findings is what the checks of one coordinator last found. It is replaced, never changed.
type Findings map[Topic]Reading[Finding]

// With returns a copy of a map that has one more entry, since snapshots share the original.
func With[M ~map[K]V, K comparable, V any](original M, key K, value V) M {
	next := make(M, len(original)+1)
	maps.Copy(next, original)
	next[key] = value
	return next
}

// Without returns a copy of a map that lacks a key, or nil if that leaves nothing.
func Without[K comparable, V any](m map[K]V, key K) map[K]V {
	m = maps.Clone(m)
	if delete(m, key); len(m) == 0 {
		return nil
	}
	return m
}
