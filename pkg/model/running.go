package model

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// One of these may follow the time in AnnotationExpedite. Without either, it keeps the queries.
const (
	KeepQueries = "keep-queries"
	FailQueries = "fail-queries"
)

// MaxRunning is how many of a cluster's unfinished queries are named.
const MaxRunning = 10

// Running names an unfinished query. It never holds the query's text.
type Running struct {
	ID   string `json:"id"`
	User string `json:"user"`
	// Since is on the coordinator's clock.
	Since time.Time `json:"since,omitzero"`
}

// Describe gives the age in whole minutes, so that a status which holds it is seldom rewritten.
func (r Running) Describe(now time.Time) string {
	age := "less than a minute"
	if minutes := now.Sub(r.Since).Truncate(time.Minute); r.Since.IsZero() {
		age = "an unknown time"
	} else if minutes == time.Minute {
		age = "1m"
	} else if minutes > 0 {
		age = duration.HumanDuration(minutes)
	}
	return fmt.Sprintf("%s of user %q, running for %s", r.ID, r.User, age)
}

// OldestFirst orders queries for slices.SortFunc.
func OldestFirst(a, b Running) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID)) }
