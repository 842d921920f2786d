package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

var _ = register(planCommand)

func planCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "list the restarts to come, in order, with an estimate",
		Long: `Lists the restarts that the running daemon has to come, in order. The estimate rests on the
restart times that it has seen, and leaves out waits for a window or a person.
Exits 5 if no daemon is running.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("it takes no arguments; --group picks a group")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	c.outputFlag(cmd)
	c.sitesFlag(cmd)
	c.groupFlag(cmd, "show only this rollout `group`")
	cmd.RunE = c.connected(func(ctx context.Context, client *kube.Client, _ []string) error {
		return c.show(ctx, cmd, client, status.Scope{Group: c.group, AllSites: c.allSites}, c.printForecasts)
	})
	return cmd
}

func (c *cli) printForecasts(s status.Status) error {
	forecasts := make([]status.Forecast, len(s.Groups))
	for i, g := range s.Groups {
		forecasts[i] = g.Forecast()
	}
	if c.json {
		return printJSON(c.stdout, forecasts)
	}
	printer(c.stdout).Preamble(s)
	for i, forecast := range forecasts {
		if i > 0 {
			fmt.Fprintln(c.stdout)
		}
		printer(c.stdout).Forecast(forecast)
	}
	return nil
}
