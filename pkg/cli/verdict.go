package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

var (
	_ = register(abortCommand)
	_ = register(undoCommand)
	_ = register(promoteCommand)
)

const clusterUsage = `

CLUSTER is NAME or NAMESPACE/NAME.`

func abortCommand(c *cli) *cobra.Command {
	return c.rule(&cobra.Command{
		Use:   "abort CLUSTER...",
		Short: "call the release of a cluster bad",
		Long: `Does what a failed check does. No more pods get the release, no other cluster starts the change that it
has waiting, and a cluster that runs the release leaves the gateway unless it is the last one there.
The release must be under way: on this cluster, or on others that follow it.` + clusterUsage,
	}, func(cluster status.Cluster) (model.Order, string, error) {
		if cluster.Verdict.State == model.VerdictGood && !cluster.Verdict.Spreading {
			return "", "", fmt.Errorf("cluster %s has no release under way; abort a cluster that has one, or run `trino-rollout undo` to go back to the release before", cluster.Name)
		}
		return model.OrderAbort, "aborted", notUndone(cluster)
	})
}

func undoCommand(c *cli) *cobra.Command {
	return c.rule(&cobra.Command{
		Use:   "undo CLUSTER...",
		Short: "call the release of a cluster bad, and go back to its last good one",
		Long: `Aborts the release, and has the daemon restart the pods on the last good one. No template is written.
Secrets stay as they are, and so do ConfigMaps that are not kept. It needs the webhook for pods.` + clusterUsage,
	}, func(cluster status.Cluster) (model.Order, string, error) {
		if err := notUndone(cluster); err != nil || cluster.Verdict.Undoable {
			return model.OrderUndo, "to be undone", err
		}
		return "", "", fmt.Errorf("the daemon has no earlier release that it could give cluster %s; apply one yourself", cluster.Name)
	})
}

func notUndone(cluster status.Cluster) error {
	if cluster.Verdict.State == model.VerdictUndone {
		return fmt.Errorf("cluster %s is back on its last good release already", cluster.Name)
	}
	return nil
}

func promoteCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "promote CLUSTER...",
		Short: "approve a stage, end a canary, or accept a release that a check refused",
		Long: `For a release that a check has refused or cannot judge: the cluster goes on without checks, and
the other clusters are no longer held. For one on its canary: the canary ends now. For a coordinator that
has restarted without a catalog: it goes on without. For a cluster of a manual stage: approves the releases
that all of that stage's clusters have waiting.

Where the cluster has since been reverted, only the held clusters would get the refused change. That needs --spread.` + clusterUsage,
	}
	spread := cmd.Flags().Bool("spread", false, "let the held clusters have a change that this one has dropped")
	rule := ruling(promotion)
	return c.steer(cmd, steering{kind: "cluster:", widen: wholeStages, vet: func(s steered) error {
		cluster, _ := s.status.ClusterOf(s.set.Key)
		if *spread {
			return nil
		}
		return wouldSpread(s.status, cluster)
	}, act: func(ctx context.Context, s steered) (string, error) {
		if cluster, _ := s.status.ClusterOf(s.set.Key); toApprove(cluster) {
			return approve(ctx, s, cluster)
		}
		return rule(ctx, s)
	}})
}

// wouldSpread refuses a promotion that only other clusters would feel.
func wouldSpread(all status.Status, cluster status.Cluster) error {
	if order, _ := cluster.Promotion(); order != model.OrderAccept || len(cluster.LostCatalogs) > 0 {
		return nil
	}
	//guard:spread-is-asked-for
	if held := all.Spreads(cluster); len(held) > 0 {
		return fmt.Errorf("the refused release %s has been dropped where it was tried, and this would send its change to %s; sync the revert there, or give --spread", cluster.Verdict.Refused, strings.Join(held, ", "))
	}
	return nil
}

func promotion(cluster status.Cluster) (model.Order, string, error) {
	switch order, done := cluster.Promotion(); {
	case order != "":
		return order, done, nil
	case cluster.Reason.Code == model.CodeHeld:
		return "", "", fmt.Errorf("%s. %s", cluster.Reason.Text, cluster.Reason.Next)
	}
	return "", "", fmt.Errorf("cluster %s has nothing to promote: its release is %s", cluster.Name, cluster.Verdict.State)
}

// named is how a release is shown to whoever has just ruled on it.
func named(id string, v status.Verdict) string {
	if len(v.Changes) == 0 || v.Release != id {
		return "(release " + id + ")"
	}
	return "(release " + id + ": " + render.Plain(strings.Join(v.Changes, ", ")) + ")"
}

// rule makes a subcommand that writes a ruling on the release that the daemon has published for each cluster.
func (c *cli) rule(cmd *cobra.Command, order func(status.Cluster) (_ model.Order, done string, _ error)) *cobra.Command {
	return c.steer(cmd, steering{kind: "cluster:", act: ruling(order)})
}

func ruling(order func(status.Cluster) (_ model.Order, done string, _ error)) func(context.Context, steered) (string, error) {
	now := time.Now()
	return func(ctx context.Context, s steered) (string, error) {
		cluster, ok := s.status.ClusterOf(s.set.Key)
		if !ok || cluster.Verdict.State == "" {
			return "", fmt.Errorf("the daemon has published no verdict for %s; see that it runs, and is of this version", s.set.Name)
		}
		order, done, err := order(cluster)
		if err != nil {
			return "", err
		}
		// The daemon obeys only what is later than the last, whoever's clock that was on.
		ruling := model.Ruling{Order: order, Release: cluster.Verdict.Release, At: now}
		if last := cluster.Verdict.Ruled; !now.After(last) {
			ruling.At = last.Add(time.Millisecond)
		}
		return done + " " + named(ruling.Release, cluster.Verdict), s.write(ctx, map[string]*string{model.AnnotationVerdict: new(ruling.String())})
	}
}
