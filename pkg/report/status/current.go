package status

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

// catchUp is how long a reader waits for the daemon to publish a change that has just been made.
const catchUp = 5 * publishPause

// ReadCurrent is Read, but gives the daemon a moment to see the last apply, `pause` or `restart`. behind says what it has
// not seen even then. A caller without the right to list sets and pods gets the status as it is.
func (s Scope) ReadCurrent(ctx context.Context, client *kube.Client) (status Status, behind string, err error) {
	for deadline := time.Now().Add(catchUp); ; {
		if status, err = s.Read(ctx, client); err != nil || !status.Running || status.Daemon.Identity == "" {
			return status, "", err
		}
		if behind = s.behind(ctx, client, status); behind == "" || time.Now().After(deadline) {
			return status, behind, nil
		}
		select {
		case <-ctx.Done():
			return status, behind, nil
		case <-time.After(publishPause / 3):
		}
	}
}

func (s Scope) behind(ctx context.Context, client *kube.Client, whole Status) string {
	narrowed, _ := whole.Narrow(s)
	here := narrowed.here()
	if slices.ContainsFunc(here.Groups, func(g Group) bool { return g.State == Unknown && g.Reason.Code != model.CodeStarting }) {
		return ""
	}
	sets, err := LiveSets(ctx, client, whole.Daemon)
	if err != nil {
		return ""
	}
	live := map[model.Key]*model.SetObject{}
	for _, set := range sets {
		if set.Group() != "" && s.hasSet(set) {
			live[set.Key] = set
		}
	}
	if behind := here.behindSets(live); behind != "" {
		return behind
	}
	quiet := here.quietPods(live)
	for _, namespace := range whole.Daemon.Watching {
		labelled, _ := client.FindRequested(ctx, strings.TrimPrefix(namespace, "*"))
		if i := slices.IndexFunc(labelled, func(pod model.Key) bool { return quiet[pod] }); i >= 0 {
			return "waiting for the daemon to see the last change to pod " + labelled[i].Name
		}
	}
	return ""
}

// quietPods has the pods that the status shows as up to date with no restart to come, and whose label would ask for one.
func (s Status) quietPods(live map[model.Key]*model.SetObject) map[model.Key]bool {
	quiet := map[model.Key]bool{}
	for key, set := range s.sets() {
		if !slices.Contains(s.Daemon.requestsFor(live[key]), Request{model.RequestKey, model.RequestValue}) {
			continue
		}
		for i, letter := range set.Pods {
			pod := key.Pod(set.Start + i)
			if i < len(set.Names) {
				pod.Name = set.Names[i]
			}
			quiet[pod] = letter == render.PodCurrent
		}
	}
	return quiet
}
