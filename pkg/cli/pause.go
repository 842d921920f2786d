package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

var _ = register(pauseCommand)

func pauseCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause (NAME... | --group GROUP | --all)",
		Short: "stop restarting the pods of a set or a cluster",
		Long: `Annotates the sets so that the daemon restarts none of their pods. A restart that has begun ends.
A pause pins no revision: a pod that dies or is evicted comes back on the new one.` + targetUsage,
	}
	return c.steer(cmd, steering{bulk: true, act: func(ctx context.Context, s steered) (string, error) {
		return "paused", s.client.Annotate(ctx, s.set, map[string]*string{model.AnnotationPaused: new("true")})
	}})
}
