package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
)

// quietLimit is the longest wait for the next line when nothing but the count changes.
const quietLimit = 20 * time.Second

// watch prints the count of queries and the state of each cluster until done.
func (s *stage) watch(ctx context.Context, load *realtrino.Load, done func() bool) error {
	fmt.Printf("\n%5s %7s %7s   %s\n", "time", "passed", "failed", "cluster: gateway, coordinator, worker")
	began := time.Now()
	var shown string
	var shownAt time.Time
	return until(ctx, func() bool {
		over := done()
		if state := s.state(ctx); over || state != shown || time.Since(shownAt) >= quietLimit {
			shown, shownAt = state, time.Now()
			tally := load.Tally()
			fmt.Printf("%4.0fs %7d %7d   %s\n", time.Since(began).Seconds(), tally.Passed, len(tally.Failures), state)
		}
		return over
	})
}

func (s *stage) state(ctx context.Context) string {
	var parts []string
	for _, cluster := range clusters {
		pods, err := s.site.Pods(ctx, cluster)
		if err != nil {
			return err.Error()
		}
		routing := "out"
		if s.site.Gateway.Routed(cluster) {
			routing = "routed"
		}
		roles := map[string][]string{}
		for i, pod := range pods {
			role := pod.Labels[fleet.RoleLabel]
			roles[role] = append(roles[role], podState(&pods[i]))
		}
		show := func(role string) string { return cmp.Or(strings.Join(roles[role], "+"), "-") }
		parts = append(parts, fmt.Sprintf("%s: %-6s %-8s %-8s", cluster, routing, show(fleet.Coordinator), show(fleet.Worker)))
	}
	return strings.TrimSpace(strings.Join(parts, "   "))
}

func podState(pod *corev1.Pod) string {
	switch {
	case pod.DeletionTimestamp != nil:
		return "stopping"
	case !fleet.Up(pod):
		return "starting"
	case realtrino.FaultOf(pod) != "":
		return "bad"
	}
	_, tag, _ := strings.Cut(pod.Spec.Containers[0].Image, ":")
	return tag
}
