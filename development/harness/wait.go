package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/harness/recorder"
)

const pollInterval = 100 * time.Millisecond

// Eventually waits until check returns nil, and fails with its last error after Timeout.
func (e *Env) Eventually(check func() error) {
	e.T.Helper()
	started := time.Now()
	for {
		err := check()
		if err == nil {
			return
		}
		waited := time.Since(started)
		if waited > e.Timeout {
			e.T.Fatalf("after %s: %v", e.Timeout, err)
		}
		// Long waits poll less often, to leave the cores to what they wait for.
		time.Sleep(min(pollInterval+waited/20, time.Second))
	}
}

// WaitFor waits until a condition holds.
func (e *Env) WaitFor(what string, holds func() bool) {
	e.T.Helper()
	e.Eventually(func() error {
		if !holds() {
			return fmt.Errorf("still waiting for %s", what)
		}
		return nil
	})
}

// Consistently fails if check returns an error at any time within d. For what the daemon might do, use Throughout.
func (e *Env) Consistently(d time.Duration, check func() error) {
	e.T.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(pollInterval) {
		e.Must(check())
	}
	e.Must(check())
}

// History returns what the recorder saw, up to this moment.
func (e *Env) History() recorder.History {
	e.T.Helper()
	ctx, cancel := context.WithTimeout(e.Ctx, e.Timeout)
	defer cancel()
	e.Must(e.Recorder.Sync(ctx))
	return e.Recorder.History()
}

// ResetHistory makes the history start now.
func (e *Env) ResetHistory() {
	e.T.Helper()
	e.History()
	e.Recorder.Reset()
}

// WaitRolledOut waits until the named sets, or all, are up to date and up.
func (e *Env) WaitRolledOut(sets ...string) {
	e.T.Helper()
	e.Eventually(func() error { return e.Fleet.RolledOut(e.Ctx, sets...) })
}

// WaitObserved waits until Kubernetes has seen the last change to each set. Before that, a deleted pod may return old.
func (e *Env) WaitObserved(sets ...string) {
	e.T.Helper()
	for _, name := range sets {
		e.WaitFor("Kubernetes to see the last change to "+name, func() bool {
			set := e.Set(name)
			return set.Status.ObservedGeneration == set.Generation
		})
	}
}

// WaitDown waits until a slot that has been up is down.
func (e *Env) WaitDown(pod string) {
	e.T.Helper()
	e.WaitFor(pod+" to be down", func() bool {
		return slices.ContainsFunc(e.Recorder.History().Down(), func(s recorder.Slot) bool { return s.Pod == pod })
	})
}

// WaitDeleted waits until the deletion of each pod has begun.
func (e *Env) WaitDeleted(pods ...string) {
	e.T.Helper()
	for _, pod := range pods {
		e.WaitFor(pod+" to be deleted", func() bool { return e.Recorder.History().Restarts()[pod] > 0 })
	}
}

// WaitRestarted waits until each pod has been deleted and its slot is up again.
func (e *Env) WaitRestarted(pods ...string) {
	e.T.Helper()
	for _, pod := range pods {
		e.WaitFor(pod+" to be deleted and come back", func() bool {
			return slices.ContainsFunc(e.Recorder.History().Deletions, func(d recorder.Deletion) bool { return d.Pod == pod && !d.Back.IsZero() })
		})
	}
}

// WaitEvent waits for an Event whose reason or type ("Warning") is kind, and whose message contains all the parts.
func (e *Env) WaitEvent(kind string, parts ...string) (found corev1.Event) {
	e.T.Helper()
	e.WaitFor(fmt.Sprintf("a %s Event with %q", kind, parts), func() bool {
		return slices.ContainsFunc(e.Events(""), func(event corev1.Event) bool {
			found = event
			lacks := func(part string) bool { return !strings.Contains(event.Message, part) }
			return (event.Reason == kind || event.Type == kind) && !slices.ContainsFunc(parts, lacks)
		})
	})
	return found
}

// WantOrder fails unless exactly these pods have been deleted, in this order.
func (e *Env) WantOrder(pods ...string) {
	e.T.Helper()
	e.Must(wrongOrder(e.History().Order(), pods))
}

// WantEachRestartedOnce fails unless this many pods have been deleted, none of them twice.
func (e *Env) WantEachRestartedOnce(pods int) {
	e.T.Helper()
	if h := e.History(); len(h.Deletions) != pods || len(h.Restarts()) != pods {
		e.T.Fatalf("deleted %v, want %d pods once each", h.Order(), pods)
	}
}

// WantOneSetAtATime fails if two sets were ever down together.
func (e *Env) WantOneSetAtATime() {
	e.T.Helper()
	if most := e.History().MostSetsDown(); most > 1 {
		e.T.Fatalf("%d sets were down at once", most)
	}
}

// WantMostDown fails if more than limit pods, of the named sets or of all, were ever down together.
func (e *Env) WantMostDown(limit int, sets ...string) {
	e.T.Helper()
	if most := e.History().MostPodsDown(sets...); most > limit {
		e.T.Fatalf("%d pods were down at once, want at most %d", most, limit)
	}
}
