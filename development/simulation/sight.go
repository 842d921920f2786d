package simulation

import (
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// sight is how far the reads of one pass or request could see. A fault from outside counts only within it.
// It holds moments and the owners' specs, and nothing that the daemon has worked out.
type sight struct {
	of    *task
	began moment
	rules rules
	// specs and counted are the sets and the age of their statuses: at the live list, or else at the beginning.
	listed  time.Duration
	specs   [maxSets]spec
	counted [maxSets]tick
	// contents is what each set's ConfigMap held, in the cache or by a live read, unless it was missing.
	contents          [maxSets]content
	missing, readLive [maxSets]bool
	// pods is how far the pod cache had got when the decision was made.
	pods    tick
	budgets []budget
	decided time.Duration
	// read is when a slot's pod was read live, which then stands in for the cache.
	read map[*slot]tick

	// lull is when it last saw a coordinator without a query, just before a handover.
	lull moment

	// These say what has befallen the run.
	delayed, failed bool
	holdups         int
}

// decide marks the moment of a decision. A list that is too old by then excuses nothing.
func (s *sight) decide(w *world) {
	if s.decided = w.now; w.now-s.listed > readLife {
		s.list(w)
	}
}

func (s *sight) list(w *world) {
	s.listed, s.read = w.now, map[*slot]tick{}
	for i, set := range w.sets {
		// The status of a set that is being re-created says nothing of its pods.
		if s.specs[i], s.counted[i] = set.spec, set.counted; w.judge.entries.Resize.Set != "" && w.judge.entries.resizes(set) {
			s.counted[i] = 0
		}
		s.contents[i], s.readLive[i] = set.cluster.catalog.shown, false
		if d := set.deployed; d != nil && d.deployment.Spec.Paused && d.deployment.Annotations[model.AnnotationHeld] == "" {
			s.specs[i].paused = true
		}
		if set.outside {
			s.specs[i].replicas = 0
		}
	}
}

func (s *sight) limit(set *set) int {
	if limit := s.specs[set.index].limit; limit > 0 {
		return limit
	}
	return s.rules.Limit
}

func (s *sight) replicas(c *cluster) (workers, coordinators int) {
	for _, set := range c.sets {
		if set.coordinator {
			coordinators += s.specs[set.index].replicas
		} else {
			workers += s.specs[set.index].replicas
		}
	}
	return workers, coordinators
}

// contacts reports whether a cluster takes turns.
func (s *sight) contacts(c *cluster) bool {
	return s.rules.Trino && s.specs[c.coordinator.index].replicas > 0
}

// release is what a run took a cluster's owner to want.
func (s *sight) release(c *cluster) (r release) {
	for _, set := range c.sets {
		r[set.index] = version{s.specs[set.index].template, s.contents[set.index]}
	}
	return r
}
