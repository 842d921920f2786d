package model

import "time"

// Seen has, for each state that a plan waits on, when this process first saw it.
// Waiting by our own clock makes skew harmless, and a new leader only ever waits longer.
type Seen map[string]time.Time

// Timers carries Seen from one plan to the next. A state that a plan does not ask about is forgotten.
type Timers struct {
	now    time.Time
	before Seen
	Seen   Seen
	// Earliest is when a new state begins at the earliest, for those that were read after the plan's own moment.
	Earliest time.Time
	// Wake is the earliest moment at which an answer would change; zero for none.
	Wake time.Time
}

// NewTimers starts a plan's timers from those of the last.
func NewTimers(now time.Time, before Seen) *Timers {
	return &Timers{now: now, before: before, Seen: make(Seen, len(before))}
}

// Since returns when the state began.
func (t *Timers) Since(state string) time.Time {
	since, ok := t.before[state]
	if !ok {
		if since = t.now; t.Earliest.After(since) {
			since = t.Earliest
		}
	}
	t.Seen[state] = since
	return since
}

// Running reports whether the last plan asked about the state.
func (t *Timers) Running(state string) bool {
	_, ok := t.before[state]
	return ok
}

// Lasted reports whether the state has gone on for d.
func (t *Timers) Lasted(state string, d time.Duration) bool { return t.Reached(t.Since(state).Add(d)) }

// Reached reports whether a moment has come, and else asks to be woken then.
func (t *Timers) Reached(at time.Time) bool {
	if !t.now.Before(at) {
		return true
	}
	if t.Wake.IsZero() || at.Before(t.Wake) {
		t.Wake = at
	}
	return false
}
