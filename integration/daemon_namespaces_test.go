package integration

import (
	"testing"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// namespacesOutdated gives two more namespaces a cluster each, of one name and one group, and changes both.
func namespacesOutdated(env *harness.Env) (east, west *harness.Env) {
	env.T.Helper()
	east, west = env.Sibling(), env.Sibling()
	env.Record(east.Namespace, west.Namespace)
	for _, each := range []*harness.Env{east, west} {
		each.CreateClusters(2, "a")
		each.ChangeAll(fleet.Image(fleet.NewImage))
	}
	return east, west
}

func namespacesWantRolledAsOneGroup(env, east, west *harness.Env) {
	env.T.Helper()
	east.WaitRolledOut()
	west.WaitRolledOut()
	env.WantEachRestartedOnce(6)
	env.WantMostDown(1)
}

func TestNamespacesInAListShareAGroup(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	east, west := namespacesOutdated(env)
	env.CreateClusters(1, "unwatched")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.Params.Namespaces = []string{east.Namespace, west.Namespace}
	env.StartDaemon(harness.Quick)

	namespacesWantRolledAsOneGroup(env, east, west)
	west.WaitEvent("Restarting", "a-coordinator-0")
	for _, request := range env.Requests() {
		if request.Code == 403 {
			t.Errorf("it asked for more than the listed namespaces' rights: %s", request)
		}
	}
}

func TestNamespacesAllIncludesLaterOnes(t *testing.T) {
	t.Parallel()
	env := harness.NewIsolated(t, controlplane.Options{})
	env.Params.Namespaces = []string{"*"}
	env.StartDaemon(harness.Quick)
	east, west := namespacesOutdated(env)
	namespacesWantRolledAsOneGroup(env, east, west)
}

func TestNamespacesUnreadableIsNamedAndNeverHealthy(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	closed := env.Sibling()
	closed.CreateClusters(1, "b")
	mend := closed.Inject("b-coordinator-0", kubelet.Unready)
	closed.WaitDown("b-coordinator-0")
	env.CreateClusters(1, "a")
	env.ChangeAll(fleet.Image(fleet.NewImage))

	d := env.NewDaemon(daemon.Options{Config: harness.Quick, Flags: []string{"-kubernetes.namespace=" + env.Namespace + "," + closed.Namespace}})
	env.Must(d.Start())
	d.WaitLog(closed.Namespace, "forbidden")
	electionWait(env, "")
	env.WantStill()

	env.Params.Namespaces = []string{env.Namespace, closed.Namespace}
	env.Install()
	d.WaitLog("msg=waiting", "b-coordinator-0")
	env.WantOrder()
	mend()
	env.WaitRolledOut()
}
