// Package history keeps a record of each cluster's rollouts, for people to read afterwards. Nothing is decided from it.
package history

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Rollout is the restart of one cluster onto one release. Its JSON is a stored format, and what `history -o json` prints.
type Rollout struct {
	// Group is filled in by the reader.
	Group   string    `json:"group,omitempty"`
	Cluster model.Key `json:"cluster"`
	// Release identifies what the pods were restarted to pick up.
	Release string      `json:"release"`
	Cause   model.Cause `json:"cause"`
	// Changed lists what was new: "template", "configmap" or "restart".
	Changed []string          `json:"changed,omitempty"`
	Images  []model.ImageMove `json:"images,omitempty"`
	// Changes says what the release brings. With Undo, the rollout takes that out again.
	Changes []string  `json:"changes,omitempty"`
	Undo    bool      `json:"undo,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Steps has the time spent in each step, in the order in which they first came.
	Steps []Spent `json:"steps"`
	// Step is the one that it is in, while it has not ended. Steps does not include the time since StepSince.
	Step      model.Step `json:"step,omitempty"`
	StepSince time.Time  `json:"stepSince,omitzero"`
	// Restarted means that it has reached a pod.
	Restarted bool   `json:"restarted,omitempty"`
	Result    Result `json:"result"`
	// Note says why it stalled or was found bad, or what its checks saw.
	Note string `json:"note,omitempty"`
	// Checks has how each ended.
	Checks map[model.Check]model.Outcome `json:"checks,omitempty"`
	// Acts is filled in by the reader, with what people did to its cluster for it.
	Acts []Act `json:"acts,omitempty"`
}

// Spent is all the time that a rollout spent in one step.
type Spent struct {
	Step    model.Step `json:"step"`
	Seconds float64    `json:"seconds"`
}

// These stand beside the steps of a turn, so that neither passes for a slow restart.
const (
	stepPaused  model.Step = "paused"
	stepCanary  model.Step = "canary"
	stepStandby model.Step = "standby"
)

// Result is how a rollout stands, or how it ended.
type Result string

// The results.
const (
	Running Result = "running"
	Stalled Result = "stalled"
	// Done is a rollout that finished with no check to judge it.
	Done Result = "done"
	// Good and Bad are verdicts on its release, and Undone is the way back from a bad one.
	Good   Result = "good"
	Bad    Result = "bad"
	Undone Result = "undone"
	// Replaced is one that a newer release overtook.
	Replaced Result = "replaced"
	// CalledOff is one that ended before it restarted a pod.
	CalledOff Result = "called-off"
	// Gone is one whose cluster left the group.
	Gone Result = "gone"
)

func (r *Rollout) open() bool { return r.Ended.IsZero() }

// after reports a rollout that records something later than t.
func (r *Rollout) after(t time.Time) bool { return r.Ended.After(t) || r.StepSince.After(t) }

// enter ends the present step and begins another, or with "" none.
func (r *Rollout) enter(step model.Step, at time.Time) {
	if step == r.Step {
		return
	}
	if at.Before(r.StepSince) {
		at = r.StepSince // Another leader's clock was ahead.
	}
	if r.Step != "" {
		i := slices.IndexFunc(r.Steps, func(s Spent) bool { return s.Step == r.Step })
		if i < 0 {
			i, r.Steps = len(r.Steps), append(r.Steps, Spent{Step: r.Step})
		}
		total := time.Duration(r.Steps[i].Seconds*float64(time.Second)) + at.Sub(r.StepSince)
		r.Steps[i].Seconds = total.Round(precision).Seconds()
	}
	if r.Step, r.StepSince = step, stamp(at); step == "" {
		r.Ended, r.StepSince = r.StepSince, time.Time{}
	}
}

const precision = 100 * time.Millisecond

func stamp(t time.Time) time.Time { return t.UTC().Round(precision) }
