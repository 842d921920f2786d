package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// daemonPatience lets a daemon that has run before be upgraded, or its lease pass to another replica.
const daemonPatience = time.Minute

// operatorTime is several times what Stackable's operator takes to act on a change.
const operatorTime = 30 * time.Second

// faultPatience outlasts an adoption, and a status from just before a ledger was mended.
const faultPatience = 5 * time.Second

// waiter decides when `wait` ends, from one checked status after another.
type waiter struct {
	quietFor time.Duration
	// operatorTime is how long no verdict is given on sets that an operator writes.
	operatorTime time.Duration
	// untilGate ends the wait where a person or a window is all that is left.
	untilGate bool

	last status.Checked
	// changed is when the sets last did, or the wait began; seen is when a daemon last ran, or the wait began.
	changed, seen time.Time
	began         time.Time
	// sound is when there last was no unreadable ledger and no unrolled set, or the wait began.
	sound time.Time
	specs string
	// hadSets means that the scope has had a set during this wait.
	hadSets bool
}

// verdict is an exit code, or while the wait goes on, only the reason.
type verdict struct {
	final bool
	code  int
	text  string
	// next is the advice, for a wait that runs out.
	next string
}

func (w *waiter) run(ctx context.Context, timeout time.Duration, check func(context.Context) (status.Checked, error), show func(status.Progress, string)) verdict {
	limited := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	w.began = time.Now()
	// The first check always finishes, so that a short timeout still gets an answer.
	checked, err := check(ctx)
	if err != nil {
		return verdict{final: true, code: exitFailure, text: err.Error()}
	}
	v := w.judge(checked, time.Now())
	for behind := true; !v.final && limited.Err() == nil; {
		// Each of the daemon's own writes puts the status behind for a moment, which is no news.
		if behind || w.last.Behind == "" {
			show(w.last.Progress(), v.text)
		}
		behind = w.last.Behind != ""
		select {
		case <-limited.Done():
		case <-time.After(waitPoll):
		}
		// An API server that has answered once may be back soon.
		if checked, err := check(limited); err == nil {
			v = w.judge(checked, time.Now())
		} else if limited.Err() == nil {
			v = verdict{text: "retrying: " + err.Error()}
		}
	}
	switch {
	case v.final:
		return v
	case ctx.Err() != nil:
		return verdict{final: true, code: exitFailure, text: "interrupted"}
	case !w.last.Running:
		return verdict{final: true, code: exitNoDaemon, text: w.last.Absent()}
	case len(w.last.Unrolled) > 0:
		return verdict{final: true, code: exitFailure, text: v.text + " Next: " + w.last.Unrolled[0].Next}
	case v.next != "":
		v.text += " Next: " + v.next
	}
	return verdict{final: true, code: exitTimedOut, text: fmt.Sprintf("not finished after %s: %s", timeout, v.text)}
}

func (w *waiter) judge(c status.Checked, now time.Time) verdict {
	if w.last = c; c.Running || w.seen.IsZero() {
		w.seen = now
	}
	if !c.Running {
		return verdict{final: c.Daemon.Identity == "" || now.Sub(w.seen) >= daemonPatience, code: exitNoDaemon, text: c.Absent()}
	}
	if w.changed.IsZero() || c.Specs != w.specs {
		w.changed, w.specs = now, c.Specs
	}
	w.hadSets = w.hadSets || c.Specs != ""
	group := c.Gravest()
	reason := group.Lead()
	v := verdict{text: withCode(reason), next: reason.Next}
	if group.Site != "" && group.State != status.Unknown {
		v.text = "group " + group.Name + ": " + v.text
	}
	if len(c.Unrolled) > 0 {
		reason = c.Unrolled[0]
		v.text = withCode(reason)
	}
	faulty := len(c.Unrolled) > 0 || reason.Code == model.CodeLedgerUnreadable
	if !faulty || w.sound.IsZero() {
		w.sound = now
	}
	degraded, needsFix := c.Degraded()
	switch {
	case now.Sub(w.sound) >= faultPatience:
		v = verdict{final: true, code: exitFailure, text: v.text + " Next: " + reason.Next}
	case faulty || group.State == status.Unknown:
	case c.Behind != "":
		v = verdict{text: c.Behind}
	case c.Missing != nil && w.hadSets && c.Specs == "":
		v = verdict{final: true, text: "the sets have left their group"}
	case c.Missing != nil:
		v = verdict{final: true, code: exitFailure, text: c.Missing.Error()}
	case group.State == status.Stalled:
		v = verdict{final: true, code: exitStalled, text: v.text + " Next: " + reason.Next}
	case needsFix:
		v = verdict{final: true, code: exitStalled, text: withCode(degraded.Reason) + " Next: " + degraded.Reason.Next}
	case w.untilGate && c.AtGates():
		v = verdict{final: true, text: "it goes on when its gate opens: " + v.text}
	case group.State == status.Done:
		v = verdict{final: true, text: fmt.Sprintf("%s pods are up to date and in service", c.Progress())}
		for _, g := range c.Groups {
			if off := g.Inactive(); off != "" {
				v.text = fmt.Sprintf("%s pods are up to date, but %s", c.Progress(), off)
			}
		}
	}
	if v.final && now.Sub(w.began) < c.Lag {
		return verdict{text: "waiting until the other sites' statuses are newer than this wait"}
	}
	//guard:wait-gives-operators-time
	if v.final && c.Owned && now.Sub(w.began) < w.operatorTime {
		return verdict{text: fmt.Sprintf("giving the operator that owns the sets %s to write them", w.operatorTime)}
	}
	// Whatever the verdict, it may be about the sets from before the change that an operator has yet to write.
	if v.final && now.Sub(w.changed) < w.quietFor {
		return verdict{text: fmt.Sprintf("waiting until no set has changed for %s", w.quietFor)}
	}
	return v
}

func withCode(reason status.Reason) string {
	return fmt.Sprintf("%s [%s]", reason.Sentence(), reason.Code)
}
