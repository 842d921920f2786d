package marks

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

const (
	// pause lies between two rounds of writes, so that a state which lasts only a moment costs none.
	pause        = 500 * time.Millisecond
	failurePause = 10 * time.Second
)

// Marker is a controller.Listener. A pass only leaves its plan here; the work is done in Run.
type Marker struct {
	// Write annotates a set. It fails with model.ErrConflict if the set has changed, which brings another pass.
	Write func(context.Context, *model.SetObject, map[string]*string) error
	// Wrote hears how each round of writes went.
	Wrote func(error)

	// plans has the latest *plan.Plan of each group, until its sets have their marks.
	plans sync.Map
}

// Passed takes note of a pass.
func (m *Marker) Passed(result controller.Result) {
	if snap := result.Plan.Snapshot; snap.Unknown.None() && !result.Acted && result.Err == nil {
		m.plans.Store(snap.Group, result.Plan)
	}
}

// Gone forgets a group.
func (m *Marker) Gone(group string) { m.plans.Delete(group) }

// Run writes until ctx ends. Only the leader runs it.
func (m *Marker) Run(ctx context.Context) {
	for wait := pause; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		var failure error
		for group, latest := range m.plans.Range {
			err := m.mark(ctx, latest.(*plan.Plan))
			if failure = cmp.Or(failure, err); err == nil {
				m.plans.CompareAndDelete(group, latest)
			}
		}
		if wait = pause; failure != nil {
			wait = failurePause
		}
		if ctx.Err() == nil {
			m.Wrote(failure)
		}
	}
}

func (m *Marker) mark(ctx context.Context, p *plan.Plan) error {
	marks := Of(p)
	for _, c := range p.Clusters {
		// Kubernetes has yet to see the last write, which may be the last mark.
		if !c.Observed() {
			continue
		}
		for _, s := range c.Sets {
			if edit := marks[c.Key].edit(s.SetObject); edit != nil {
				if err := m.Write(ctx, s.SetObject, edit); err != nil && !errors.Is(err, model.ErrConflict) {
					return err
				}
			}
		}
	}
	return nil
}
