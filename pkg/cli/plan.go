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

const markdown = "markdown"

func planCommand(c *cli) *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "list the restarts to come, in order, with an estimate",
		Long: `Lists the restarts that the running daemon has to come, in order. The estimate rests on the
restart times that it has seen, and leaves out waits for a window or a person.
With -f it lists what rendered manifests would restart instead, and what the daemon would not
guard. It writes nothing, and needs only the right to list sets and ConfigMaps.
Exits 5 if no daemon is running.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("it takes no arguments; --group picks a group, and -f a file")
			} else if file == "" && c.format == markdown {
				return errors.New("-o markdown needs -f")
			} else if file != "" && c.allSites {
				return errors.New("-f compares with this site alone; run it at each")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	c.outputFlag(cmd, markdown)
	cmd.Flags().StringVarP(&file, "filename", "f", "", "rendered manifests: a `file`, or - for standard input")
	c.sitesFlag(cmd)
	c.groupFlag(cmd, "show only this rollout `group`")
	cmd.RunE = c.connected(func(ctx context.Context, client *kube.Client, _ []string) error {
		if file != "" {
			return c.preview(ctx, cmd, client, file)
		}
		return c.show(ctx, cmd, client, status.Scope{Group: c.group, AllSites: c.allSites}, c.printForecasts)
	})
	return cmd
}

func (c *cli) printForecasts(s status.Status) error {
	forecasts := make([]status.Forecast, len(s.Groups))
	for i, g := range s.Groups {
		forecasts[i] = g.Forecast()
	}
	if c.json() {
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
