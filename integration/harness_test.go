package integration

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// The control. It also shows that the recorder sees what the other tests rule out.
func TestPlainKubernetesTakesAllCoordinatorsDown(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Clusters([]string{"a", "b", "c"}, 2, fleet.RollingUpdate)...)
	env.Must(env.Fleet.Budget(env.Ctx, "coordinators", 1, map[string]string{fleet.RoleLabel: fleet.Coordinator}))
	// The new coordinators start only when told to, so that the speed of the machine decides nothing.
	var starts []func()
	for _, pod := range []string{"a-coordinator-0", "b-coordinator-0", "c-coordinator-0"} {
		starts = append(starts, env.Inject(pod, kubelet.NeverReturns))
	}

	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.WaitFor("all coordinators to be down", func() bool { return env.Recorder.History().MostCoordinatorsDown() == 3 })
	for _, start := range starts {
		start()
	}
	env.WaitRolledOut()
	env.WantEachRestartedOnce(9)
	if most := env.History().MostSetsDown(); most < 3 {
		t.Errorf("%d sets were down at once, want at least 3", most)
	}
}

func TestShippedAccountIsNoAdministrator(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	client, err := kubernetes.NewForConfig(env.Install())
	env.Must(err)

	if _, err := client.CoreV1().Pods(env.Sibling().Namespace).List(env.Ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Fatalf("listing the pods of another namespace gave %v, want it forbidden", err)
	}
	env.WaitFor("the refusal to be audited", func() bool {
		requests := env.Requests()
		return len(requests) == 1 && requests[0].Verb == "list" && requests[0].Resource == "pods" && requests[0].Code == 403
	})
}

// listeners is a runtime whose pods are open ports.
type listeners struct{ open atomic.Int32 }

type listenerPod struct {
	net.Listener
	runtime *listeners
}

func (l *listeners) Start(_ context.Context, pod *corev1.Pod) (kubelet.Container, error) {
	port, err := net.Listen("tcp", net.JoinHostPort(pod.Status.PodIP, "8080"))
	if err != nil {
		return nil, err
	}
	l.open.Add(1)
	return listenerPod{Listener: port, runtime: l}, nil
}

func (listenerPod) Ready(context.Context) bool { return true }

func (p listenerPod) Stop(context.Context) {
	p.Close()
	p.runtime.open.Add(-1)
}

func TestKubeletRunsPodsOnTheirOwnAddresses(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	var runtime listeners
	detach := env.Kubelet.Attach(env.Namespace, &runtime)
	env.Create(fleet.Set("a", fleet.Worker, 0, env.OnOwnNodes))
	node := env.AddNode("own")
	env.Change("a-worker", fleet.Replicas(2))
	env.WaitRolledOut()

	finish := env.Inject("a-worker-0", kubelet.StuckTerminating)
	_, err := env.Kubectl("delete", "pod", "a-worker-0", "--wait=false")
	env.Must(err)
	pod := env.Pod("a-worker-0")
	if pod.Spec.NodeName != node {
		t.Errorf("the pod is on %s, want %s", pod.Spec.NodeName, node)
	}
	env.Consistently(time.Second, func() error {
		conn, err := net.Dial("tcp", net.JoinHostPort(pod.Status.PodIP, "8080"))
		if err != nil {
			return err
		}
		return conn.Close()
	})
	finish()
	env.WaitRestarted("a-worker-0")
	if open := runtime.open.Load(); open != 2 {
		t.Errorf("%d ports are open, want 2", open)
	}
	detach()
	if open := runtime.open.Load(); open != 0 {
		t.Errorf("%d ports are open after detaching", open)
	}
}

func TestThroughoutOutlastsATimerThatIsDue(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a")
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	env.WaitObserved("a-worker")
	env.StartDaemon(harness.NoTrino + "settle: 4s").WaitLog("code=settling")

	env.ThroughTimers(time.Minute/2, func() error { return nil })
	env.WantOrder("a-worker-0")
}
