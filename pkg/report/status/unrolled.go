package status

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const installDeployments = "Install the daemon with `webhooks.enabled` and `deployments` on, as they are by default. Change no Deployment until then."

// Unrolled names each set in scope that is meant for the daemon, and that it does not roll. It reads the sets live, since
// the status has nothing of those that the daemon does not watch.
func (s Scope) Unrolled(ctx context.Context, client *kube.Client, whole Status) ([]Reason, error) {
	for deadline := time.Now().Add(catchUp); ; time.Sleep(publishPause / 3) {
		sets, err := LiveSets(ctx, client, whole.Daemon)
		if apierrors.IsForbidden(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		// An adoption that is under way makes a StatefulSet OnDelete.
		if found := s.unrolled(ctx, client, whole, sets); len(found) == 0 || len(whole.Daemon.Adopts) == 0 || time.Now().After(deadline) {
			return found, nil
		}
	}
}

func (s Scope) unrolled(ctx context.Context, client *kube.Client, whole Status, sets []*model.SetObject) (found []Reason) {
	add := func(next, format string, args ...any) {
		found = append(found, Reason{Reason: model.Because(model.CodeNotOnDelete, format, args...), Next: next})
	}
	daemon := whole.Daemon
	if !daemon.Deployments {
		// The caller need not have the right to list them.
		unwatched, _ := LiveSets(ctx, client, Daemon{Watching: daemon.Watching, Deployments: true, AdoptsDeployments: daemon.AdoptsDeployments})
		sets = append(slices.Clone(sets), slices.DeleteFunc(unwatched, func(set *model.SetObject) bool { return set.Kind() != model.KindDeployment })...)
	}
	sets = slices.DeleteFunc(slices.Clone(sets), func(set *model.SetObject) bool { return !s.hasSet(set) || set.Deleting })
	unregistered := slices.ContainsFunc(sets, func(set *model.SetObject) bool { return set.Kind() == model.KindDeployment }) && lacksDeploymentWebhook(ctx, client)
	for _, set := range sets {
		switch deployment := set.Kind() == model.KindDeployment; {
		case deployment && !daemon.Deployments:
			add(installDeployments, "Kubernetes rolls Deployment %s unguarded, since the daemon does not watch Deployments", set.Key)
		case deployment && daemon.NoWebhooks:
			add(installDeployments, "Kubernetes rolls Deployment %s unguarded, since the daemon's webhooks are off", set.Key)
		case deployment && unregistered:
			add("Apply the daemon's chart or manifests again.", "Kubernetes rolls Deployment %s unguarded, since no webhook for Deployments is registered", set.Key)
		case !deployment && !set.OnDelete:
			add("Set its `updateStrategy.type: OnDelete`, or list it under `adopt:`. Neither restarts a pod.", "Kubernetes rolls StatefulSet %s unguarded, since it is not OnDelete", set.Key)
		}
	}
	for _, g := range whole.here().Groups {
		if s.hasGroup(g) && (g.Reason.Code == model.CodeTooLarge || g.Reason.Code == model.CodeSameName) {
			found = append(found, g.Reason)
		}
	}
	return found
}

// lacksDeploymentWebhook is false for a caller who may not list the webhooks.
func lacksDeploymentWebhook(ctx context.Context, client *kube.Client) bool {
	webhooks, err := client.ListWebhooks(ctx)
	return err == nil && !slices.ContainsFunc(webhooks, func(w kube.Webhook) bool { return w.Route == "deployment" })
}
