package integration

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// receiveNotices returns a urlFile, and a wait for exactly these notices of a group.
func receiveNotices(env *harness.Env, group string) (urlFile string, hears func(events ...string)) {
	receiver := checksListen(env, func(checksPost) int { return http.StatusOK })
	return receiver.file, func(events ...string) {
		env.T.Helper()
		env.Eventually(func() error {
			var got []string
			for _, notice := range receiver.posts() {
				if notice.Group == group {
					got = append(got, notice.Event)
				}
			}
			if !slices.Equal(got, events) {
				return fmt.Errorf("the receiver has got %q, want %q", got, events)
			}
			return nil
		})
	}
}

func TestAReleaseIsPromotedThroughGroupsAndStages(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	for cluster, group := range map[string]string{"a": "prod", "b": "prod", "dev": "prod", "try": "staging"} {
		env.Create(fleet.Set(cluster, "worker", 1, fleet.Label(model.LabelGroup, group)))
	}
	urlFile, hears := receiveNotices(env, "prod")
	config := "settle: 500ms\nnotify: [{urlFile: " + urlFile + "}]\n" +
		"groups: {prod: {after: [staging], stages: [{clusters: [dev], soak: 1s}, {clusters: [a, b], approve: manual}]}}"
	first := env.StartDaemon(config)
	for _, set := range []string{"a-worker", "b-worker", "dev-worker"} {
		env.Change(set, fleet.Image(fleet.NewImage))
	}
	env.WaitEvent("Waiting", "which group staging does not run")
	env.Change("try-worker", fleet.Image(fleet.NewImage))
	hears("started", "approval")
	env.WantOrder("try-worker-0", "dev-worker-0")

	first.Stop()
	second := env.StartDaemon(config)
	second.WaitLog("code=approval")
	statusSays(env, "plan", "stage 2 needs approval")
	statusStart(env, "wait", "--timeout=2s", "--group=prod").exits(4, "stage 2 needs approval", "trino-rollout promote "+env.Namespace+"/a -n "+env.Namespace)
	statusStart(env, "plan").exits(0, "stage 2 needs approval")
	statusStart(env, "promote", "dev").exits(1, "nothing to promote")
	statusStart(env, "promote", "b").exits(0, "a-worker approved for stage 2", "b-worker approved for stage 2")
	statusStart(env, "wait").exits(0)
	env.WantOrder("try-worker-0", "dev-worker-0", "a-worker-0", "b-worker-0")
	hears("started", "approval", "finished")
}
