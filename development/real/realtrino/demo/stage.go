package main

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/trino-rollout/trino-rollout/development/cluster/node"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/real/realtrino"
)

var clusters = []string{"a", "b"}

// stage is what one scene runs on.
type stage struct {
	options
	node      *node.Node
	namespace string

	site   *realtrino.Site
	daemon *realtrino.Daemon
}

// startClusters returns once both have answered a query and are in the gateway.
func (s *stage) startClusters(ctx context.Context, opts realtrino.Options) error {
	for _, name := range clusters {
		opts.Clusters = append(opts.Clusters, realtrino.Cluster{Name: name, Workers: 1, StatefulSets: s.statefulSets})
	}
	return s.start(ctx, opts)
}

func (s *stage) start(ctx context.Context, opts realtrino.Options) (err error) {
	opts.Namespace = s.namespace
	if err := s.node.CreateNamespace(ctx, s.namespace); err != nil {
		return err
	}
	if s.site, err = realtrino.New(ctx, s.node, opts); err != nil {
		return err
	}
	if opts.NoGateway {
		fmt.Println("One Helm release of Trino is starting, with no gateway.")
	} else {
		fmt.Printf("Two Helm releases of Trino are starting, behind %s.\n", s.site.Gateway)
	}
	if err := until(ctx, func() bool { return s.settled(ctx) }); err != nil {
		return err
	}
	return s.site.WarmUp(ctx)
}

func (s *stage) settled(ctx context.Context) bool {
	return fleet.Fleet{Client: s.node.Client, Namespace: s.namespace}.RolledOut(ctx) == nil && s.site.Routed() == nil
}

func (s *stage) startDaemon(ctx context.Context, config string) (err error) {
	if s.daemon, err = s.site.InstallDaemon(ctx, config); err == nil {
		fmt.Printf("Helm has installed trino-rollout, with no values but these:\n\n%s\n", s.daemon.Values)
	}
	return err
}

func (s *stage) logs(ctx context.Context) (logs string) {
	if s.site != nil {
		logs = s.site.Logs(ctx)
	}
	if s.daemon != nil {
		logs += s.daemon.Log(ctx)
	}
	return logs
}

func until(ctx context.Context, done func() bool) error {
	return wait.PollUntilContextCancel(ctx, time.Second, false, func(context.Context) (bool, error) { return done(), nil })
}
