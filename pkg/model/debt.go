package model

import (
	"slices"
	"time"
)

// OffBackend is a backend that the daemon must see active again, whatever becomes of the ledger. Its JSON is a stored format.
type OffBackend struct {
	Cluster Key    `json:"cluster"`
	Backend string `json:"backend"`
	// Off means that a turn has deactivated it, and has not seen it back.
	Off bool `json:"off,omitempty"`
	// Unanswered is when a deactivation was last given up on. The gateway may carry it out all the same.
	Unanswered time.Time `json:"unanswered,omitzero"`
}

// In reports whether a turn of this ledger is going to put the backend back.
func (d OffBackend) In(ledger *Ledger) bool {
	turn := ledger.Turn(d.Cluster)
	return turn != nil && turn.Step != StepRouted && slices.Contains(turn.Ours, d.Backend)
}
