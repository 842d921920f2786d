package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
)

// queriesBetween lets the queries that a change has held up end before the next begins.
const queriesBetween = 20

func upgradeLone(ctx context.Context, s *stage) (string, error) {
	if err := s.start(ctx, realtrino.Lone(false, s.from, s.to)); err != nil {
		return "", err
	}
	fmt.Println("Six users query its Service with the JDBC driver and the Python client. Four of them never retry.\n\nBy Kubernetes alone:")
	alone, err := s.changeLone(ctx, 0)
	if err != nil {
		return "", err
	}
	if err := s.startDaemon(ctx, s.site.PlainConfig()); err != nil {
		return "", err
	}
	guarded, err := s.changeLone(ctx, s.changes)
	result := fmt.Sprintf("queries: %s, the slowest in %s; by Kubernetes alone %s, and %s", guarded, guarded.Slowest, alone, alone.Slowest)
	if err == nil && (4*len(guarded.Failures) > len(alone.Failures) || guarded.Slowest > alone.Slowest) {
		err = errors.New("want at most a quarter of the failures, and no slower query, but " + result)
	}
	return result, err
}

// changeLone makes the changes that follow the nth, under a load of their own.
func (s *stage) changeLone(ctx context.Context, after int) (realtrino.Tally, error) {
	load := s.site.StartLoad(ctx, realtrino.Sparse...)
	defer load.Stop()
	for n := after + 1; n <= after+s.changes; n++ {
		began, before := time.Now(), load.Tally()
		if err := s.site.Change(ctx, s.daemon, n); err != nil {
			return before, err
		}
		enough := load.Tally().Ended() + queriesBetween
		if err := until(ctx, func() bool { return load.Tally().Ended() >= enough }); err != nil {
			return before, err
		}
		now := load.Tally()
		failures := now.Failures[len(before.Failures):]
		fmt.Printf("  a new %-8s %4.0f s   %d failed of %d\n", []string{"version:", "setting:"}[n%2], time.Since(began).Seconds(), len(failures), now.Ended()-before.Ended())
		for _, failure := range failures {
			fmt.Printf("      %.200s\n", failure)
		}
	}
	return load.Stop(), nil
}
