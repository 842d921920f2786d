package plan

import (
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// need is a set that another waits for.
type need struct {
	*Set
	// implied is a coordinator's wait for its own workers, which nobody has to write down.
	implied bool
}

// link resolves each set's `after`, and sorts each cluster's sets to match.
func (p *planner) link() {
	var linked []*Set
	for _, s := range p.sets {
		for _, key := range s.After {
			if other := p.snap.Set(key); other != nil {
				s.needs = append(s.needs, need{Set: p.sets[other.Index]})
			} else {
				s.badNeed = model.Because(model.CodeAfterUnknown, "%s is to roll after %s, which is not a set of group %s", s.Name, key, p.snap.Group)
			}
		}
		if len(s.After) > 0 {
			linked = append(linked, s)
		}
	}
	for _, s := range linked {
		if cycle := path(s, s, map[*Set]bool{}); cycle != nil {
			s.badNeed = model.Because(model.CodeAfterCycle, "%s names a cycle: %s after %s", model.AnnotationAfter, s.Name, strings.Join(cycle, " after "))
		}
		if !s.badNeed.None() {
			p.warn(s.Set, s.badNeed)
		}
	}
	for _, c := range p.Clusters {
		for _, s := range c.Sets {
			for _, worker := range c.Sets {
				// What the user wrote wins over the default order.
				if s.Role == model.Coordinator && worker.Role == model.Worker && (len(worker.needs) == 0 || path(worker, s, map[*Set]bool{}) == nil) {
					s.needs = append(s.needs, need{Set: worker, implied: true})
				}
			}
		}
	}
	if len(linked) > 0 {
		for _, c := range p.Clusters {
			c.Sets = needsFirst(c)
		}
	}
}

// path returns the names along a chain of needs that leads from one set to another, or nil.
func path(from, to *Set, visited map[*Set]bool) []string {
	for _, next := range from.needs {
		if next.Set == to {
			return []string{to.Name}
		}
		if !visited[next.Set] {
			visited[next.Set] = true
			if rest := path(next.Set, to, visited); rest != nil {
				return append([]string{next.Name}, rest...)
			}
		}
	}
	return nil
}

func needsFirst(c *Cluster) []*Set {
	var sorted []*Set
	visited := map[*Set]bool{}
	var visit func(*Set)
	visit = func(s *Set) {
		if visited[s] || s.cluster != c {
			return
		}
		visited[s] = true
		for _, other := range s.needs {
			visit(other.Set)
		}
		sorted = append(sorted, s)
	}
	for _, s := range c.Sets {
		visit(s)
	}
	return sorted
}

func (p *planner) invalidOrder(s *Set, _ []*model.Pod) model.Reason { return s.badNeed }

func (p *planner) afterOtherClusters(s *Set, _ []*model.Pod) model.Reason {
	return p.waitsFor(s, false)
}

func (c *Cluster) rollsAfterOthers() bool {
	return slices.ContainsFunc(c.Sets, func(s *Set) bool {
		return slices.ContainsFunc(s.needs, func(other need) bool { return other.cluster != c })
	})
}

// needsListed has the Deployments that go before a set read live, and reports whether they were. What their pods run is
// told by their ReplicaSets, whose cache may lag on its own.
func (p *planner) needsListed(s *Set) bool {
	all := true
	for _, other := range s.needs {
		all = (other.Kind() == model.KindStatefulSet || p.fresh(other.Key)) && all
	}
	return all
}

// waitsFor names a set that s needs and that is not up to date and up: within its cluster, or else outside it.
func (p *planner) waitsFor(s *Set, within bool) model.Reason {
	for _, other := range s.needs {
		//guard:order=true
		if (other.cluster == s.cluster) != within {
			continue
		}
		code, why := model.CodeAfter, s.Name+" rolls after "+other.Name
		if other.implied {
			code, why = model.CodeWorkersFirst, "the workers of "+other.Name+" go before their coordinator"
		}
		// Workers may be stalled for want of the very fix that their coordinator is waiting to get.
		if other.implied && p.phase(s.cluster).is(setAside) && (len(other.due) == 0 || !p.stalledTemplate(other.Set, nil).None()) && !terminating(other.Set) {
			continue
		}
		// Room that is kept for somebody else does not make a set unfinished.
		if no := p.fleet.Blocker(other.Set.Set, code, why); no.Code == code {
			return no
		}
		if wentBack := !within && !other.Target.Alike(other.Wanted()); !other.Observed() || len(other.due) > 0 || wentBack {
			return model.Because(code, "waiting for %s to be up to date: %s", other.Name, why)
		}
	}
	return model.Reason{}
}

func terminating(s *Set) bool {
	return slices.ContainsFunc(s.Slots, func(pod *model.Pod) bool { return pod != nil && pod.Terminating })
}
