// Package scaledown judges a cut in a set's replicas while the API server waits, and picks the workers that go.
// It fails open: an autoscaler must work while Trino does not answer.
package scaledown

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/turn"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

// Coordinator is what is asked of one.
type Coordinator interface {
	Load(ctx context.Context, notBefore time.Time) (model.Queries, time.Time, error)
	Remaining(ctx context.Context, notBefore time.Time) (model.Queries, time.Time, error)
	Tasks(ctx context.Context) (map[model.Node]int, error)
}

// Cut is a set's scaling to fewer replicas.
type Cut struct {
	Snapshot *model.Snapshot
	Set      *model.Set
	Replicas int
	// Coordinators are those of its cluster that could be running queries.
	Coordinators []Coordinator
}

// New finds the coordinators to ask. There are none with `trino: null`.
func New(snap *model.Snapshot, set *model.Set, replicas int) Cut {
	cut := Cut{Snapshot: snap, Set: set, Replicas: replicas}
	for _, other := range set.Cluster.Sets {
		for _, pod := range other.Slots {
			if other.Role != model.Coordinator || !snap.Contacts(set.Cluster) || pod == nil || pod.IP == "" || pod.Terminating {
				continue
			}
			settings := snap.RulesOf(set.Cluster.Key).Trino
			place := config.Place{Cluster: set.Cluster.Name, Namespace: set.Namespace, Service: other.ServiceName, Pod: pod.Name}
			cut.Coordinators = append(cut.Coordinators, trino.Coordinator{Config: settings, IP: pod.IP, Ports: pod.Ports, DNSName: settings.CertificateName(snap.Config, place)})
		}
	}
	return cut
}

// Refusal says why the cut would fail queries. unknown is why that could not be ruled out.
func (c Cut) Refusal(ctx context.Context) (no model.Reason, unknown error) {
	cluster := c.Set.Cluster
	if cluster.Replicas(c.Set.Role)-c.Set.Replicas+c.Replicas > 0 || cluster.FailsQueries(c.Snapshot.Now) {
		return no, nil
	}
	work := ""
	for _, coordinator := range c.Coordinators {
		ask := coordinator.Load
		// Between two statements, and after the last, a client needs no worker but may still need the coordinator.
		if c.Set.Role == model.Coordinator {
			ask = coordinator.Remaining
		}
		load, _, err := ask(ctx, time.Time{})
		work, unknown = cmp.Or(work, load.Work(c.Snapshot.Now)), errors.Join(unknown, err)
	}
	//guard:scale-to-zero
	if work != "" {
		return model.Because(model.CodeBusy,
			"scaling %s to zero would leave cluster %s without a %s; wait until it is idle, or run `trino-rollout expedite %s --for 10m --keep-queries=false` to let its queries fail",
			c.Set.Name, cluster.Name, c.Set.Role, cluster.Name).With("%s", work), nil
	}
	if unknown != nil {
		unknown = fmt.Errorf("cannot see whether cluster %s is running queries: %w", cluster.Name, unknown)
	}
	return no, unknown
}

// LeastBusy picks the Ready workers that should go. It picks none where Kubernetes leaves no choice: a StatefulSet
// drops its highest ordinals, and a ReplicaSet its unready pods first.
func (c Cut) LeastBusy(ctx context.Context) ([]*model.Pod, error) {
	ready := slices.DeleteFunc(slices.Concat(c.Set.Slots, c.Set.Surplus), func(pod *model.Pod) bool { return pod == nil || !pod.Ready || pod.Terminating })
	if c.Set.Kind() == model.KindStatefulSet || c.Set.Role != model.Worker || c.Replicas == 0 || len(ready) <= c.Replicas || len(c.Coordinators) == 0 {
		return nil, nil
	}
	load := make(map[*model.Pod]int, len(ready))
	for _, coordinator := range c.Coordinators {
		tasks, err := coordinator.Tasks(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot see which workers of cluster %s are busy: %w", c.Set.Cluster.Name, err)
		}
		for node, count := range tasks {
			if i := slices.IndexFunc(ready, turn.Names(node)); i >= 0 {
				load[ready[i]] += count
			}
		}
	}
	// Among equals an outdated pod goes, which saves its restart.
	current := func(pod *model.Pod) int {
		if c.Set.Outdated(pod) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(ready, func(a, b *model.Pod) int { return cmp.Or(load[a]-load[b], current(a)-current(b)) })
	return ready[:len(ready)-c.Replicas], nil
}
