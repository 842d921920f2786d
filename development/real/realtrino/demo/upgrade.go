package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/trino-rollout/trino-rollout/development/real/clients"
	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
)

// leastQueries keeps "0 failed" from being true of clients that hardly ran.
const leastQueries = 500

func upgradeAlone(ctx context.Context, s *stage) (string, error) {
	if err := s.startClusters(ctx, realtrino.Options{Plain: true, From: s.from, To: s.to}); err != nil {
		return "", err
	}
	tally, err := s.upgrade(ctx)
	return "queries: " + tally.String(), err
}

func upgradeGuarded(ctx context.Context, s *stage) (string, error) {
	if err := s.startClusters(ctx, realtrino.Options{Plain: true, From: s.from, To: s.to}); err != nil {
		return "", err
	}
	if err := s.startDaemon(ctx, s.site.PlainConfig()); err != nil {
		return "", err
	}
	tally, err := s.upgrade(ctx)
	if err == nil && len(tally.Failures) > 0 {
		err = errors.New("queries failed:\n" + strings.Join(tally.Failures, "\n"))
	}
	return "queries: " + tally.String(), err
}

func (s *stage) upgrade(ctx context.Context) (realtrino.Tally, error) {
	if err := s.sayReleases(ctx, s.from); err != nil {
		return realtrino.Tally{}, err
	}
	load := s.site.StartLoad(ctx)
	defer load.Stop()
	fmt.Printf("Eight users query through the gateway, with JDBC driver %s and Python client %s, and never retry.\n",
		clients.JDBCVersion, clients.PythonVersion)
	fmt.Printf("Helm upgrades both releases at once to Trino %s.\n", s.to)
	if err := s.site.Upgrade(ctx, s.to.Image()); err != nil {
		return realtrino.Tally{}, err
	}
	if err := s.watch(ctx, load, func() bool { return s.settled(ctx) && load.Tally().Ended() >= leastQueries }); err != nil {
		return realtrino.Tally{}, err
	}
	tally := load.Stop()
	fmt.Printf("\nQueries: %s. ", tally)
	return tally, s.sayReleases(ctx, s.to)
}

// sayReleases asks the nodes themselves.
func (s *stage) sayReleases(ctx context.Context, want realtrino.Release) error {
	for _, cluster := range clusters {
		if got, err := s.site.Running(ctx, cluster); got != want {
			return errors.Join(fmt.Errorf("%s runs Trino %q and should run %s", cluster, got, want), err)
		}
	}
	fmt.Printf("Every node says that it runs Trino %s.\n", want)
	return nil
}
