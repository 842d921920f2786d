package model

import (
	"errors"
	"slices"
	"time"
)

// ErrUnanswered marks a failed switch that the gateway may yet carry out.
var ErrUnanswered = errors.New("the gateway may still carry it out")

// BackupRecord is what is kept of a group outside its ledger, as JSON. An empty text does not exist.
type BackupRecord struct {
	SwitchedOff, Releases string
}

// OffBackend is a backend that the daemon must see active again, whatever becomes of the ledger. Its JSON is a stored format.
type OffBackend struct {
	Cluster Key    `json:"cluster"`
	Backend string `json:"backend"`
	// Off means that a turn has deactivated it, and has not seen it back.
	Off bool `json:"off,omitempty"`
	// Unanswered is when a deactivation was last given up on. The gateway may carry it out all the same.
	Unanswered time.Time `json:"unanswered,omitzero"`
	// Rank is that of its cluster. A refused one is listed even while it is in the gateway.
	Rank Rank `json:"rank,omitempty"`
}

// Rank is how fit a cluster that is out of the gateway is to end an outage.
type Rank string

// The ranks, the best first.
const (
	RankUntouched Rank = "untouched"
	RankRestarted Rank = "restarted"
	RankRefused   Rank = "refused"
)

// Before reports the better of two ranks.
func (r Rank) Before(other Rank) bool {
	order := []Rank{RankUntouched, RankRestarted, RankRefused}
	return slices.Index(order, r) < slices.Index(order, other)
}

// Rank returns that of the turn's cluster.
func (t *Turn) Rank() Rank {
	switch {
	case t.Refused:
		return RankRefused
	case t.Restarted:
		return RankRestarted
	}
	return RankUntouched
}

// In reports whether a turn of this ledger is going to put the backend back.
func (b OffBackend) In(ledger *Ledger) bool {
	turn := ledger.Turn(b.Cluster)
	return turn != nil && turn.Step != StepRouted && slices.Contains(turn.Ours, b.Backend)
}
