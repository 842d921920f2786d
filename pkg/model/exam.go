package model

import "time"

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
)

// The topics that judge a release. Their questions have an Exam.
const (
	// TopicSample notes how a cluster's queries fare, before a release reaches it.
	TopicSample    Topic = "sample"
	TopicRehearsal Topic = "rehearsal"
	TopicCanary    Topic = "canary"
	TopicPromQL    Topic = "promql"
)

// Exam is what a check needs to know besides its coordinator.
type Exam struct {
	Cluster Key
	// Sample and Before are those of the Verdict. A canary counts the queries from Since on.
	Sample string
	Before Tally
	Since  time.Time
	// Peers identifies the coordinators of routed clusters that serve the same users.
	Peers []Question
}

// Finding is a check's answer. It never holds a query's text.
type Finding struct {
	// Bad says why the release fails the check. Where it is empty, Note says what was seen.
	Bad, Note string
	// Blind means that there was too little to go by.
	Blind bool
	Tally Tally
}

// Findings is what the checks of one coordinator last found.
type Findings struct{ Sample, Rehearsal, Canary, PromQL Reading[Finding] }

// Of returns the place of a topic's answer.
func (f *Findings) Of(topic Topic) *Reading[Finding] {
	switch topic {
	case TopicSample:
		return &f.Sample
	case TopicRehearsal:
		return &f.Rehearsal
	case TopicCanary:
		return &f.Canary
	}
	return &f.PromQL
}
