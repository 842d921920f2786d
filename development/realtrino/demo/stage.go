package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/trino-rollout/trino-rollout/development/controlplane"
	"github.com/trino-rollout/trino-rollout/development/daemon"
	"github.com/trino-rollout/trino-rollout/development/fleet"
	"github.com/trino-rollout/trino-rollout/development/kubelet"
	"github.com/trino-rollout/trino-rollout/development/manifests"
	"github.com/trino-rollout/trino-rollout/development/process"
	"github.com/trino-rollout/trino-rollout/development/realtrino"
)

var clusters = []realtrino.Cluster{{Name: "a", Workers: 1}, {Name: "b", Workers: 1}}

// stage is what one scene runs on.
type stage struct {
	options
	plane     *controlplane.Plane
	nodes     *kubelet.Kubelet
	namespace string

	site    *realtrino.Site
	sets    fleet.Fleet
	daemon  *daemon.Daemon
	closers []func()
}

// startClusters returns once both have answered a query and are in the gateway.
func (s *stage) startClusters(ctx context.Context, opts realtrino.Options, sets ...fleet.Option) (err error) {
	opts.Namespace, opts.Clusters = s.namespace, clusters
	if s.site, err = realtrino.New(ctx, opts); err != nil {
		return err
	}
	s.closers = append(s.closers, s.site.Close, s.nodes.Attach(s.namespace, s.site))
	s.sets = fleet.Fleet{Client: s.plane.Client, Namespace: s.namespace}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
	if _, err := s.plane.Client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return err
	}
	kind := "StatefulSets"
	if s.deployments {
		kind, sets = "Deployments", append(sets, fleet.AsDeployment)
	}
	fmt.Printf("Starting two clusters, as %s, behind %s.\n", kind, s.site.Gateway)
	if err := s.sets.Create(ctx, s.site.Sets(sets...)...); err != nil {
		return err
	}
	if err := until(ctx, func() bool { return s.settled(ctx) }); err != nil {
		return err
	}
	return s.site.WarmUp(ctx)
}

func (s *stage) settled(ctx context.Context) bool {
	return s.sets.RolledOut(ctx) == nil && s.site.Routed() == nil
}

// startDaemon installs the shipped manifests, with the webhooks where Deployments need them.
func (s *stage) startDaemon(ctx context.Context, config string) error {
	params := manifests.Params{Namespace: s.namespace, Config: config, Webhooks: s.deployments, Deployments: s.deployments}
	api, err := daemon.Install(ctx, s.plane, params)
	if err != nil {
		return err
	}
	dir, remove, err := process.TempDir("demo")
	if err != nil {
		return err
	}
	s.closers = append(s.closers, remove)
	opts := daemon.Options{Dir: dir, API: api, Namespace: s.namespace, Config: config}
	if s.deployments {
		address, err := process.FreeAddress()
		if err != nil {
			return err
		}
		service, err := daemon.ExposeWebhooks(ctx, s.plane.Client, params)
		if err != nil {
			return err
		}
		s.closers = append(s.closers, service.Close)
		service.Route(address)
		opts.Flags = []string{"-webhook.listen-address=" + address, "-kubernetes.deployments"}
	}
	if s.daemon, err = daemon.New(opts); err != nil {
		return err
	}
	if err := s.daemon.Start(); err != nil {
		return err
	}
	s.closers = append(s.closers, s.daemon.Kill)
	if err := s.daemon.WaitReady(ctx); err != nil {
		return err
	}
	// The API server learns of the webhooks' certificate a moment later.
	return until(ctx, func() bool {
		dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
		_, err := s.plane.Client.AppsV1().StatefulSets(s.namespace).Create(ctx, fleet.Set("no-such", fleet.Worker, 0), dryRun)
		return err == nil
	})
}

func (s *stage) logs() (logs string) {
	if s.site != nil {
		logs = s.site.Logs()
	}
	if s.daemon != nil {
		logs += "--- trino-rollout\n" + s.daemon.Log()
	}
	return logs
}

func (s *stage) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

func until(ctx context.Context, done func() bool) error {
	return wait.PollUntilContextCancel(ctx, time.Second, false, func(context.Context) (bool, error) { return done(), nil })
}
