package harness

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	policyapply "k8s.io/client-go/applyconfigurations/policy/v1"
)

const (
	// stillPasses is more than two: the first may have begun before the test's last write, and may only start a timer.
	stillPasses = 3
	// stillTimers covers the timers that tests shorten, such as settle and idleFor.
	stillTimers = 2 * time.Second
)

// WantStill fails unless exactly these pods have been deleted, in this order, Throughout.
// First wait for the daemon to say what it waits for, or this proves little.
func (e *Env) WantStill(pods ...string) {
	e.T.Helper()
	e.WantStillThrough(stillTimers, pods...)
}

// WantStillThrough is WantStill for the timers that are due within d.
func (e *Env) WantStillThrough(d time.Duration, pods ...string) {
	e.T.Helper()
	e.ThroughTimers(d, func() error { return wrongOrder(e.History().Order(), pods) })
}

// Throughout fails if check does before the daemon has had every chance to act: each of its groups has made three more
// passes, and has no timer left that is due within two seconds of the call.
func (e *Env) Throughout(check func() error) {
	e.T.Helper()
	e.ThroughTimers(stillTimers, check)
}

// ThroughTimers is Throughout for the timers that are due within d. While no replica leads, it waits for all of d.
func (e *Env) ThroughTimers(d time.Duration, check func() error) {
	e.T.Helper()
	horizon, seen, passed := time.Now().Add(d), e.loops(), map[loopName]int{}
	for ; ; time.Sleep(pollInterval / 4) {
		now, behind, due := e.loops(), false, false
		for name, loop := range now {
			// Passes that a scrape finds together count as one, since they may all have been under way.
			if loop.passes != seen[name].passes {
				passed[name]++
			}
			behind = behind || passed[name] < stillPasses
			due = due || !loop.wake.IsZero() && loop.wake.Before(horizon)
		}
		seen = now
		e.Must(check())
		switch {
		case time.Since(horizon) > e.Timeout:
			e.T.Fatalf("the daemon does not come to rest: %+v", now)
		case behind:
			e.nudge()
		case due || len(now) == 0 && time.Now().Before(horizon):
			time.Sleep(pollInterval)
		default:
			return
		}
	}
}

type loopName struct{ replica, group string }

// loop is what a replica's metrics say of one group's passes.
type loop struct {
	passes float64
	wake   time.Time
}

var loopSeries = regexp.MustCompile(`(?m)^trino_rollout_(passes_total|next_wake_timestamp_seconds)\{group="(.*)"\} (.+)$`)

// loops covers the replicas that run. Only a leader has any.
func (e *Env) loops() map[loopName]loop {
	e.T.Helper()
	ctx, cancel := context.WithTimeout(e.Ctx, e.Timeout)
	defer cancel()
	loops := map[loopName]loop{}
	for _, d := range e.daemons {
		if !d.running() {
			continue
		}
		_, metrics, _ := d.Get(ctx, "/metrics") // One that does not listen makes no passes.
		for _, series := range loopSeries.FindAllStringSubmatch(metrics, -1) {
			value, err := strconv.ParseFloat(series[3], 64)
			e.Must(err)
			name := loopName{d.Address, series[2]}
			found := loops[name]
			if series[1] == "passes_total" {
				found.passes = value
			} else {
				found.wake = time.Unix(int64(value), 0)
			}
			loops[name] = found
		}
	}
	return loops
}

// nudge wakes every group by changing a budget that selects no pod. A daemon that does not see it passes at its interval.
func (e *Env) nudge() {
	e.T.Helper()
	namespace := e.Namespace
	if watched := e.Params.Namespaces; len(watched) > 0 && watched[0] != "*" && !slices.Contains(watched, namespace) {
		namespace = watched[0]
	}
	e.nudges++
	budget := policyapply.PodDisruptionBudget("nudge", namespace).WithSpec(policyapply.PodDisruptionBudgetSpec().
		WithMaxUnavailable(intstr.FromInt32(e.nudges)).
		WithSelector(metaapply.LabelSelector().WithMatchLabels(map[string]string{"development.trino-rollout/nothing": "true"})))
	_, err := e.Client.PolicyV1().PodDisruptionBudgets(namespace).Apply(e.Ctx, budget, metav1.ApplyOptions{FieldManager: "harness"})
	e.Must(err)
}

func wrongOrder(got, want []string) error {
	if !slices.Equal(got, want) {
		return fmt.Errorf("deleted %v, want %v", got, want)
	}
	return nil
}
