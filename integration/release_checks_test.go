package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// checksReceiver is a server of the test's own, whose URL is a secret.
type checksReceiver struct {
	file string

	mu     sync.Mutex
	bodies []checksPost
}

// checksPost has the fields of both a hook's call and a notice.
type checksPost struct{ Cluster, Coordinator, Release, Event, Group, Text string }

func checksListen(env *harness.Env, answer func(checksPost) int) *checksReceiver {
	r := &checksReceiver{file: filepath.Join(env.T.TempDir(), "url")}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var post checksPost
		if err := json.NewDecoder(req.Body).Decode(&post); err != nil {
			env.T.Error(err)
		}
		r.mu.Lock()
		r.bodies = append(r.bodies, post)
		r.mu.Unlock()
		http.Error(w, req.URL.Path, answer(post))
	}))
	env.T.Cleanup(server.Close)
	env.Must(os.WriteFile(r.file, []byte(server.URL+"/confidential\n"), 0o600))
	return r
}

func (r *checksReceiver) posts() []checksPost {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.bodies)
}

func TestChecksAreOnByDefaultAndSayWhatTheyCouldNotTell(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(1, "a", "b")
	notices := checksListen(s.Env, func(checksPost) int { return http.StatusOK })
	_, d := s.GuardDeployments(s.Config(site.Settings{Top: fmt.Sprintf("notify: [{urlFile: %q}]", notices.file)}))
	statusStart(s.Env, "wait").exits(0)

	s.ChangeClusters(fleet.Image(fleet.NewImage), "a", "b")
	statusStart(s.Env, "wait").exits(0)
	const said = "unchecked by rehearsal (there was no recent query to validate), canary (it has had no user in the last hour); passed start, probe"
	t.Log(statusSays(s.Env, "status", "[unchecked by rehearsal and canary]", "a, b: "+said))
	statusSays(s.Env, "history", said)
	s.WaitFor("a notice to say so", func() bool {
		return slices.ContainsFunc(notices.posts(), func(p checksPost) bool { return strings.Contains(p.Text, said) })
	})

	users := releaseLoad(s, []string{"a", "b"}, releaseLight, releaseOrders)
	s.ChangeClusters(fleet.Image("trino:nocatalog"), "a", "b")
	releaseVerdict(d, "a", model.VerdictUndone)
	statusSays(s.Env, "status", "a: failed rehearsal; passed start, probe")
	statusSays(s.Env, "history", "CATALOG_NOT_FOUND; failed rehearsal; passed start, probe")
	if sent, failed := users.count(releaseOrders); failed > 0 {
		t.Errorf("%d of %d queries failed", failed, sent)
	}
}

func TestChecksRefuseAReleaseOnWhichQueriesHangOrAreSlow(t *testing.T) {
	t.Parallel()
	for found, took := range map[string]time.Duration{"queries hung": time.Hour, "queries took over 3 times as long": time.Second} {
		t.Run(found, func(t *testing.T) {
			t.Parallel()
			s := site.New(harness.New(t), site.Options{})
			s.CreateClusters(1, "a", "b")
			d := s.StartDaemon(s.Config(site.Settings{Group: "onBadRelease: hold", Trino: "canary: {for: 10s}"}))
			users := releaseLoad(s, []string{"a", "b"}, releaseLight, releaseOrders, releaseHeavy, releaseDropped)
			users.slow(took)
			s.WaitFor("enough queries", func() bool { sent, _ := users.count(releaseLight); return sent >= 60 })
			s.ChangeClusters(fleet.Image("trino:slow"), "a", "b")
			releaseVerdict(d, "a", model.VerdictBad, "check=canary", found)
			s.WaitFor("a to leave", func() bool { return !s.Gateway.Active("a") })
			s.WantOrder("a-worker-0", "a-coordinator-0")
		})
	}
}

func TestChecksRefuseACoordinatorThatKeepsRunningOutOfMemory(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(1, "a", "b")
	_, d := s.GuardDeployments(s.Config(site.Settings{}))
	releaseLoad(s, []string{"a", "b"}, releaseLight, releaseOrders)
	for _, set := range []string{"a-coordinator", "b-coordinator"} {
		s.Change(set, fleet.PodAnnotation(kubelet.CrashAfter, "12s"))
	}
	releaseVerdict(d, "a", model.VerdictBad, "check=restarts")
	releaseVerdict(d, "a", model.VerdictUndone)
	s.WaitRouted("a")
	s.WantStill("a-coordinator-0", "a-coordinator-0")
}

func TestChecksHoldARehearsalThatMayNotImpersonate(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(1, "a", "b")
	d := s.StartDaemon(s.Config(site.Settings{Trino: fmt.Sprintf("passwordFile: %q, rehearse: {asOwner: true}, canary: null", s.GatewayPasswordFile)}))
	releaseLoad(s, []string{"a", "b"}, releaseLight)
	for _, cluster := range []string{"a", "b"} {
		s.Script(cluster, func(script *coordinator.Script) { script.NoImpersonation = true })
	}
	s.ChangeClusters(fleet.Image(fleet.NewImage), "a", "b")
	statusReaches(s.Env, d, model.CodeCheckUnable, "let user trino-rollout impersonate")
	s.WantStill("a-worker-0", "a-coordinator-0")
	statusStart(s.Env, "promote", "a").exits(0, "accepted")
	s.WaitRestarted("b-coordinator-0")
}

func TestChecksKeepADrainFromTakingTheLastCopyOfACatalog(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	writeConfigMap(s.Env, "config", "config.properties", "catalog.management=dynamic\ncatalog.store=memory")
	s.CreateServing(fleet.Clusters([]string{"a", "b"}, 1, mountConfigMap("config"))...)
	_, d := s.GuardDeployments(s.Config(site.Settings{}))
	statusStart(s.Env, "wait").exits(0)
	doctor := statusStart(s.Env, "doctor")
	_ = doctor.Wait() // The stand-ins have other faults.
	s.Must(statusHas(doctor.output(), "cluster a keeps what CREATE CATALOG makes in memory"))
	s.CreateCatalog("a", "shop")
	s.CreateCatalog("b", "shop")

	s.WaitEvicted("a-coordinator-0")
	statusReaches(s.Env, d, model.CodeCatalogLost, "without these catalogs: shop")
	s.WaitRefused("b-coordinator-0", "cluster a")
	s.WantSwitches("deactivate a")

	s.CreateCatalog("a", "shop")
	s.WaitEvicted("b-coordinator-0")
	statusSays(s.Env, "status", "cluster b has restarted without these catalogs: shop")
	statusStart(s.Env, "promote", "b").exits(0, "without its lost catalogs")
	statusStart(s.Env, "wait").exits(0)
	s.WantSwitches("deactivate a", "activate a", "deactivate b", "activate b")
}

func TestChecksCallTheHookOnceForEachRestartAndObeyIt(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(2, "a", "b")
	s.CreateCatalog("a", "shop")
	var answers sync.Map
	hook := checksListen(s.Env, func(p checksPost) int {
		if s.Gateway.Active(p.Cluster) {
			t.Errorf("cluster %s is in the gateway before its hook has passed", p.Cluster)
		}
		if status, ok := answers.LoadAndDelete(p.Cluster); ok {
			return status.(int)
		}
		s.CreateCatalog(p.Cluster, "shop")
		return http.StatusOK
	})
	_, d := s.GuardDeployments(s.Config(site.Settings{Trino: fmt.Sprintf("hook: {urlFile: %q}", hook.file)}))
	statusStart(s.Env, "wait").exits(0)
	called := func(want string) {
		t.Helper()
		got := ""
		for _, p := range hook.posts() {
			got += p.Cluster
		}
		if got != want {
			t.Fatalf("the hook was called for %q, want %q", got, want)
		}
	}

	s.WaitEvicted("a-coordinator-0")
	s.WaitRestarted("a-coordinator-0")
	statusStart(s.Env, "wait").exits(0)
	called("a")
	if got, want := hook.posts()[0].Coordinator, "http://"+s.Pod("a-coordinator-0").Status.PodIP+":8080"; got != want {
		t.Errorf("the hook is told of %s, want %s", got, want)
	}

	answers.Store("b", http.StatusServiceUnavailable)
	s.ChangeClusters(fleet.Image(fleet.NewImage), "a", "b")
	statusReaches(s.Env, d, model.CodeHookFailed, "HTTP 503")
	statusStart(s.Env, "wait").exits(0)
	called("aabb")
	statusSays(s.Env, "status", "passed start, hook, probe, catalogs")

	answers.Store("a", http.StatusUnprocessableEntity)
	s.ChangeClusters(fleet.Image("trino:next"), "a", "b")
	releaseVerdict(d, "a", model.VerdictBad, "check=hook", "HTTP 422")
	releaseVerdict(d, "a", model.VerdictUndone)
	called("aabbaa")
	releaseWantNoText(s, d)
}

func TestChecksShowARevokedPasswordAndRestartAllMendsIt(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	s.CreateClusters(1, "a", "b")
	d := s.StartDaemon(s.Config(site.Settings{Top: "repairAfter: 10s"}))
	p := mixinStart(s.Env, d.Address)
	statusStart(s.Env, "wait").exits(0)

	// Only a coordinator that starts from now on has the new password.
	for _, cluster := range []string{"a", "b"} {
		s.Fail(cluster, "password authentication failed")
	}
	statusReaches(s.Env, d, model.CodeProbeFailed, "password authentication failed")
	s.Must(statusHas(p.firing("ClusterFailing"), "has the code probe-failed"))
	s.WantStill()
	s.WantSwitches()

	statusStart(s.Env, "restart", "--all").exits(0, "b-coordinator")
	statusStart(s.Env, "wait").exits(0)
	s.WantOrder("a-worker-0", "a-coordinator-0", "b-worker-0", "b-coordinator-0")
	p.firing()
	s.Forgive() // A cluster that fails every query has taken another's place.
}
