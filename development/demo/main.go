// Command demo changes three Trino-shaped clusters at once on a local control plane, first under plain Kubernetes and
// then under trino-rollout, as StatefulSets and as Helm releases.
// With -stay it leaves the fleet and the daemon running instead.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

const (
	workers = 3
	config  = "settle: 2s\nrepairAfter: 10s\ndefaults: {trino: null}\n"
	// patience bounds each wait, so that the demo ends by itself whatever happens.
	patience = 3 * time.Minute
)

var clusters = []string{"adhoc", "etl", "reports"}

func main() {
	stay := flag.Bool("stay", false, "leave the fleet and the daemon running until Ctrl-C")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	show := compare
	if *stay {
		show = leaveRunning
	}
	if err := run(ctx, show); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// stage is what both shows stand on.
type stage struct {
	plane  *controlplane.Plane
	dir    string
	screen *screen
}

func run(ctx context.Context, show func(context.Context, stage) error) error {
	s := stage{screen: newScreen(os.Stdout)}
	s.screen.note("Building trino-rollout, and starting etcd, kube-apiserver, kube-controller-manager and kube-scheduler.")
	s.screen.note("The kubelet is a stand-in: no container runs, and a pod takes 1s to stop and 1s to start.")
	if _, err := daemon.Binary(); err != nil {
		return err
	}
	dir, remove, err := process.TempDir("demo")
	if err != nil {
		return err
	}
	defer remove()
	s.dir = dir
	if s.plane, err = controlplane.Start(ctx, controlplane.Options{}); err != nil {
		return err
	}
	defer s.plane.Stop()
	nodes, err := kubelet.Start(ctx, s.plane.Client)
	if err != nil {
		return err
	}
	defer nodes.Stop()
	return show(ctx, s)
}

// createNamespace makes one with a budget that asks for one coordinator to stay.
func (s stage) createNamespace(ctx context.Context, name string) (fleet.Fleet, error) {
	f := fleet.Fleet{Client: s.plane.Client, Namespace: name}
	if _, err := f.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
		return f, err
	}
	return f, f.Budget(ctx, "coordinators", 1, map[string]string{fleet.RoleLabel: fleet.Coordinator})
}

// createFleet makes the clusters, and waits until they are up.
func (s stage) createFleet(ctx context.Context, namespace string, opts ...fleet.Option) (fleet.Fleet, error) {
	f, err := s.createNamespace(ctx, namespace)
	if err != nil {
		return f, err
	}
	if err := f.Create(ctx, fleet.Clusters(clusters, workers, append(opts, fleet.Delays(time.Second, time.Second))...)...); err != nil {
		return f, err
	}
	return f, poll(ctx, func(ctx context.Context) (bool, error) { return f.RolledOut(ctx) == nil, nil })
}

func (s stage) startDaemon(ctx context.Context, params manifests.Params) (*daemon.Daemon, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	params.Config = config
	api, err := daemon.Install(ctx, s.plane, params)
	if err != nil {
		return nil, err
	}
	var flags []string
	if params.Deployments {
		address, err := process.FreeAddress()
		if err != nil {
			return nil, err
		}
		// It listens until the demo ends.
		service, err := daemon.ExposeWebhooks(ctx, s.plane.Client, params)
		if err != nil {
			return nil, err
		}
		service.Route(address)
		flags = []string{"-kubernetes.deployments", "-webhook.listen-address=" + address}
	}
	d, err := daemon.New(daemon.Options{Dir: s.dir, API: api, Namespace: params.Namespace, Config: config, Flags: flags})
	if err != nil {
		return nil, err
	}
	if err := d.Start(); err != nil {
		return nil, err
	}
	if err := d.WaitReady(ctx); err != nil {
		d.Kill()
		return nil, fmt.Errorf("%w\n%s", err, d.Log())
	}
	return d, nil
}

func poll(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, done)
}
