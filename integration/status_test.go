package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/model/reasons"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

func TestStatusPlanAndWaitInMidRollout(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(3, "a", "b")
	finish := env.Inject("a-worker-1", kubelet.NeverReturns)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick)
	held := statusReaches(env, d, model.CodeMaxUnavailable, "a-worker-1", "not Ready")

	text := statusStart(env, "status").exits(0,
		"Group trino is ROLLING, not finished: 0 of 2 clusters and 1 of 8 pods are up to date",
		"Reason: "+held.Reason.Sentence()+" [max-unavailable]", "Since: ", "`kubectl describe pod a-worker-1 -n "+env.Namespace+"`",
		"a-worker 1 outdated, 1 restarting 1/3", "b waiting 0/4", "waiting for cluster a to finish",
	).output()
	t.Log(text)
	if strings.Contains(text, "\x1b") {
		t.Error("a pipeline got colour")
	}
	d.WaitLog("msg=waiting", held.Reason.Text)

	t.Log(statusStart(env, "plan").exits(0, "6 restarts to come, in about", "1 a a-worker-0 1", "3 b b-worker-2, b-worker-1, b-worker-0 1").output())
	var forecasts []status.Forecast
	env.Must(json.Unmarshal([]byte(statusStart(env, "plan", "-o", "json").exits(0).read("stdout")), &forecasts))
	planned := []string{"a-worker-2", "a-worker-1"}
	for _, stage := range forecasts[0].Stages {
		planned = append(planned, stage.Pods...)
	}

	statusStart(env, "wait", "--timeout=1s").exits(4, "timed out: not finished after 1s", "a-worker-1")
	wait := statusStart(env, "wait")
	wait.waitsFor("1/8 pods up to date", "a-worker-1")
	finish()
	wait.exits(0, "done: 8/8 pods are up to date and in service")
	env.Must(env.Fleet.RolledOut(env.Ctx))
	env.WantOrder(planned...)
	statusStart(env, "status").exits(0, "Group trino is DONE, up to date and in service: 2 clusters, 8 pods")
	statusStart(env, "plan").exits(0, "no restarts to come")
	statusStart(env, "status", "c").exits(1, `the daemon sees no cluster "c"`)
	statusStart(env, "wait", "--group=nope").exits(1, `the daemon sees no group "nope"`)
}

func TestStatusOfAStallAndItsFix(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	env.Change("a-worker", fleet.Image(fleet.BrokenImage))
	d := env.StartDaemon(stallSoon)
	d.WaitLog("msg=leading")

	statusStart(env, "wait").exits(3, "stalled: the bad release of cluster a is not undone", "pod a-worker-1 does not start", "Next: "+reasons.Advice(model.CodeUndoFailed))
	statusStart(env, "status").exits(0, "Group trino is STALLED", "a stalled 1/3", "b done 3/3")
	statusStart(env, "plan").exits(0, "a-worker-0 1 - the bad release of cluster a")
	statusStart(env, "wait", "b").exits(0, "done: 3/3")
	statusStart(env, "wait", "a", "-o", "json").exits(3, `"result": "stalled"`)

	// The stall is still on record when the fix arrives, and must not fail the sync that brings it.
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	statusStart(env, "wait").exits(0)
	env.Must(env.Fleet.RolledOut(env.Ctx))
	if g := statusReaches(env, d, ""); !slices.ContainsFunc(g.Recent, func(r status.Restart) bool { return r.Cause == model.CauseRepair }) {
		t.Errorf("the repair is not among %+v", g.Recent)
	}
}

func TestStatusOfAPausedSetWhosePodsAreAllReady(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a")
	env.StartDaemon(harness.Quick)
	statusStart(env, "pause", "a-coordinator").exits(0, "a-coordinator paused")
	// Workers first, or "2 of 3 pods" would also be true between the two writes.
	env.ChangeClusters(fleet.Image(fleet.NewImage), "a")

	statusSays(env, "status", "Group trino is PAUSED, not finished", "2 of 3 pods", "a-coordinator is paused", "Run `trino-rollout resume cluster:"+env.Namespace+"/a")
	env.WantStill("a-worker-1", "a-worker-0")
	statusStart(env, "wait", "--timeout=3s").exits(4, "a-coordinator is paused [paused] Next: Lift the pause")
	statusStart(env, "plan").exits(0, "1 restart to come", "a-coordinator is paused")

	env.Change("a-coordinator", fleet.Annotation(model.AnnotationGrafanaPaused, "true"))
	statusStart(env, "resume", "a").exits(0, "a-worker resumed", "a-coordinator resumed")
	statusStart(env, "wait").exits(0)
	env.WantOrder("a-worker-1", "a-worker-0", "a-coordinator-0")
	if left, ok := env.Set("a-coordinator").Annotations[model.AnnotationPaused]; ok {
		t.Errorf("resume left paused=%s, which would defeat a pause in the config", left)
	}
}

func TestStatusResumeOverridesAPauseInTheConfig(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a", "b")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick + "defaults: {paused: true}")
	statusReaches(env, d, model.CodePaused)

	statusStart(env, "resume", "b").exits(0, "overriding the pause in the daemon's config")
	statusStart(env, "wait", "b").exits(0)
	env.WantStill("b-worker-0", "b-coordinator-0")
}

func TestStatusRestartLabelsThePods(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	statusReaches(env, env.StartDaemon(harness.Quick), "")

	statusStart(env, "restart", "b", "typo").exits(1, `no set or cluster in a rollout group is named "typo"`)
	statusStart(env, "restart", "a", "a-worker").exits(0, "a-worker has 2 of its 2 pods labelled", "a-coordinator has 1 of its 1")
	statusStart(env, "wait").exits(0)
	env.Must(env.Fleet.RolledOut(env.Ctx))
	env.WantStill("a-worker-1", "a-worker-0", "a-coordinator-0")
	env.WantMostDown(1)
}

func TestStatusFindsClustersInOtherNamespacesThanTheDaemons(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	one, two := env.Sibling(), env.Sibling()
	one.CreateClusters(1, "a")
	two.CreateClusters(1, "a")
	env.Params.Namespaces = []string{one.Namespace, two.Namespace}
	statusReaches(env, env.StartDaemon(harness.Quick), "")

	statusStart(env, "status").exits(0, one.Namespace+"/a done", two.Namespace+"/a done")
	statusStart(env, "restart", "a").exits(1, "ambiguous", "cluster:"+two.Namespace+"/a")
	statusStart(env, "restart", two.Namespace+"/a").exits(0)
	statusStart(env, "wait", two.Namespace+"/a").exits(0, "done: 2/2")
	two.WantOrder("a-worker-0", "a-coordinator-0")
	one.WantOrder()
}

func TestStatusWithNoDaemon(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a")
	absent := "no daemon is running in namespace " + env.Namespace
	for _, subcommand := range []string{"status", "plan", "wait"} {
		statusStart(env, subcommand).exits(5, absent)
	}
	statusStart(env, "pause", "a").exits(0, "warning: "+absent, "a-worker paused")

	d := env.StartDaemon(harness.Quick)
	statusReaches(env, d, "")
	d.Stop()
	statusStart(env, "status").exits(5, absent, "may be out of date", "Group trino is DONE")
	statusStart(env, "wait", "--timeout=1s").exits(5, absent)

	// One that was killed leaves its name in the lease. A wait outlasts its restart.
	d.Run()
	statusStart(env, "wait").exits(0)
	d.Kill()
	statusSays(env, "status", absent)
	wait := statusStart(env, "wait")
	wait.waitsFor(absent)
	d.Run()
	wait.exits(0)
}

func TestStatusTrustsALeaseThatIsRenewedWhateverTheClocksSay(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.StartDaemon(harness.Quick).WaitLog("msg=leading")
	other := env.Sibling()
	lease, err := env.Client.CoordinationV1().Leases(env.Namespace).Get(env.Ctx, model.Name, metav1.GetOptions{})
	env.Must(err)
	leases := other.Client.CoordinationV1().Leases(other.Namespace)
	lease.ObjectMeta = metav1.ObjectMeta{Name: model.Name}
	lease.Spec.RenewTime = &metav1.MicroTime{Time: time.Now().Add(time.Hour)}
	lease, err = leases.Create(env.Ctx, lease, metav1.CreateOptions{})
	env.Must(err)
	statusStart(other, "status").exits(5)

	run := statusStart(other, "status")
	for !run.ended() {
		lease.Spec.RenewTime = &metav1.MicroTime{Time: time.Now().Add(-time.Hour)}
		lease, err = leases.Update(env.Ctx, lease, metav1.UpdateOptions{})
		env.Must(err)
		time.Sleep(200 * time.Millisecond)
	}
	run.exits(0, "has not published a status yet")
}

func TestStatusAsAKubectlPlugin(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a")
	statusReaches(env, env.StartDaemon(harness.Quick), "")
	binary, err := daemon.Binary()
	env.Must(err)
	dir := t.TempDir()
	env.Must(os.Symlink(binary, filepath.Join(dir, "kubectl-trino_rollout")))

	kubectl := exec.Command(env.Plane.Kubectl(env.Ctx).Path, "trino-rollout", "status", "-n", env.Namespace, "--context", "local", "-ojson")
	kubectl.Env = []string{"PATH=" + dir}
	statusSpawn(env, kubectl).exits(0, `"running": true`, `"state": "done"`)
	statusStart(env, "status", "--context=nope").exits(1, `context "nope" does not exist`)

	// script gives it a terminal.
	finish := env.Inject("a-worker-0", kubelet.NeverReturns)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	line := fmt.Sprintf("stty cols 100; '%s' wait -n %s && '%[1]s' status -n %[2]s", binary, env.Namespace)
	terminal := exec.Command("script", "--quiet", "--return", "--command", line, os.DevNull)
	terminal.Env = []string{"TERM=xterm", "PATH=" + os.Getenv("PATH")}
	run := statusSpawn(env, terminal)
	run.waitsFor("\x1b[K[----")
	finish()
	run.exits(0, "\x1b[Kdone: 2/2", "\x1b[32mDONE\x1b[0m")
}

func TestStatusIsTheSameOnAStandbyAndOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a")
	env.Change("a-coordinator", fleet.Annotation(model.AnnotationPaused, "true"))
	env.ChangeAll(fleet.Image(fleet.NewImage))
	leader := env.StartDaemon(harness.Quick)
	before := statusReaches(env, leader, model.CodePaused)
	standby := env.StartDaemon(harness.Quick)
	env.WaitFor("the standby to give the leader's answer", func() bool { return standby.Fetch("/api/v1/status") == leader.Fetch("/api/v1/status") })
	if err := statusHas(standby.Fetch("/metrics"), "trino_rollout_leader 0"); err != nil || strings.Contains(standby.Fetch("/metrics"), "pods_outdated") {
		t.Errorf("a standby's metrics would count pods twice: %v", err)
	}

	leader.Stop()
	env.WaitFor("the standby to publish", func() bool { return strings.HasSuffix(statusServed(env, standby).Daemon.Identity, standby.Address) })
	env.Change("a-worker", fleet.Replicas(1))
	env.WaitFor("the new leader's own view", func() bool { return statusServed(env, standby).Progress().Total == 2 })
	after := statusServed(env, standby).Groups[0]
	if len(after.Recent) != 2 || after.Recent[0].Seconds == 0 || !slices.Equal(after.Recent, before.Recent) || after.Clusters[0].Sets[0].RestartSeconds == 0 {
		t.Errorf("the history did not carry over:\n%+v\n%+v", before, after)
	}
}

func TestStatusIsWrittenOnlyOnChangeAndGoesWithItsGroup(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 8, fleet.Delays(10*time.Millisecond, 10*time.Millisecond)))
	env.Create(fleet.Set("b", fleet.Worker, 1, fleet.Label(fleet.GroupLabel, "Other_Group")), fleet.Set("c", fleet.Worker, 1))
	env.ChangeAll(fleet.Image(fleet.NewImage))
	finish := env.Inject("c-worker-0", kubelet.NeverReturns)
	d := env.StartDaemon(harness.Quick, "-reconcile.interval=100ms")
	writes := func() (times []time.Time) {
		for _, r := range env.Requests() {
			if r.Name == "trino-rollout-status-trino" && r.Verb == "update" {
				times = append(times, r.At)
			}
		}
		return times
	}
	// However fast the rollout is, its end then takes a second write.
	env.WaitFor("the status to be updated", func() bool { return len(writes()) > 0 })
	finish()
	statusStart(env, "wait").exits(0, "10/10")
	// A change to the other group that has been published shows that a round of writes has gone by.
	round := func(paused bool) {
		env.Change("b-worker", fleet.Annotation(model.AnnotationPaused, fmt.Sprint(paused)))
		env.WaitFor("a round of writes", func() bool { return statusServed(env, d).Groups[0].Clusters[0].Sets[0].Paused == paused })
	}
	round(true)
	before := writes()
	for i := 1; i < len(before); i++ {
		if gap := before[i].Sub(before[i-1]); gap < 900*time.Millisecond {
			t.Errorf("two writes were %s apart", gap)
		}
	}
	round(false)
	round(true)
	if after := writes(); len(before) < 2 || len(after) != len(before) {
		t.Errorf("%d writes during the rollout, and %d more while idle", len(before), len(after)-len(before))
	}
	env.Must(statusHas(d.Fetch("/metrics"), `group="Other_Group"`, `trino_rollout_restarts_total{cause="rollout",group="trino",statefulset="a-worker",trino_cluster="a",trino_namespace="`+env.Namespace+`"} 8`))

	_, err := env.Kubectl("delete", "statefulset", "a-worker", "b-worker")
	env.Must(err)
	env.Eventually(func() error {
		names, err := env.Kubectl("get", "configmaps", "-o", "name")
		for _, gone := range []string{"status-other-group", "Other_Group", "a-worker"} {
			if strings.Contains(names+d.Fetch("/metrics")+strings.Join(statusServed(env, d).Daemon.Groups, ","), gone) {
				return fmt.Errorf("%s is still shown", gone)
			}
		}
		return err
	})
}

func TestStatusOfADryRunAndOfARejectedConfig(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick, "-dry-run")
	if g := statusReaches(env, d, model.CodeMaxUnavailable); g.Clusters[0].Sets[0].Pods != "oo" {
		t.Errorf("a dry run shows restarts that never happen: %+v", g)
	}
	env.Must(d.WriteConfig("setle: 1s"))
	env.Eventually(func() error {
		return statusHas(d.Fetch("/api/v1/status"), `"dryRun":true`, "config-rejected", "did you mean settle?")
	})
	statusStart(env, "status").exits(5)
}
