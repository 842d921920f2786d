package integration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

func TestLedgersOfVanishedGroupsGoUnlessTheyOweSomething(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 1), fleet.Set("b", fleet.Worker, 1, fleet.Label(fleet.GroupLabel, "vanishing")))
	turn := `{"cluster": "` + env.Namespace + `/c", "cause": "rollout", "step": "drain", "backends": ["c"], "ours": ["c"]}`
	owing := map[string]string{
		"backend": `{"version": 1, "turns": [` + turn + `, ` + turn + `]}`,
		"volume":  `{"version": 1, "release": {"pod": "` + env.Namespace + `/c-0", "claims": ["uid"]}}`,
		"damaged": `{`,
	}
	for group, text := range owing {
		_, err := env.Client.CoreV1().ConfigMaps(env.Namespace).Create(env.Ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "trino-rollout-ledger-" + group, Labels: map[string]string{"app.kubernetes.io/managed-by": "trino-rollout", fleet.GroupLabel: group}},
			Data:       map[string]string{"ledger.json": text},
		}, metav1.CreateOptions{})
		env.Must(err)
	}
	d := env.StartDaemon(harness.Quick, "-reconcile.interval=1s")
	env.RequestDeletion("b-worker-0")
	statusSays(env, "history", "b labelled pods", "done")
	_, err := env.Kubectl("delete", "statefulset", "b-worker")
	env.Must(err)

	// Its turn is there twice.
	env.Must(statusHas(d.Fetch("/metrics"), `promhttp_metric_handler_errors_total{cause="gathering"} 0`,
		fmt.Sprintf(`trino_rollout_cluster_out_of_gateway{group="backend",trino_cluster="c",trino_namespace=%q} 1`, env.Namespace)))

	d.WaitLog("removed the ledger", "group=vanishing")
	names, err := env.Kubectl("get", "configmaps", "-o", "name")
	env.Must(err)
	if env.Must(statusHas(names, "ledger-trino", "ledger-backend", "ledger-volume", "ledger-damaged", "history-vanishing")); strings.Contains(names, "ledger-vanishing") {
		t.Errorf("the ledger is still there:\n%s", names)
	}
}
