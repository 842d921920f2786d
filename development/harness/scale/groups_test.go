//go:build linux

package scale

import (
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// BenchmarkManyGroups has 200 groups, each a cluster of five pods with a budget on its workers. The target is 2 %core.
func BenchmarkManyGroups(b *testing.B) {
	env := harness.NewIsolated(b, controlplane.Options{})
	env.Timeout = 10 * time.Minute
	var sets []*appsv1.StatefulSet
	for i := range 200 {
		name := fmt.Sprintf("g%03d", i)
		sets = append(sets, fleet.Cluster(name, 4, fleet.Label(fleet.GroupLabel, name), fleet.Delays(0, 0))...)
		env.Must(env.Fleet.Budget(env.Ctx, name, 3, map[string]string{fleet.ClusterLabel: name, fleet.RoleLabel: fleet.Worker}))
	}
	for some := range slices.Chunk(sets, 100) {
		create(env, some)
	}
	measure(b, env, "idle", func(env *harness.Env) figures { return idle(env, nil, 1) })
}
