package integration

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

func TestStatusAndWaitFailOnASetThatTheDaemonDoesNotRoll(t *testing.T) {
	t.Parallel()
	for cause, tc := range map[string]struct {
		set   fleet.Option
		start func(*harness.Env)
		fix   string
	}{
		"it is not OnDelete":                    {fleet.RollingUpdate, func(env *harness.Env) { env.StartDaemon(harness.Quick) }, "updateStrategy.type: OnDelete"},
		"the daemon does not watch Deployments": {fleet.AsDeployment, func(env *harness.Env) { env.StartDaemon(harness.Quick) }, "`deployments` on"},
		"the daemon's webhooks are off": {fleet.AsDeployment, func(env *harness.Env) {
			env.Params.Deployments = true
			env.StartDaemon(harness.Quick, "-kubernetes.deployments")
		}, "`webhooks.enabled`"},
		"no webhook for Deployments is registered": {fleet.AsDeployment, func(env *harness.Env) {
			hooks, _ := env.GuardDeployments(harness.Quick)
			_, err := env.Kubectl("delete", "mutatingwebhookconfiguration", hooks.Name())
			env.Must(err)
		}, "manifests again"},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			env.Create(fleet.Set("a", fleet.Worker, 1, tc.set), fleet.Set("b", fleet.Worker, 1))
			tc.start(env)
			statusSays(env, "status", "b-worker")
			statusStart(env, "status", "--watch").waitsFor(cause)
			waiting := statusStart(env, "wait")
			t.Log(statusStart(env, "status").exits(1, "a-worker unguarded, since "+cause, tc.fix).output())
			statusStart(env, "status", "-o", "json").exits(1, cause)
			statusStart(env, "status", "b").exits(0)
			statusStart(env, "wait", "b").exits(0)
			waiting.exits(1, cause, tc.fix)
		})
	}
}
