package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/retry"

	"github.com/trino-rollout/trino-rollout/pkg/adopt"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/status"
)

var _ = register(releaseCommand)

// release is one run of the subcommand.
type release struct {
	client             *kube.Client
	all, force, dryRun bool
	// left is the sets still to release.
	left   []*model.StatefulSet
	report setReport
}

func releaseCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release (NAME... | --all)",
		Short: "hand sets back to Kubernetes, for good",
		Long: `Takes the sets out of their group, makes them RollingUpdate again, and annotates them with
trino-rollout/released so that they are not adopted again. It releases none of them during a
turn, or while one has outdated pods, which Kubernetes would restart at once.` + targetUsage,
		ValidArgsFunction: c.completeSetsAndClusters,
	}
	r := release{report: setReport{cli: c}}
	c.outputFlag(cmd)
	cmd.Flags().BoolVar(&r.all, "all", false, "every set that the daemon manages")
	cmd.Flags().BoolVar(&r.force, "force", false, "go ahead despite a turn or outdated pods")
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "check, and change nothing")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if r.all == (len(args) > 0) {
			return errors.New("either name what to release, or give --all")
		}
		return nil
	}
	cmd.RunE = c.connected(func(ctx context.Context, client *kube.Client, args []string) error {
		r.client = client
		err := r.find(ctx, args)
		if err == nil {
			err = onConflict(func() error { return r.try(ctx) })
		}
		return errors.Join(err, r.report.end())
	})
	return cmd
}

// onConflict starts over when somebody else wrote first.
func onConflict(attempt func() error) error {
	backoff := retry.DefaultRetry
	backoff.Steps = 20
	return retry.OnError(backoff, func(err error) bool { return errors.Is(err, model.ErrConflict) }, attempt)
}

func (r *release) find(ctx context.Context, names []string) error {
	current, err := status.Read(ctx, r.client)
	switch {
	case err != nil:
	case !r.all:
		r.left, err = status.Find(ctx, r.client, current.Daemon, names)
	default:
		if r.left, err = status.LiveSets(ctx, r.client, current.Daemon); err == nil && len(r.left) == 0 {
			err = fmt.Errorf("the daemon of namespace %s minds no set", r.client.Namespace)
		}
	}
	return err
}

// try checks every set before it writes any. Each write fails if the set has changed since its check.
func (r *release) try(ctx context.Context) error {
	if err := r.reread(ctx); err != nil {
		return err
	}
	if !r.force {
		if err := r.check(ctx); err != nil {
			return err
		}
	}
	for ; len(r.left) > 0; r.left = r.left[1:] {
		if r.dryRun {
			r.report.add(r.left[0], "would be released")
			continue
		}
		if err := r.client.Release(ctx, r.left[0]); err != nil {
			return err
		}
		r.report.add(r.left[0], "released")
	}
	return nil
}

func (r *release) namespaces() []string {
	var namespaces []string
	for _, set := range r.left {
		namespaces = append(namespaces, set.Namespace)
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

func (r *release) reread(ctx context.Context) error {
	for _, namespace := range r.namespaces() {
		live, err := r.client.FindSets(ctx, namespace, "")
		if err != nil {
			return err
		}
		for _, set := range live {
			if i := slices.IndexFunc(r.left, func(old *model.StatefulSet) bool { return old.Key == set.Key }); i >= 0 {
				r.left[i] = set
			}
		}
	}
	return nil
}

func (r *release) check(ctx context.Context) error {
	pods := map[string]map[string][]*model.Pod{}
	for _, namespace := range r.namespaces() {
		var err error
		if pods[namespace], err = r.client.FindPods(ctx, namespace); err != nil {
			return err
		}
	}
	// Ledgers come last: where the pods look finished, a turn that restarted them is recorded already.
	published, err := r.client.ReadPublished(ctx)
	if err != nil {
		return err
	}
	for _, set := range r.left {
		state, err := ledger.Decode(published.Ledgers[set.Group()])
		if err != nil {
			return fmt.Errorf("the ledger of group %s cannot be read, so a turn cannot be ruled out: %w; --force goes ahead", set.Group(), err)
		}
		if err := adopt.Releasable(set, pods[set.Namespace][set.UID], state); err != nil {
			return fmt.Errorf("%w; run `trino-rollout wait` first, or go ahead with --force", err)
		}
	}
	return nil
}
