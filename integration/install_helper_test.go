package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
)

func TestInstallHelperSwitchesAnExistingSetToOnDelete(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	for cluster, flag := range map[string]string{"client": "--server-side=false", "server": "--server-side=true"} {
		set, err := json.Marshal(fleet.Set(cluster, fleet.Worker, 0))
		env.Must(err)
		const plain, helped = "%s + {spec+: {updateStrategy:: null}}", "%s + (import 'trino-rollout/statefulset.libsonnet')('trino')"
		sources := []string{plain, helped}
		if cluster == "server" {
			// Server-side apply removes no defaulted field, whatever it is sent. It must at least take the null.
			sources[0] = helped
		}
		for _, source := range sources {
			text, err := manifests.Jsonnet("", fmt.Sprintf(source, set))
			env.Must(err)
			file := filepath.Join(t.TempDir(), "set.json")
			env.Must(os.WriteFile(file, []byte(text), 0o600))
			if _, err = env.Kubectl("apply", flag, "-f", file); err != nil {
				t.Error(err)
			}
		}
		if got := env.Set(cluster + "-worker").Spec.UpdateStrategy; got != (appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}) {
			t.Errorf("%s: the strategy is %v", flag, got)
		}
	}
}
