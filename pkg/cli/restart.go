package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

var _ = register(restartCommand)

func restartCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart NAME... | --all | --group GROUP",
		Short: "ask for a safe restart of the pods of a set or a cluster",
		Long: `Labels each pod of the sets with trino-rollout/graceful-shutdown=delete-pod. The daemon then
restarts them as it rolls out any release: it obeys halts, soak and windows unless the cluster is
expedited, and checks the result. Follow it with trino-rollout wait.` + targetUsage,
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "name the pods, and label none")
	// Each namespace is read once, so that a pod which the daemon has replaced meanwhile is not restarted twice.
	var finder kube.PodFinder
	return c.steer(cmd, steering{bulk: true, act: func(ctx context.Context, s steered) (done string, err error) {
		request := status.Request{Key: model.RequestKey, Value: model.RequestValue}
		if request.In(s.set.Template.Labels) || request.In(s.set.Template.Annotations) {
			return "", fmt.Errorf("the pod template of %s has %s, so the daemon ignores that label; take it out", s.set.Name, model.RequestKey)
		}
		_, own, err := finder.Find(ctx, s.client, s.set)
		if err != nil {
			return "", err
		}
		labelled := 0
		slices.SortFunc(own, func(a, b *model.Pod) int { return b.Ordinal - a.Ordinal })
		if *dryRun {
			return wouldRestart(own) + waitsForResume(s), nil
		}
		if err := announceRestart(ctx, s, own); apierrors.IsForbidden(err) {
			fmt.Fprintf(c.stderr, "warning: this restart is no release, so it obeys no halt, soak or window and is not checked: %v\n", err)
		} else if err != nil {
			return "", err
		}
		for _, pod := range own {
			ok, err := s.client.RequestRestart(ctx, model.Key{Namespace: s.set.Namespace, Name: pod.Name}, pod.UID)
			if err != nil {
				return "", fmt.Errorf("%w (%d pods of %s were labelled before that)", err, labelled, s.set.Name)
			}
			if ok {
				labelled++
			}
		}
		return fmt.Sprintf("has %d of its %d pods labelled for a restart", labelled, s.set.Replicas) + waitsForResume(s), nil
	}})
}

// announceRestart makes the labels that follow one release. The time is the API server's, so no clock of ours matters.
func announceRestart(ctx context.Context, s steered, pods []*model.Pod) error {
	if len(pods) == 0 {
		return nil
	}
	upTo := slices.MaxFunc(pods, func(a, b *model.Pod) int { return a.Created.Compare(b.Created) }).Created
	return s.client.Annotate(ctx, s.set, map[string]*string{model.AnnotationRestart: new(upTo.UTC().Format(time.RFC3339))})
}

func wouldRestart(pods []*model.Pod) string {
	var names []string
	for _, pod := range pods {
		if !pod.Terminating {
			names = append(names, pod.Name)
		}
	}
	if len(names) == 0 {
		return "has no pod to restart"
	}
	return "would have these pods restarted: " + strings.Join(names, ", ")
}

func waitsForResume(s steered) string {
	if s.status.Paused(s.set) {
		return "; it is paused, so they wait for `trino-rollout resume`"
	}
	return ""
}
