// Package harness gives a test a namespace on a real control plane, with a fleet, a recorder and daemons.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestRolls(t *testing.T) {
//		t.Parallel()
//		env := harness.New(t)
//		env.CreateClusters(2, "a", "b")
//		env.ChangeAll(fleet.Image(fleet.NewImage))
//		env.StartDaemon(harness.Quick)
//		env.WaitRolledOut()
//		env.WantOneSetAtATime()
//	}
//
// Its methods fail the test on an error, so call them from the test's own goroutine.
package harness

import (
	"context"
	"sync"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
)

type platform struct {
	plane   *controlplane.Plane
	kubelet *kubelet.Kubelet
}

func startPlatform(opts controlplane.Options) (*platform, error) {
	plane, err := controlplane.Start(context.Background(), opts)
	if err != nil {
		return nil, err
	}
	nodes, err := kubelet.Start(context.Background(), plane.Client)
	if err != nil {
		plane.Stop()
		return nil, err
	}
	return &platform{plane: plane, kubelet: nodes}, nil
}

func (p *platform) stop() {
	p.kubelet.Stop()
	p.plane.Stop()
}

var shared struct {
	once     sync.Once
	platform *platform
	err      error
}

// Main runs a package's tests, and then stops the shared control plane if one of them started it.
func Main(m *testing.M) {
	m.Run()
	if shared.platform != nil {
		shared.platform.stop()
	}
}

// New returns a fresh namespace on the package's shared control plane.
func New(t testing.TB) *Env {
	t.Helper()
	shared.once.Do(func() { shared.platform, shared.err = startPlatform(controlplane.Options{}) })
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return newEnv(t, shared.platform)
}

// NewIsolated returns a namespace on a control plane of its own, which costs some seconds. It is for a test that
// would disturb the others: one that watches all namespaces, restarts the API server or has thousands of pods.
func NewIsolated(t testing.TB, opts controlplane.Options) *Env {
	t.Helper()
	own, err := startPlatform(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(own.stop)
	return newEnv(t, own)
}
