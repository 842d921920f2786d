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

// BackupMark tells a ledger that is behind its backup from a backup that is behind its ledger.
type BackupMark struct {
	// Serial counts the changes to what is at stake, and Of is a digest of that.
	Serial int    `json:"serial"`
	Of     string `json:"of,omitempty"`
}

// AtStake lists the clusters that would be taken for something else if they were seen for the first time, those that
// matter most first. The waiting ones count only while a release is being tried, or has been refused.
func (l *Ledger) AtStake() []ClusterState {
	var refused, begun, waiting []ClusterState
	for i := range l.Clusters {
		switch a := &l.Clusters[i].Attempt; {
		case a.State == StateRefused || a.State == StateUndone || a.Back != nil:
			refused = append(refused, l.Clusters[i])
		case l.Clusters[i].Touched():
			begun = append(begun, l.Clusters[i])
		}
	}
	for i := 0; i < len(l.Clusters) && len(refused)+len(begun)+len(l.Refusals) > 0; i++ {
		if a := &l.Clusters[i].Attempt; a.Open() && a.Back == nil && !l.Clusters[i].Touched() {
			waiting = append(waiting, l.Clusters[i])
		}
	}
	return slices.Concat(refused, begun, waiting)
}

// Touched reports a cluster whose pods have or have had something other than its good release, also by an attempt that was cut short.
func (s *ClusterState) Touched() bool {
	return !s.Attempt.Begun.IsZero() || len(s.Pins)+len(s.Attempt.Had) > 0
}

// ParkedTurns lists the turns that a person may drop. Their backends are not among the OffBackends, or that would look like a loss.
func (l *Ledger) ParkedTurns() []Turn {
	return slices.DeleteFunc(slices.Clone(l.Turns), func(turn Turn) bool { return !turn.Parked })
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
