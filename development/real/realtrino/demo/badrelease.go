package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// sampled is enough for each cluster to have seen every user's query.
const sampled = 80

func stopBadRelease(ctx context.Context, s *stage) (string, error) {
	if err := s.startClusters(ctx, realtrino.Options{Shop: true}); err != nil {
		return "", err
	}
	if err := s.startDaemon(ctx, s.site.UncheckedConfig()); err != nil {
		return "", err
	}
	if err := s.sayReleases(ctx, realtrino.Oldest); err != nil {
		return "", err
	}
	load := s.site.StartLoad(ctx, realtrino.ShopWorks...)
	defer load.Stop()
	if err := until(ctx, func() bool { return load.Tally().Ended() >= sampled }); err != nil {
		return "", err
	}
	fmt.Println("One upgrade takes a catalog that users read from every cluster. The probe does not read it, and passes.")
	if err := s.site.Upgrade(ctx, s.site.Spoiled(realtrino.NoCatalog)...); err != nil {
		return "", err
	}
	var verdict status.Verdict
	if err := s.watch(ctx, load, func() bool {
		cluster, _ := s.daemon.Cluster(ctx, "a") // Asked again in a second.
		if verdict.Why == "" && cluster.Verdict.Why != "" {
			fmt.Printf("%24s refused by the %s: %s\n", "a:", cluster.Verdict.Check, cluster.Verdict.Why)
			verdict = cluster.Verdict
		}
		return cluster.Verdict.State == model.VerdictUndone && s.site.Routed() == nil || len(load.Tally().Failures) > 0
	}); err != nil {
		return "", err
	}
	tally := load.Stop()
	if len(tally.Failures) > 0 {
		return "", errors.New("queries failed:\n" + strings.Join(tally.Failures, "\n"))
	}
	held, err := s.daemon.Cluster(ctx, "b")
	fmt.Printf("\nQueries: %s. Cluster a is back on its old release, and b is %s: %s\n", tally, held.State, held.Reason.Text)
	return fmt.Sprintf("queries: %s; refused on one cluster, and undone", tally), err
}
