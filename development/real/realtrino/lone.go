package realtrino

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/node"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Lone is a site of one cluster, a, that is ready for its first Change.
func Lone(gateway bool, from, to Release) Options {
	return Options{Clusters: []Cluster{{Name: "a", Workers: 1}}, Plain: true, NoGateway: !gateway, From: from, To: to, Values: []Values{Setting(0)}}
}

// After returns what a Lone site has after n changes. The odd ones are of a setting, and the even ones of version.
func (s *Site) After(n int) (Release, []Values) {
	release := []Release{s.opts.From, s.opts.To}[n/2%2]
	return release, []Values{release.Image(), Setting((n + 1) / 2)}
}

// Change makes the nth, and returns once it is over and the nodes say that they run it. The daemon may be nil.
func (s *Site) Change(ctx context.Context, d *Daemon, n int) error {
	release, values := s.After(n)
	if err := s.Upgrade(ctx, values...); err != nil {
		return err
	}
	if d != nil {
		if out, err := d.Wait(ctx); err != nil {
			return fmt.Errorf("%s%w", out, err)
		}
	}
	err := node.Until(ctx, func() error {
		return errors.Join(fleet.Fleet{Client: s.node.Client, Namespace: s.opts.Namespace}.RolledOut(ctx), s.OnlyOwnPods(ctx))
	})
	if got, unknown := s.Running(ctx, "a"); err == nil && got != release {
		return errors.Join(fmt.Errorf("the cluster runs %q, and should run %s", got, release), unknown)
	}
	return err
}

// OnlyOwnPods returns nil if a Lone site has no pod that is terminating, or a standby's.
func (s *Site) OnlyOwnPods(ctx context.Context) error {
	pods, err := s.Pods(ctx, "a")
	if i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil || pod.Labels[model.LabelStandby] != "" }); i >= 0 {
		return fmt.Errorf("pod %s is still there", pods[i].Name)
	}
	return err
}
