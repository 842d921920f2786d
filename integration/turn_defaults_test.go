package integration

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/coordinator"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func onPort(port int32) fleet.Option {
	return func(set *appsv1.StatefulSet) { set.Spec.Template.Spec.Containers[0].Ports[0].ContainerPort = port }
}

func TestWithNoSettingsABusyCoordinatorIsFoundAndWaitedFor(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{NoGateway: true})
	s.CreateServing(fleet.Cluster("a", 1, onPort(8091))...)
	s.Create(fleet.Set("cache", "server", 1))
	endQuery := s.BeginQuery("a")
	s.Change("cache-server", fleet.Image(fleet.NewImage))
	d := s.StartDaemon("")
	s.WaitRolledOut("cache-server")

	// The old pod is asked on its own port, and its successor on the new one.
	s.Change("a-coordinator", onPort(8092))
	d.WaitLog("msg=waiting", turnCode(model.CodeBusy))
	s.WantOrder("cache-server-0")
	endQuery()
	s.WaitDone()
	s.WantOrder("cache-server-0", "a-coordinator-0")
}

func TestACoordinatorThatWantsALoginHoldsItsClusterAndSaysWhatToAdd(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{NoGateway: true})
	s.CreateClusters(1, "a", "b")
	for _, cluster := range []string{"a", "b"} {
		s.Script(cluster, func(script *coordinator.Script) {
			script.Password, script.NeedsHTTPS, script.ProcessForwarded = "secret", true, true
		})
	}
	s.ChangeAll(fleet.Image(fleet.NewImage))
	d := s.StartDaemon("settle: 500ms")
	d.WaitLog("msg=waiting", turnCode(model.CodeTrinoUnknown), "`passwordFile`", "X-Forwarded-Proto: https", "`trino: null`")
	s.WantStill()
	s.WantOrder()

	password := filepath.Join(t.TempDir(), "password")
	s.Must(os.WriteFile(password, []byte("secret"), 0o600))
	s.Must(d.WriteConfig(s.Config(site.Settings{Trino: "passwordFile: " + password + ", headers: {X-Forwarded-Proto: https}"})))
	s.WaitDone()
}

func TestWorkersWithoutAHookRestartOutOfTheGateway(t *testing.T) {
	t.Parallel()
	s := site.New(harness.New(t), site.Options{})
	var hook *corev1.Lifecycle
	s.CreateServing(fleet.Clusters([]string{"a", "b"}, 2, fleet.Only(fleet.Worker, func(set *appsv1.StatefulSet) {
		hook, set.Spec.Template.Spec.Containers[0].Lifecycle = set.Spec.Template.Spec.Containers[0].Lifecycle, nil
	}))...)
	endQuery := s.BeginQuery("a")
	s.Change("a-worker", func(set *appsv1.StatefulSet) { set.Spec.Template.Spec.Containers[0].Lifecycle = hook })
	s.StartDaemon(s.Config(site.Settings{})).WaitLog("msg=waiting", turnCode(model.CodeBusy))
	endQuery()
	s.WaitDone()

	// With their hook they restart in service.
	s.RequestDeletion("a-worker-0")
	s.WaitFor("a third restart", func() bool { return len(s.History().Deletions) == 3 })
	s.WaitDone()
	s.WantSwitches("deactivate a", "activate a")
}

// stubborn runs workers that stay ACTIVE whatever their hook asks, until they are killed.
type stubborn struct{ killed chan struct{} }

type stubbornWorker struct {
	*coordinator.Coordinator
	stubborn
}

func (s stubborn) Start(_ context.Context, pod *corev1.Pod) (kubelet.Container, error) {
	if pod.Labels[fleet.RoleLabel] != fleet.Worker {
		return nil, nil
	}
	server, err := coordinator.Start(coordinator.Options{Address: net.JoinHostPort(pod.Status.PodIP, "8080"), Script: coordinator.Script{NotCoordinator: true}})
	return stubbornWorker{server, s}, err
}

func (stubbornWorker) Ready(context.Context) bool { return true }

func (w stubbornWorker) Stop(ctx context.Context) {
	select {
	case <-w.killed:
	case <-ctx.Done():
	}
	w.Close()
}

func TestAWorkerThatStaysActiveIsKilledOutOfTheGateway(t *testing.T) {
	t.Parallel()
	workers := stubborn{make(chan struct{})}
	s := site.New(harness.New(t), site.Options{Others: workers})
	s.CreateServing(fleet.Clusters([]string{"a", "b"}, 2, fleet.Grace(600))...)
	d := s.StartDaemon(s.Config(site.Settings{}))
	s.RequestDeletion("a-worker-1")
	d.WaitLog("msg=warning", turnCode(model.CodePreStopFailed), "stayed ACTIVE")
	s.WaitStep("a", model.StepRestart)
	s.WantSwitches("deactivate a")
	close(workers.killed)
	s.WaitRestarted("a-worker-1")
	s.WaitDone()
	s.WantSwitches("deactivate a", "activate a")
}
