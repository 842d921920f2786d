package observe

import (
	"context"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func (o *Observer) standbyPods() []*model.StandbyPod {
	if o.opts.Standbys == nil {
		return nil
	}
	return o.opts.Standbys.StandbyPods()
}

func (o *Observer) standbysOf(group string, pods []*model.StandbyPod) model.Standbys {
	pods = slices.DeleteFunc(pods, func(pod *model.StandbyPod) bool { return pod.Group != group })
	slices.SortFunc(pods, func(a, b *model.StandbyPod) int { return a.Key().Compare(b.Key()) })
	return model.Standbys{Possible: o.opts.Standbys != nil, Pods: pods}
}

// readStandbys makes no request for a group that has none.
func (o *Observer) readStandbys(ctx context.Context, record model.Record, cached *model.Snapshot) (model.Standbys, error) {
	state, _ := o.ledgers.Decode(record) // The snapshot reports a damaged one.
	if o.opts.Standbys == nil || len(state.Standbys)+len(cached.Standbys.Pods) == 0 {
		return cached.Standbys, nil
	}
	pods, err := o.opts.Standbys.ReadStandbyPods(ctx)
	return o.standbysOf(cached.Group, pods), err
}
