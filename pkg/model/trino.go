package model

import (
	"fmt"
	"time"
)

// Node is a worker as its coordinator lists it.
type Node struct {
	ID string
	// Host is the host of the worker's own address: an IP or a DNS name.
	Host    string
	Version string
	Active  bool
}

// Queries is a coordinator's load, without the daemon's own queries.
type Queries struct {
	// Unfinished counts the queries of all users in every state but FINISHED and FAILED.
	Unfinished int
	// Waiting counts those of them that have not begun to run.
	Waiting int
	// Latest changes whenever a query ends, so that one that came and went between two reads is noticed.
	Latest string
	// Transactions counts those that are open between two statements, unless NoTransactions says why it cannot.
	Transactions   int
	NoTransactions string
	// FetchedBy is when the clients of finished queries should have all their results.
	FetchedBy time.Time
}

// Work says what clients would lose if the coordinator went now, or "".
func (q Queries) Work(now time.Time) string {
	switch {
	case q.Unfinished > 0:
		return fmt.Sprintf("unfinished queries: %d", q.Unfinished)
	case q.Transactions > 0:
		return fmt.Sprintf("open transactions: %d", q.Transactions)
	case now.Before(q.FetchedBy):
		return "clients of finished queries may be fetching their results until " + q.FetchedBy.UTC().Format(time.RFC3339)
	}
	return ""
}

// Identity is what a Trino server says of itself. Before release 477 it has no NodeID.
type Identity struct {
	Coordinator                  bool
	NodeID, Environment, Version string
	// Started is on our clock, and off by Slack at most. It is zero where the server gives no uptime.
	Started time.Time
	Slack   time.Duration
}

// Backend is one entry of a gateway.
type Backend struct {
	Name         string
	RoutingGroup string
	ProxyTo      string
	// Active is false once it has been deactivated, by anybody.
	Active bool
	// Routed means that it gets new queries: it is active, and the gateway calls it healthy.
	Routed bool
	// Problem is why its health is unknown, in which case it does not count as routed.
	Problem string
	// Retiring means that the balancer's own autoscaler is stopping its cluster, or has.
	Retiring bool
}
