package cli

import (
	"context"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/daemon"
	"github.com/trino-rollout/trino-rollout/pkg/doctor"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
)

var _ = register(doctorCommand)

func doctorCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "list what would fail a query or block a rollout, and what to change",
		Long: `Checks the Trino clusters of a namespace, with or without a daemon: their labels, update strategy, budgets,
preStop hooks and grace periods; the daemon's webhooks and rights; and whether Trino and the gateway
answer and agree with the labels. It changes nothing, and lists its fixes in an order that is safe to follow.
Exits 1 if anything would fail a query or block a rollout.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	c.outputFlag(cmd)
	file := cmd.Flags().String("config", "", "judge by this configuration `file` (default: the installed daemon's, else the built-in settings)")
	var namespaces []string
	cmd.Flags().Func("namespaces", "the clusters' `namespaces`, comma-separated, or * for all (default: those that the daemon watches, else its own)", func(list string) (err error) {
		namespaces, err = daemon.ParseNamespaces(list)
		return err
	})
	cmd.RunE = c.connected(func(ctx context.Context, client *kube.Client, _ []string) (err error) {
		// A watch that fails comes back as an error, and client-go would say it first at length.
		klog.SetLogger(logr.Discard())
		opts := doctor.Options{Client: client, Namespaces: namespaces}
		if *file != "" {
			if opts.Config, err = config.Load(*file); err != nil {
				return err
			}
		}
		report, err := doctor.Examine(ctx, opts)
		switch {
		case err != nil:
		case c.json():
			err = printJSON(c.stdout, report)
		default:
			report.Print(c.stdout, printer(c.stdout).Colour)
		}
		if err == nil && !report.Fit {
			return exitCode(exitFailure)
		}
		return err
	})
	return cmd
}
