package simulation

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func (s *set) gone() bool { return s.deployment.Labels[model.LabelGroup] == "" }

// leave drops the label at any point of a rollout, with a new template or without. The faults go on throughout.
func (w *world) leave() {
	w.rest()
	w.suffer(w.IntN(steps / 2))
	w.ownerRests, w.leaves = true, true
	for _, s := range w.sets {
		retemplate := w.one(2)
		s.update("the owner, who drops the label,", func(d *appsv1.Deployment) {
			delete(d.Labels, model.LabelGroup)
			if d.Spec.Paused = false; retemplate || s.image() == crashing {
				d.Spec.Template.Spec.Containers[0].Image = "last"
			}
		})
	}
	w.suffer(steps)
	if w.sets[0].gone() {
		w.reached["let go amid faults"]++
	}
	w.converge()
}

func TestLeavingUnderFaults(t *testing.T) {
	search(t, false, 60, []string{"let go amid faults", "hold for rollout", "late write"}, (*world).leave)
}

func TestLeavingWithKeptConfigMapsUnderFaults(t *testing.T) {
	search(t, true, 40, []string{"let go amid faults", "drop"}, (*world).leave)
}
