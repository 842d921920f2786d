package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/history"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

const (
	// maxRows bounds a group's timeline, which the page fetches again every few seconds.
	maxRows = 200
	// runGap is the quiet time after which rollouts get an axis of their own. On one axis, a week's would be specks.
	runGap = 30 * time.Minute
)

// timeline is a group's latest rollouts and acts.
type timeline struct {
	// Runs has the newest first, and Older counts the rows that are left out.
	Runs  []*run
	Older int
}

// run is the rows that followed each other closely, the oldest first.
type run struct {
	From, To time.Time
	Rows     []row
}

// row has nothing that Trino has said, and names no user.
type row struct {
	Cluster model.Key
	At      time.Time
	// Why is an act's whole sentence. The rest is for a rollout.
	Why, Took, Steps, Checks, Images string
	Result                           history.Result
	Bars                             []bar
}

// bar is one step, in percent of its run.
type bar struct {
	Step       model.Step
	Left, Wide float64
}

// Length is how long the run has lasted.
func (r *run) Length() string { return render.Span(r.To.Sub(r.From).Seconds()) }

// timelines returns one for each group.
func timelines(h history.History, now time.Time) map[string]*timeline {
	byGroup := map[string][]history.Entry{}
	for _, entry := range h.Entries() {
		byGroup[entry.Group] = append(byGroup[entry.Group], entry)
	}
	all := map[string]*timeline{}
	for group, entries := range byGroup {
		t := &timeline{Older: max(0, len(entries)-maxRows)}
		for entries = entries[t.Older:]; len(entries) > 0; {
			var next *run
			next, entries = firstRun(entries, now)
			t.Runs = slices.Insert(t.Runs, 0, next)
		}
		all[group] = t
	}
	return all
}

func firstRun(entries []history.Entry, now time.Time) (_ *run, rest []history.Entry) {
	r, n := &run{From: entries[0].At, To: entries[0].At}, 0
	for ; n < len(entries) && entries[n].At.Sub(r.To) <= runGap; n++ {
		if r.To = model.Later(r.To, entries[n].At); entries[n].Rollout != nil {
			r.To = model.Later(r.To, cmp.Or(entries[n].Rollout.Ended, now))
		}
	}
	for _, entry := range entries[:n] {
		r.Rows = append(r.Rows, r.row(entry, now))
	}
	return r, entries[n:]
}

func (r *run) row(entry history.Entry, now time.Time) row {
	out := row{Cluster: entry.Cluster, At: entry.At}
	if entry.Act != nil {
		act := *entry.Act
		act.By = ""
		out.Why = act.Sentence()
		return out
	}
	rollout := entry.Rollout
	out.Why, out.Took, out.Steps, out.Result = rollout.Why(), rollout.Took(now), rollout.Spent(now), rollout.Result
	out.Checks = model.CheckReport{Checks: rollout.Checks}.Summary()
	for _, move := range rollout.Images {
		out.Images = strings.TrimSpace(out.Images + " " + move.From + " " + move.To)
	}
	steps := slices.Clip(rollout.Steps)
	if rollout.Ended.IsZero() {
		steps = append(steps, history.Spent{Step: rollout.Step, Seconds: now.Sub(rollout.StepSince).Seconds()})
	}
	percent, left := 100/max(1, r.To.Sub(r.From).Seconds()), entry.At.Sub(r.From).Seconds()
	for _, spent := range steps {
		out.Bars, left = append(out.Bars, bar{Step: spent.Step, Left: left * percent, Wide: max(0.2, spent.Seconds*percent)}), left+spent.Seconds
	}
	return out
}
