package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
	"github.com/trino-rollout/trino-rollout/development/harness/recorder"
	"github.com/trino-rollout/trino-rollout/development/real/chart"
)

// compareReleases upgrades the same Helm releases twice: before the daemon is installed, and after.
func (s stage) compareReleases(ctx context.Context) (without, with recorder.History, err error) {
	f, err := s.createNamespace(ctx, "helm")
	if err == nil {
		err = s.releaseAll(ctx, f, "old")
	}
	if err != nil {
		return without, with, err
	}
	s.screen.heading("4. helm upgrade of three releases, with plain Kubernetes")
	s.screen.note("The chart is a stand-in for Trino's official one, and makes Deployments as that does.")
	if without, err = s.watch(ctx, f, func() error { return s.upgradeAll(ctx, f, "new") }); err != nil {
		return without, with, err
	}
	if err := s.releaseAll(ctx, f, "old"); err != nil {
		return without, with, err
	}

	d, err := s.startDaemon(ctx, manifests.Params{Namespace: f.Namespace, Webhooks: true, Deployments: true})
	if err != nil {
		return without, with, err
	}
	defer d.Kill()
	// The API server learns of the webhooks' address and certificate a moment later.
	err = poll(ctx, func(ctx context.Context) (bool, error) {
		return f.Change(ctx, clusters[0]+"-trino-worker", fleet.Annotation("example.com/note", "guarded")) == nil, nil
	})
	if err == nil {
		s.screen.heading("5. helm upgrade of three releases, with trino-rollout")
		with, err = s.watch(ctx, f, func() error { return s.upgradeAll(ctx, f, "new") })
	}
	if err != nil {
		err = fmt.Errorf("%w\n%s", err, d.Log())
	}
	return without, with, err
}

// upgradeAll runs Helm for every cluster at once, as one sync would.
func (s stage) upgradeAll(ctx context.Context, f fleet.Fleet, tag string) error {
	delays := fmt.Sprintf(`{%q: "1s", %q: "1s"}`, kubelet.StartDelay, kubelet.StopDelay)
	var all errgroup.Group
	for _, cluster := range clusters {
		all.Go(func() error {
			_, err := chart.Helm(ctx, s.plane, f.Namespace, "upgrade", "--install", cluster, chart.Path, "--values", chart.Values,
				"--set", fmt.Sprintf("image.repository=trino,image.tag=%s,server.workers=%d", tag, workers),
				"--set-json", "worker.annotations="+delays, "--set-json", "coordinator.annotations="+delays)
			return err
		})
	}
	return all.Wait()
}

// releaseAll is upgradeAll, and waits until the pods are up.
func (s stage) releaseAll(ctx context.Context, f fleet.Fleet, tag string) error {
	if err := s.upgradeAll(ctx, f, tag); err != nil {
		return err
	}
	return poll(ctx, func(ctx context.Context) (bool, error) { return f.RolledOut(ctx) == nil, nil })
}

func mostCoordinators(h recorder.History) string {
	most := 0
	for set, running := range h.MostRunning {
		if strings.HasSuffix(set, fleet.Coordinator) {
			most = max(most, running)
		}
	}
	return strconv.Itoa(most)
}
