package integration

import (
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

func TestEvictionDrainOfThreeClustersEndsByItself(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	doomed := env.AddNode("doomed")
	env.Create(fleet.Set("a", fleet.Coordinator, 1, env.OnOwnNodes), fleet.Set("a", fleet.Worker, 2),
		fleet.Set("b", fleet.Coordinator, 1, env.OnOwnNodes), fleet.Set("b", fleet.Worker, 2),
		fleet.Set("c", fleet.Coordinator, 1), fleet.Set("c", fleet.Worker, 2, env.OnOwnNodes))
	spare := env.AddNode("spare")
	d := env.InstallWebhooks(harness.Quick).StartDaemon()

	out, err := env.Kubectl("drain", doomed, "--timeout=150s")
	env.Must(err)
	if !strings.Contains(out, "only one set may be down at a time") {
		t.Errorf("the drain never said what it waited for:\n%s", out)
	}
	env.WaitRolledOut()
	env.WantEachRestartedOnce(4)
	env.WantMostDown(1)
	if node := env.Pod("a-coordinator-0").Spec.NodeName; node != spare {
		t.Errorf("a-coordinator-0 is on %s, want %s", node, spare)
	}
	env.WaitEvent("Evicting", "a-coordinator-0")
	d.WaitLog(`msg="eviction allowed"`, "pod=c-worker-1")
	if want := `trino_rollout_evictions_total{code="",group="trino",verdict="allowed"} 4`; !strings.Contains(d.Fetch("/metrics"), want) {
		t.Errorf("the metrics lack %s", want)
	}
}
