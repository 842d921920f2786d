package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

var _ = register(resumeCommand)

func resumeCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume (NAME... | --group GROUP | --all)",
		Short: "undo pause",
		Long: `Removes the pause annotations from the sets. Where the daemon's config pauses them,
it sets trino-rollout/paused=false instead, which overrides the config.` + targetUsage,
	}
	return c.steer(cmd, steering{bulk: true, patience: 3 * time.Second, act: resume})
}

func resume(ctx context.Context, s steered) (done string, err error) {
	annotations := map[string]*string{model.AnnotationPaused: nil, model.AnnotationGrafanaPaused: nil, model.AnnotationPauseReason: nil}
	pausedSibling := func(set *model.SetObject) bool {
		return status.ClusterOf(set) == status.ClusterOf(s.set) && s.status.Paused(set)
	}
	switch {
	case !s.status.Paused(s.set) && slices.ContainsFunc(s.all, pausedSibling):
		done = "resumed with its cluster; it had no pause of its own"
	case !s.status.Paused(s.set):
		done = "is not paused"
	case s.status.PausedByConfig(s.set):
		// Anywhere else a "false" would linger, and defeat a later pause of the whole group.
		annotations[model.AnnotationPaused] = new("false")
		done, err = "resumed, overriding the pause in the daemon's config", s.write(ctx, annotations)
	default:
		done, err = "resumed", s.write(ctx, annotations)
	}
	if why := s.status.NotResumable(s.set); err == nil && why != "" {
		return "", passedOver{fmt.Errorf("%s stays paused, since %s", s.set.Key, why)}
	}
	return done, err
}
