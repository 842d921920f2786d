package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

var _ = register(expediteCommand)

func expediteCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "expedite CLUSTER... --for DURATION",
		Short: "let a cluster skip windows and soak for a while",
		Long: `For the patch that cannot wait. Until the time is up the cluster skips windows, soak, earlier stages
and groups, and the hold on a stalled image. It still waits for running queries. With --keep-queries=false
its turn goes on at idleTimeout and FAILS those that still run, and it may be scaled to zero while busy.
A manual stage still needs promote, and the rule that limits what is down still binds. --for 0 ends it
early. CLUSTER is NAME or NAMESPACE/NAME.`,
	}
	length := cmd.Flags().Duration("for", 0, "how long it lasts, such as 2h")
	keep := cmd.Flags().Bool("keep-queries", true, "wait for running queries however long they take")
	began := time.Now()
	var risk atRisk
	cmd.PostRun = func(cmd *cobra.Command, _ []string) { risk.warn(cmd.Context(), c.stderr) }
	return c.steer(cmd, steering{kind: "cluster:", check: func() error {
		if !cmd.Flags().Changed("for") || *length < 0 {
			return errors.New("say how long it lasts, such as --for 2h")
		}
		return nil
	}, act: func(ctx context.Context, s steered) (string, error) {
		if *length == 0 {
			return "no longer expedited", s.write(ctx, map[string]*string{model.AnnotationExpedite: nil})
		}
		until := began.Add(*length).UTC().Format(time.RFC3339)
		done := "expedited until " + until
		if *keep {
			done, until = done+", and keeps its queries", until+" "+model.KeepQueries
		} else {
			until += " " + model.FailQueries
			risk.add(s)
		}
		return done, s.write(ctx, map[string]*string{model.AnnotationExpedite: &until})
	}})
}
