package kube

import (
	"context"
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// PodFinder reads the pods of sets of any kind live. It reads those of a namespace's StatefulSets only once.
// The zero value is ready for use.
type PodFinder struct {
	byNamespace map[string]map[string][]*model.Pod
}

// Find returns a set with its pods seated, and all of those pods, with a slot or without.
func (f *PodFinder) Find(ctx context.Context, c *Client, found *model.SetObject) (*model.Set, []*model.Pod, error) {
	set := &model.Set{SetObject: found}
	if found.Kind() == model.KindDeployment {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		read, pods, err := c.alone().Read(ctx, found)
		if err != nil {
			return nil, nil, err
		}
		set.SetObject = read
		read.Workload.Seat(set, pods, &model.Ledger{}, time.Now())
		return set, slices.DeleteFunc(slices.Concat(set.Slots, set.Surplus), func(pod *model.Pod) bool { return pod == nil }), nil
	}
	if f.byNamespace[set.Namespace] == nil {
		pods, err := c.FindPods(ctx, set.Namespace)
		if err != nil {
			return nil, nil, err
		}
		if f.byNamespace == nil {
			f.byNamespace = map[string]map[string][]*model.Pod{}
		}
		f.byNamespace[set.Namespace] = pods
	}
	pods := f.byNamespace[set.Namespace][set.UID]
	set.Workload.Seat(set, pods, &model.Ledger{}, time.Now())
	return set, pods, nil
}
