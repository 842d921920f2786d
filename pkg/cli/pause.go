package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

var _ = register(pauseCommand)

const maxPauseReason = 200

func pauseCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause (NAME... | --group GROUP | --all)",
		Short: "stop restarting the pods of a set or a cluster",
		Long: `Annotates the sets so that the daemon restarts none of their pods, until resume or the end of --for.
A restart that has begun ends, and drains go on.` + targetUsage,
	}
	length := cmd.Flags().Duration("for", 0, "end the pause after this long, such as 2h")
	reason := cmd.Flags().String("reason", "", "why, for status and history")
	began := time.Now()
	return c.steer(cmd, steering{bulk: true, check: func() error {
		switch {
		case cmd.Flags().Changed("for") && *length < time.Second:
			return errors.New("--for must be a second or more; resume ends a pause now")
		case len([]rune(*reason)) > maxPauseReason:
			return errors.New("--reason is longer than 200 characters")
		}
		return nil
	}, act: func(ctx context.Context, s steered) (string, error) {
		done, edit := "paused", map[string]*string{model.AnnotationPaused: new("true"), model.AnnotationPauseReason: nil}
		if *length > 0 {
			until := began.Add(*length).UTC().Format(time.RFC3339)
			done, edit[model.AnnotationPaused] = "paused until "+until, &until
		}
		if *reason != "" {
			edit[model.AnnotationPauseReason] = reason
		}
		return done, s.write(ctx, edit)
	}})
}
