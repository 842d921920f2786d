package integration

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

const electionRestart = `msg="restarting pod"`

func electionHolder(env *harness.Env) string {
	env.T.Helper()
	lease, err := env.Client.CoordinationV1().Leases(env.Namespace).Get(env.Ctx, daemon.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return ""
	}
	env.Must(err)
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}

// electionWait waits for a leader other than the one before, and returns it.
func electionWait(env *harness.Env, before string) (holder string) {
	env.T.Helper()
	env.WaitFor("a new leader", func() bool {
		holder = electionHolder(env)
		return holder != "" && holder != before
	})
	return holder
}

// electionRollout is a rollout of two clusters that stands at its second pod, with a ready standby.
type electionRollout struct {
	*harness.Env
	leader, standby *harness.Daemon
	holder          string
	proceed         func()
}

func electionStart(t *testing.T) electionRollout {
	t.Helper()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	r := electionRollout{Env: env, proceed: env.Inject("a-worker-0", kubelet.NeverReturns)}
	r.leader = env.StartDaemon(harness.Quick)
	r.holder = electionWait(env, "")
	r.standby = env.StartDaemon(harness.Quick)
	env.ChangeClusters(fleet.Image(fleet.NewImage), "a", "b")
	env.WaitDeleted("a-worker-0")
	r.leader.WaitLog(electionRestart, "a-worker-0")
	if lines := r.standby.Lines(electionRestart); len(lines) > 0 {
		t.Fatalf("the standby acted: %v", lines)
	}
	return r
}

func (r electionRollout) wantFinishedInOrder() {
	r.T.Helper()
	r.WaitRolledOut()
	r.WantOrder("a-worker-1", "a-worker-0", "a-coordinator-0", "b-worker-1", "b-worker-0", "b-coordinator-0")
	r.WantMostDown(1)
}

func TestElectionAfterTheLeaderIsKilled(t *testing.T) {
	t.Parallel()
	r := electionStart(t)
	r.leader.Kill()
	electionWait(r.Env, r.holder)
	r.WantStill("a-worker-1", "a-worker-0")
	r.proceed()
	r.wantFinishedInOrder()
}

func TestElectionHandsOverOnACleanStop(t *testing.T) {
	t.Parallel()
	r := electionStart(t)
	r.leader.Stop()
	if electionHolder(r.Env) == r.holder {
		t.Error("the leader kept its lease, so the standby must wait for it to run out")
	}
	r.proceed()
	r.wantFinishedInOrder()
}

func TestElectionSurvivesAFrozenLeaderThatThaws(t *testing.T) {
	t.Parallel()
	r := electionStart(t)
	proceed := r.Inject("b-worker-1", kubelet.NeverReturns)
	r.leader.Freeze()
	r.proceed()
	r.WaitDeleted("b-worker-1")

	// It wakes with the first cluster half done in its caches, and believing that it leads.
	r.leader.Thaw()
	r.WantStill("a-worker-1", "a-worker-0", "a-coordinator-0", "b-worker-1")
	proceed()
	r.wantFinishedInOrder()

	r.standby.Stop()
	r.RequestDeletion("a-worker-1")
	r.WaitFor("the thawed replica to lead again", func() bool { return len(r.History().Deletions) == 7 })
}

func BenchmarkHandover(b *testing.B) {
	env := harness.New(b)
	leader := env.StartDaemon("")
	holder := electionWait(env, "")
	for b.Loop() {
		b.StopTimer()
		standby := env.StartDaemon("")
		b.StartTimer()
		leader.Stop()
		leader, holder = standby, electionWait(env, holder)
	}
}
