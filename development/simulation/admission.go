package simulation

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

var errDenied = apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "", errors.New("a policy denies it"))

func (w *world) denyDeletes(s step) {
	if c := w.setOf(s).cluster; w.Rules.DryRuns {
		if w.now >= c.deniesUntil {
			c.deniedSince = w.now
		}
		c.deniesUntil = max(c.deniesUntil, w.outage(s))
	}
}

// denies also holds for a delete that was decided on while the policy stood, and arrives after it.
func (w *world) denies(p *pod, decided time.Duration) bool {
	return p != nil && decided < p.set.cluster.deniesUntil
}

func (t *task) tryDelete(_ context.Context, key model.Key, _ string) error {
	if t.world.denies(t.world.podNamed(key), t.world.now) {
		return errDenied
	}
	t.replica.wake()
	return nil
}
