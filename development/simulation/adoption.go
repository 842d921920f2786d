package simulation

import (
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/adopt"
)

var adoptAll = []config.Adoption{{Group: group, Selector: labels.Everything()}}

// startAdopting is the config change that takes the outsider in.
func (w *world) startAdopting(step) {
	if !w.Fleet.Outsider || w.Rules.Adopts {
		return
	}
	w.Rules.Adopts = true
	for _, r := range w.replicas {
		next := r.rules
		next.Adopts = true
		r.load(next)
	}
	w.adoptOne(map[string]*adopt.History{})
}

// adoptOne stands in for controller.Adopter. It writes one set a second, so that passes see a cluster that is half in.
func (w *world) adoptOne(histories map[string]*adopt.History) {
	if !slices.ContainsFunc(w.sets, func(s *set) bool { return s.outside }) {
		return
	}
	w.after(time.Second, func() { w.adoptOne(histories) })
	for _, r := range w.replicas {
		if r.term == nil || !r.present() {
			continue
		}
		for _, seen := range r.term.task.Sets() {
			if histories[seen.UID] == nil {
				histories[seen.UID] = &adopt.History{}
			}
			write, _ := histories[seen.UID].Next(seen, r.clock())
			if s := w.setNamed(seen.Name); write && adopt.GroupOf(r.config, model.KindStatefulSet, seen.Labels, seen.Annotations) == group && strconv.Itoa(s.version) == seen.ResourceVersion {
				w.logf("replica %d adopts %s", r.index, s)
				w.reached[anAction+"adopt a set"]++
				histories[seen.UID].Wrote(seen, r.clock())
				w.edit(s, func(spec *spec) { spec.outside = false })
				return
			}
		}
	}
}

// stranger reports a cluster that has a set which a run saw outside the group.
func (s *sight) stranger(c *cluster) bool {
	return slices.ContainsFunc(c.sets, func(set *set) bool { return s.specs[set.index].outside })
}
