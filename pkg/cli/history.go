package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	prometheus "github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

var _ = register(historyCommand)

func historyCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [CLUSTER...]",
		Short: "list past rollouts: when, why, how long each step took, and how they ended",
		Long: `Lists each cluster's rollouts, the oldest first. It needs no running daemon, and also shows clusters
and groups that have gone. CLUSTER is NAME or NAMESPACE/NAME.`,
		ValidArgsFunction: c.completeClusters,
	}
	c.outputFlag(cmd)
	c.groupFlag(cmd, "show only this rollout `group`")
	var since time.Time
	cmd.Flags().Func("since", "leave out what had ended by this `time`: an age such as 12h or 7d, a date, or an RFC 3339 time", func(text string) (err error) {
		since, err = parseSince(text, time.Now())
		return err
	})
	cmd.RunE = c.connected(func(ctx context.Context, client *kube.Client, args []string) error {
		past, err := status.Scope{Group: c.group, Clusters: args}.History(ctx, client, since)
		switch {
		case c.json():
			return errors.Join(err, printJSON(c.stdout, past.WithActs()))
		case len(past.Rollouts)+len(past.Acts) > 0:
			printer(c.stdout).History(past)
		case err == nil:
			fmt.Fprintf(c.stderr, "The daemon of namespace %s has recorded no such rollout.\n", client.Namespace)
		}
		return err
	})
	return cmd
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	if age, err := prometheus.ParseDuration(text); err == nil {
		return now.Add(-time.Duration(age)), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("it must be an age such as 12h or 7d, a date such as 2030-01-31, or an RFC 3339 time")
}
