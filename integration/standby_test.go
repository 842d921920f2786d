package integration

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// lone is one cluster, a, under a daemon with its webhooks.
type lone struct {
	*site.Site
	hooks  *harness.Webhooks
	daemon *harness.Daemon
}

func standbyLone(t *testing.T, gateway bool, settings site.Settings, sets ...*appsv1.StatefulSet) lone {
	t.Parallel()
	s := lone{Site: site.New(harness.New(t), site.Options{NoGateway: !gateway})}
	s.CreateServing(sets...)
	settings.NoCanary, settings.Top = true, "repairAfter: 8s"
	s.hooks, s.daemon = s.GuardDeployments(s.Config(settings))
	s.ends(0)
	s.ResetHistory()
	return s
}

// standbyChart is how the official chart runs a cluster, with no gateway and no settings but shorter waits.
func standbyChart(t *testing.T, opts ...fleet.Option) lone {
	return standbyLone(t, false, site.Settings{}, fleet.Cluster("a", 2, append(opts, fleet.AsDeployment)...)...)
}

func (s lone) ends(code int, parts ...string) {
	s.T.Helper()
	statusSays(s.Env, "status", "a-coordinator")
	statusStart(s.Env, "wait", "--quiet-for=1s").exits(code, parts...)
}

func (s lone) wantImage(image string) {
	s.T.Helper()
	s.WaitRunning("a", site.Release{fleet.Coordinator: image, fleet.Worker: image})
	s.ends(0)
	s.WaitNothingLeft()
}

// own lists the UIDs of the pods that are not a standby's.
func (s lone) own() string {
	pods, err := s.Client.CoreV1().Pods(s.Namespace).List(s.Ctx, metav1.ListOptions{LabelSelector: "!" + model.LabelStandby})
	s.Must(err)
	var all []string
	for _, pod := range pods.Items {
		all = append(all, fmt.Sprint(pod.Name, " ", pod.UID, " ", pod.DeletionTimestamp))
	}
	return strings.Join(all, ", ")
}

func (s lone) wantUntouched(before string) {
	s.T.Helper()
	if now := s.own(); now != before {
		s.T.Fatalf("the cluster has the pods %s, and had %s", now, before)
	}
}

// awaitsLull changes the image of a busy cluster, and returns once its successor is waiting.
func (s lone) awaitsLull() (endQuery func(), standby []*corev1.Pod) {
	s.T.Helper()
	endQuery = s.BeginQuery("a")
	s.ChangeAll(fleet.Image(fleet.NewImage))
	s.daemon.WaitLog("msg=waiting", turnCode(model.CodeNeverIdle))
	return endQuery, s.WaitStandby(2)
}

// drain tries until the pod has gone, as kubectl does. The daemon deletes it itself.
func (s lone) drain(pod string) {
	s.T.Helper()
	s.Eventually(func() error {
		switch answer := s.Evict(pod); answer.Code {
		case http.StatusNotFound, http.StatusCreated:
			return nil
		default:
			time.Sleep(time.Second)
			return fmt.Errorf("the eviction of %s gets %+v", pod, answer)
		}
	})
}

func withoutHook(set *appsv1.StatefulSet) { set.Spec.Template.Spec.Containers[0].Lifecycle = nil }

func TestASuccessorTakesOverAtAQuietMoment(t *testing.T) {
	s := standbyChart(t)
	before := s.own()
	endQuery, standby := s.awaitsLull()
	statusSays(s.Env, "status", "has not been without a query since", "Let its users pause")
	statusSays(s.Env, "plan", "1 a a-coordinator-", "a standby takes over")
	s.wantUntouched(before)

	endQuery()
	s.wantImage(fleet.NewImage)
	if now := s.PodsOf("a-coordinator"); len(now) != 1 || now[0].UID != standby[0].UID {
		t.Errorf("the coordinator is %v, want the successor %s", now, standby[0].Name)
	}
	for _, name := range []string{"a-coordinator", "a-worker"} {
		if d := s.Deployment(name); d.Spec.Paused || d.Status.UpdatedReplicas != *d.Spec.Replicas {
			t.Errorf("%s is left as %+v", name, d.Status)
		}
	}
}

func TestWorkersWithoutAHookFollowASuccessorWhileUsersAreBack(t *testing.T) {
	s := standbyChart(t, withoutHook)
	s.ChangeAll(fleet.Image(fleet.NewImage))
	s.daemon.WaitLog("action=hand-over")
	s.WaitStandby(1)
	endQuery := s.BeginQuery("a")
	s.WaitRunning("a", site.Release{fleet.Coordinator: fleet.NewImage, fleet.Worker: fleet.NewImage})
	// The standby's own worker has no hook either.
	statusSays(s.Env, "status", "has not been idle for")
	s.WaitStandby(1)
	endQuery()
	s.wantImage(fleet.NewImage)
}

func TestABadReleaseIsRefusedWithNoRealPodTouched(t *testing.T) {
	for name, tc := range map[string]struct {
		change fleet.Option
		says   string
	}{
		"no start":      {fleet.Image("trino:broken"), "on a standby, pod a-"},
		"workers alone": {fleet.Only(fleet.Worker, site.ProbeError("Catalog 'hive' not found")), "on a standby, the probe fails"},
	} {
		t.Run(name, func(t *testing.T) {
			s := standbyChart(t)
			before := s.own()
			defer s.BeginQuery("a")()
			s.ChangeAll(tc.change)
			s.ends(3, tc.says)
			s.WaitNothingLeft()
			s.wantUntouched(before)
		})
	}
}

func TestACatalogInMemoryKeepsItsCoordinator(t *testing.T) {
	s := standbyChart(t)
	before := s.own()
	s.CreateCatalog("a", "sales")
	s.ChangeAll(fleet.Image(fleet.NewImage))
	s.ends(3, "lacks these catalogs: sales")
	s.wantUntouched(before)

	statusStart(s.Env, "promote", "a").exits(0)
	s.wantImage(fleet.NewImage)
}

func TestAStandbyFollowsARevertASecondChangeAndADrain(t *testing.T) {
	s := standbyChart(t)
	before := s.own()
	endQuery, first := s.awaitsLull()
	replaced := func(old []*corev1.Pod, image string) (pods []*corev1.Pod) {
		t.Helper()
		s.WaitFor("another standby, of "+image, func() bool {
			pods = s.WaitStandby(2)
			return !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
				return pod.Spec.Containers[0].Image != image || pod.UID == old[0].UID || pod.UID == old[1].UID
			})
		})
		return pods
	}

	s.drain(first[0].Name)
	second := replaced(first, fleet.NewImage)
	s.ChangeAll(fleet.Image("trino:newer"))
	replaced(second, "trino:newer")
	s.ChangeAll(fleet.Image(fleet.OldImage))
	s.wantImage(fleet.OldImage)
	s.wantUntouched(before)
	endQuery()
}

func TestAStandbyOutlivesItsLedgerAndItsLeaderButNotTheInstall(t *testing.T) {
	s := standbyChart(t)
	before := s.own()
	endQuery, first := s.awaitsLull()
	defer endQuery()
	s.daemon.Stop()
	s.Must(s.Client.CoreV1().ConfigMaps(s.Namespace).Delete(s.Ctx, "trino-rollout-ledger-"+fleet.Group, metav1.DeleteOptions{}))
	s.daemon = s.hooks.StartDaemon()
	s.daemon.WaitLog("remove pod " + first[0].Name)
	s.daemon.WaitLog("remove pod " + first[1].Name)
	s.daemon.WaitLog("msg=waiting", turnCode(model.CodeNeverIdle))
	statusStart(s.Env, "release", "--all").exits(1, "has a standby")

	s.daemon.Stop()
	s.Must(s.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(s.Ctx, s.hooks.Name(), metav1.DeleteOptions{}))
	s.WaitStandby(0)
	s.wantUntouched(before)
}

func TestASuccessorServesAnEvictionAndALabel(t *testing.T) {
	s := standbyChart(t)
	workers := s.PodsOf("a-worker")
	for _, ask := range []func(pod string){s.drain, func(pod string) { s.RequestDeletion(pod) }} {
		old := s.PodsOf("a-coordinator")[0]
		ask(old.Name)
		s.daemon.WaitLog("take over from " + old.Name)
		s.wantImage(fleet.OldImage)
	}
	if now := s.PodsOf("a-worker"); !slices.EqualFunc(now, workers, func(a, b corev1.Pod) bool { return a.UID == b.UID }) {
		t.Errorf("the workers were restarted too")
	}
}

func TestAClusterThatCannotBeCopiedTakesAnOrdinaryTurn(t *testing.T) {
	s := standbyChart(t, fleet.Only(fleet.Coordinator, func(set *appsv1.StatefulSet) {
		pod := &set.Spec.Template.Spec
		pod.Volumes = []corev1.Volume{{Name: "spill", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/spill"}}}}
		pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "spill", MountPath: "/spill"}}
	}))
	s.ChangeAll(fleet.Image(fleet.NewImage))
	s.WaitEvent("NoStandby", "would share the host's path /spill")
	s.wantImage(fleet.NewImage)
	s.WantSetOrder("a-worker", "a-worker", "a-coordinator")
}

func TestAStandbyStandsInForAClusterThatIsNeverQuiet(t *testing.T) {
	s := standbyLone(t, true, site.Settings{Trino: "standby: {workers: 50%}"}, fleet.Cluster("a", 4)...)
	endOld := s.BeginQuery("a")
	s.ChangeAll(fleet.Image(fleet.NewImage))
	s.WaitStep("a", model.StepDrain)
	standby := s.WaitStandby(3)
	endNew := s.BeginQueryOn(standby[0])
	evictionWant(s.Env, s.Evict(standby[1].Name), http.StatusTooManyRequests, "belongs to a standby")
	endOld()

	s.daemon.WaitLog("waiting for the queries on the standby")
	s.WaitStandby(3)
	endNew()
	s.wantImage(fleet.NewImage)
	backend := "a-standby-" + standby[0].Labels[model.LabelStandby]
	s.WantSwitches("add "+backend, "deactivate a", "activate a", "deactivate "+backend, "delete "+backend)
}

func TestAStandbyProvesAReleaseForEachOfSeveralClusters(t *testing.T) {
	s := standbyLone(t, true, site.Settings{Trino: "standby: {}"}, fleet.Clusters([]string{"a", "b"}, 1)...)
	before := s.own()
	s.ChangeAll(site.ProbeError("Catalog 'hive' not found"))
	s.ends(3, "on a standby, the probe fails")
	s.WaitNothingLeft()
	s.wantUntouched(before)
	s.WantSwitches()

	s.ChangeAll(site.ProbeError(""), fleet.Image(fleet.NewImage))
	s.wantImage(fleet.NewImage)
	s.WantSwitches("deactivate a", "activate a", "deactivate b", "activate b")
	made := map[string]int{}
	for _, line := range s.daemon.Lines("action=make") {
		made[line[len(line)-2:]]++
	}
	if want := map[string]int{`a"`: 4, `b"`: 2}; !maps.Equal(made, want) {
		t.Errorf("pods were made for %v, want %v", made, want)
	}
}

// Users come back as the last old worker leaves. Their queries wait for workers that the old coordinator never counts.
func TestQueriesThatCannotRunKeepNoCoordinator(t *testing.T) {
	s := standbyLone(t, false, site.Settings{}, fleet.Cluster("a", 1)...)
	s.ChangeAll(fleet.Image(fleet.NewImage))
	s.WaitDeleted("a-worker-0")
	s.Coordinator("a").Begin(coordinator.Query{User: "analyst", State: "WAITING_FOR_RESOURCES"})
	s.wantImage(fleet.NewImage)
}

func TestAClusterWhoseUsersStayGoesBackToOneVersion(t *testing.T) {
	s := standbyLone(t, false, site.Settings{Group: "progressDeadline: 12s"}, fleet.Cluster("a", 2, fleet.Delays(2*time.Second, 0))...)
	s.ChangeAll(fleet.Image(fleet.NewImage))
	s.WaitDeleted("a-worker-1")
	endQuery := s.BeginQuery("a")
	s.WaitRunning("a", site.Release{fleet.Coordinator: fleet.OldImage, fleet.Worker: fleet.OldImage})
	endQuery()
	s.wantImage(fleet.NewImage)
}
