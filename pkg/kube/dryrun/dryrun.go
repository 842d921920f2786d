// Package dryrun finds out by dry runs whether the API server lets the daemon delete a pod.
package dryrun

import (
	"context"
	"maps"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trino-rollout/trino-rollout/pkg/kube/api"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	// again is how long an answer stands.
	again = 5 * time.Second
	// blindPause is how long a refusal stands that dry runs do not show. Only another turn can find out that it is over.
	blindPause = 15 * time.Minute
)

// Try sends one dry run.
type Try func(ctx context.Context, pod model.Key, uid string) error

// Asker remembers one group's answers, by pod UID. Without a Try it has none.
type Asker struct {
	try     Try
	now     func() time.Time
	answers map[string]model.DryRun
	due     map[string]time.Time
}

// New returns an Asker that has asked nothing yet.
func New(try Try, now func() time.Time) *Asker {
	a := &Asker{try: try, now: now, due: map[string]time.Time{}}
	if try != nil {
		a.answers = map[string]model.DryRun{}
	}
	return a
}

// Answers returns what is known, or nil where nothing is ever tried.
func (a *Asker) Answers() map[string]model.DryRun { return maps.Clone(a.answers) }

// Ask tries the pods that are due and forgets the others. It returns when the next plan is worth making; zero for never.
func (a *Asker) Ask(ctx context.Context, pods []model.Restart) (next time.Time) {
	wanted := make(map[string]bool, len(pods))
	var failure error
	for _, restart := range pods {
		uid := restart.Pod.UID
		wanted[uid] = true
		due := a.due[uid]
		// One failure is reason enough to wait, and an API server that hangs would hold up the pass for each pod.
		if !a.now().Before(due) && failure == nil {
			due, failure = a.now(), a.try(ctx, restart.Key(), uid)
			a.note(uid, failure, time.Time{}, again)
		}
		if !due.IsZero() && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	for uid, due := range a.due {
		if !wanted[uid] && (a.answers[uid].Err == "" || !a.now().Before(due)) {
			delete(a.answers, uid)
			delete(a.due, uid)
		}
	}
	return next
}

func (a *Asker) note(uid string, err error, refused time.Time, stands time.Duration) {
	answer := model.DryRun{Refused: refused}
	if err != nil {
		answer.Err = err.Error()
	}
	a.answers[uid], a.due[uid] = answer, a.now().Add(stands)
}

// Deleted hears the result of a real delete under a hold, and notes a refusal.
func (a *Asker) Deleted(ctx context.Context, restart model.Restart, hold *model.Hold, sent time.Time, err error) {
	// Only a frozen replica hears so late. Meanwhile another leader may have sent that delete again, and met no refusal.
	//guard:refusal-is-fresh
	late := a.now().Sub(sent) > api.Timeout
	if a.try == nil || !refusal(err) || late {
		return
	}
	stands := again
	if a.try(ctx, restart.Key(), restart.Pod.UID) == nil {
		stands = blindPause
	}
	a.note(restart.Pod.UID, err, hold.At, stands)
}

// refusal reports a delete that certainly did not happen, and will not unless something changes.
func refusal(err error) bool {
	webhookDown := apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
	return api.Refused(err) || webhookDown
}
