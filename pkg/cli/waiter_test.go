package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

func TestWaitEndsWithTheRightCodeAtTheRightTime(t *testing.T) {
	in := func(state status.State, specs string) status.Checked {
		return status.Checked{Specs: specs, Status: status.Status{Running: true, Daemon: status.Daemon{Identity: "d"}, Groups: []status.Group{{State: state}}}}
	}
	behind := func(c status.Checked) status.Checked { c.Behind = "not seen yet"; return c }
	elsewhere := func(c status.Checked) *status.Checked { c.Lag = 20 * time.Second; return &c }
	owned := func(c status.Checked) *status.Checked { c.Owned = true; return &c }
	stopped := in(status.Done, "")
	stopped.Running = false
	damaged := in(status.Unknown, "")
	damaged.Groups[0].Reason.Code = "ledger-unreadable"
	empty := in(status.Done, "")
	empty.Missing = errors.New("no such cluster")
	unrolled := in(status.Done, "1")
	unrolled.Unrolled = []status.Reason{{}}
	// Each answer lasts ten seconds, and the last for ever. nil is a failed request.
	type answers = []*status.Checked
	done, stalled := new(in(status.Done, "1")), new(in(status.Stalled, "1"))
	for name, tc := range map[string]struct {
		answers           answers
		quietFor, timeout time.Duration
		code              int
		after             time.Duration
	}{
		"done":                          {answers: answers{done}},
		"a stale done":                  {answers: answers{new(behind(*done)), done}, after: 10 * time.Second},
		"another site's stale done":     {answers: answers{elsewhere(*done), elsewhere(in(status.Rolling, "2")), elsewhere(*stalled)}, code: exitStalled, after: 20 * time.Second},
		"a lost site":                   {answers: answers{elsewhere(in(status.Unknown, ""))}, timeout: time.Hour, code: exitTimedOut, after: time.Hour},
		"an unreadable ledger":          {answers: answers{&damaged}, code: exitFailure, after: faultPatience},
		"a stale stall":                 {answers: answers{new(behind(*stalled)), done}, after: 10 * time.Second},
		"a stall":                       {answers: answers{stalled}, code: exitStalled},
		"a change restarts the quiet":   {answers: answers{done, new(in(status.Done, "2"))}, quietFor: 15 * time.Second, after: 25 * time.Second},
		"a stall whose fix comes late":  {answers: answers{stalled, new(in(status.Done, "2"))}, quietFor: 15 * time.Second, after: 25 * time.Second},
		"an operator that writes late":  {answers: answers{owned(*done), owned(*stalled)}, code: exitStalled, after: operatorTime},
		"a cluster that is made late":   {answers: answers{&empty, done}, quietFor: 15 * time.Second, after: 25 * time.Second},
		"a cluster that does not exist": {answers: answers{&empty}, code: exitFailure},
		"sets that leave their group":   {answers: answers{new(in(status.Rolling, "1")), &empty}, after: 10 * time.Second},
		"a set that Kubernetes rolls":   {answers: answers{&unrolled}, code: exitFailure, after: faultPatience},
		"the same, with little time":    {answers: answers{&unrolled}, timeout: time.Second, code: exitFailure, after: time.Second},
		"paused":                        {answers: answers{new(in(status.Paused, ""))}, timeout: time.Hour, code: exitTimedOut, after: time.Hour},
		"a daemon that restarts":        {answers: answers{&stopped, done}, after: 10 * time.Second},
		"a daemon that stays away":      {answers: answers{&stopped}, code: exitNoDaemon, after: daemonPatience},
		"an API server that restarts":   {answers: answers{new(in(status.Rolling, "1")), nil, done}, after: 20 * time.Second},
		"a wrong kubeconfig":            {answers: answers{nil}, code: exitFailure},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began, w := time.Now(), waiter{quietFor: tc.quietFor, operatorTime: operatorTime}
				end := w.run(t.Context(), tc.timeout, func(context.Context) (status.Checked, error) {
					if answer := tc.answers[min(int(time.Since(began)/(10*time.Second)), len(tc.answers)-1)]; answer != nil {
						return *answer, nil
					}
					return status.Checked{}, errors.New("connection refused")
				}, func(status.Progress, string) {})
				if took := time.Since(began); end.code != tc.code || took != tc.after {
					t.Errorf("exit %d after %s (%s), want %d after %s", end.code, took, end.text, tc.code, tc.after)
				}
			})
		})
	}
}

func TestWrongUsageIsNamedBeforeAnyRequest(t *testing.T) {
	for line, want := range map[string]string{
		"status -o yaml":                   "it must be text or json",
		"status --follow":                  "unknown flag: --follow",
		"plan a":                           "it takes no arguments",
		"wait --timeout=-1s":               "cannot be negative",
		"wait --timeout=1m --quiet-for=1m": "could never succeed",
		"pause":                            "name what to pause",
		"expedite a":                       "such as --for 2h",
		"expedite a --for=soon":            `invalid duration "soon"`,
	} {
		var stderr bytes.Buffer
		args := strings.Fields("trino-rollout " + line + " --kubeconfig " + t.TempDir() + "/none")
		if code := Run(t.Context(), args, io.Discard, &stderr); code != exitUsage || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s exits %d with %q, want %q", line, code, &stderr, want)
		}
	}
}
