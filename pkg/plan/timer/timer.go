// Package timer names the states that a plan waits on, and times them on the leader's own clock.
package timer

import (
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Skew is how far the clock of another replica, or of the API server, may be from ours.
const Skew = 20 * time.Second

// Stamp is what the API cuts times to. Only a pod made this long after an event is sure to bear a later time.
const Stamp = time.Second

// Key names one state of one subject. Kind.Of makes it.
type Key struct{ text string }

// Of returns the key of this kind of state for a subject. A subject that changes starts the time afresh.
func (k Kind) Of(subject ...string) Key {
	return Key{string(rune(k)) + strings.Join(subject, "\x00")}
}

// Set is one plan's timers. A state that a plan does not ask about is forgotten.
type Set struct{ timers *model.Timers }

// On returns the typed view of a plan's timers.
func On(timers *model.Timers) Set { return Set{timers} }

// Since returns when the state began.
func (s Set) Since(key Key) time.Time { return s.timers.Since(key.text) }

// Running reports whether the last plan asked about the state.
func (s Set) Running(key Key) bool { return s.timers.Running(key.text) }

// Lasted reports whether the state has gone on for d.
func (s Set) Lasted(key Key, d time.Duration) bool { return s.timers.Lasted(key.text, d) }

// Reached reports whether a moment has come, and else asks to be woken then.
func (s Set) Reached(at time.Time) bool { return s.timers.Reached(at) }
