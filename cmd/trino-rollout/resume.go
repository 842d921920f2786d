package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

var _ = register(resumeCommand)

func resumeCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume NAME...",
		Short: "undo pause",
		Long: `Removes the pause annotations from the sets. Where the daemon's config pauses their group,
it sets trino-rollout/paused=false instead, which overrides the config.` + targetUsage,
	}
	return c.steer(cmd, steering{act: func(ctx context.Context, s steered) (string, error) {
		done, annotations := "resumed", map[string]*string{model.AnnotationPaused: nil, model.AnnotationGrafanaPaused: nil}
		// Anywhere else a "false" would linger, and defeat a later pause of the whole group.
		if s.status.PausedByConfig(s.set) {
			done, annotations[model.AnnotationPaused] = "resumed, overriding the pause in the daemon's config", new("false")
		}
		return done, s.client.Annotate(ctx, s.set, annotations)
	}})
}
