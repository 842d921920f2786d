package model

import "time"

// CodeSync is for a cluster that waits for its change to reach the others.
const CodeSync Code = "sync"

// Arrivals has when a cluster's owner has lately changed each thing, by the name of the change: in seconds since 1970,
// the oldest first. One commit reaches each cluster at its own time, and often with its own values, so these times are
// all that tells which releases are the same. Its JSON is a stored format, and it is replaced, never changed.
type Arrivals map[string][]int64

// Sync is what a refusal knows of the commit that brought its release.
type Sync struct {
	Arrivals Arrivals `json:"arrivals,omitempty"`
	// Arrived is the release's own time, and Skew is syncSkew. Both are in seconds.
	Arrived int64 `json:"arrived,omitempty"`
	Skew    int64 `json:"skew,omitempty"`
	// Closed is when the commit could no longer be on its way to any cluster. It is zero until the daemon has seen that.
	Closed time.Time `json:"closed,omitzero"`
	// Next is when the refusing cluster first got a release that drops some of it, and Last when it got the latest in
	// that place before one proved good. Over means that Skew has passed since then.
	Next int64 `json:"next,omitempty"`
	Last int64 `json:"last,omitempty"`
	Over bool  `json:"over,omitempty"`
}

// Synced is what has reached all of some clusters.
type Synced struct {
	// Runs has what their templates and ConfigMaps hold, each as ROLE CHANGE, sorted.
	Runs []string `json:"runs,omitempty"`
	// Arrivals is for the changes that their latest releases have, as seen by the cluster that is furthest behind.
	Arrivals Arrivals `json:"arrivals,omitempty"`
}

// Verdicts is what a group tells all others that can see it.
type Verdicts struct {
	Refusals []Refusal `json:"refusals,omitempty"`
	// Good has the IDs of its clusters' good releases. A refusal of one of those has been taken back.
	Good []string `json:"good,omitempty"`
	// Fixes has the changes of those that mended a refusal, by the cluster's name.
	Fixes map[string][]string `json:"fixes,omitempty"`
}
