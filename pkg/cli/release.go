package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/retry"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
	"github.com/trino-rollout/trino-rollout/pkg/workload/adopt"
)

var _ = register(releaseCommand)

// release is one run of the subcommand.
type release struct {
	client             *kube.Client
	all, force, dryRun bool
	// left is the sets still to release.
	left   []*model.SetObject
	report setReport
}

func releaseCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release (NAME... | --all)",
		Short: "hand sets back to Kubernetes, for good",
		Long: `Takes the sets out of their group, and annotates them with trino-rollout/released so that they
are not adopted again. A StatefulSet gets back the update strategy that its adoption found, or else
RollingUpdate, and a Deployment that the daemon has paused is resumed. It releases none of them during
a turn, or while one has outdated pods or the group's label in its pod template: Kubernetes would
restart those pods at once, now or when the label is taken out.` + targetUsage,
		ValidArgsFunction: c.completeSetsAndClusters,
	}
	r := release{report: setReport{cli: c}}
	c.outputFlag(cmd)
	cmd.Flags().BoolVar(&r.all, "all", false, "every set that the daemon manages")
	cmd.Flags().BoolVar(&r.force, "force", false, "go ahead although pods may restart unguarded")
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
		r.left, err = status.LiveSets(ctx, r.client, current.Daemon)
		switch {
		case err != nil || len(r.left) > 0:
		case !current.Running:
			// This may be the wrong namespace.
			err = fmt.Errorf("the daemon of namespace %s minds no set", r.client.Namespace)
		case !r.report.json():
			fmt.Fprintln(r.report.stdout, "no set is left to release")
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
		// The daemon does this too, but may be about to be removed.
		if err := r.client.DropCopies(ctx, r.left[0]); err != nil {
			fmt.Fprintf(r.report.stderr, "the copies of %s are left to the daemon: %v\n", r.left[0].Name, err)
		}
	}
	return nil
}

func (r *release) reread(ctx context.Context) error {
	type place struct{ kind, namespace string }
	live := map[place][]*model.SetObject{}
	for i, old := range r.left {
		at, find := place{old.Kind(), old.Namespace}, r.client.FindSets
		if at.kind == model.KindDeployment {
			find = r.client.FindDeployments
		}
		if live[at] == nil {
			var err error
			if live[at], err = find(ctx, at.namespace, ""); err != nil {
				return err
			}
		}
		if j := slices.IndexFunc(live[at], func(set *model.SetObject) bool { return set.Key == old.Key }); j >= 0 {
			r.left[i] = live[at][j]
		}
	}
	return nil
}

func (r *release) check(ctx context.Context) error {
	var finder kube.PodFinder
	pods := make([][]*model.Pod, len(r.left))
	for i, found := range r.left {
		set, own, err := finder.Find(ctx, r.client, found)
		if err != nil {
			return err
		}
		r.left[i], pods[i] = set.SetObject, own
	}
	// Ledgers come last: where the pods look finished, a turn that restarted them is recorded already.
	published, err := r.client.ReadPublished(ctx)
	if err != nil {
		return err
	}
	for i, set := range r.left {
		state, err := ledger.Decode(published.Ledgers[set.Group()])
		if err != nil {
			return fmt.Errorf("the ledger of group %s cannot be read, so a turn cannot be ruled out: %w; --force goes ahead", set.Group(), err)
		}
		if err := adopt.Releasable(set, pods[i], state); err != nil {
			return fmt.Errorf("%w; run `trino-rollout wait` first, or go ahead with --force", err)
		}
		if err := r.checkTemplate(ctx, set); err != nil {
			return err
		}
	}
	return nil
}

// checkTemplate refuses a set whose owner has yet to take the label out of its pods. That is a rollout, and needs the daemon.
func (r *release) checkTemplate(ctx context.Context, set *model.SetObject) error {
	if !set.OnDelete || set.Group() == "" || set.Template.Labels[model.LabelGroup] == "" {
		return nil
	}
	if stays, err := r.client.SelectsByGroup(ctx, set); stays || err != nil {
		return err
	}
	return fmt.Errorf("the pod template of %s has the label %s, and taking that out later would restart its pods unguarded; "+
		"take it out of your manifests first (commonLabels, in Trino's chart), which the daemon guards, and run `trino-rollout wait`; or go ahead with --force",
		set.Name, model.LabelGroup)
}
