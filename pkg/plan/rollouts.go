package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/timer"
)

func templates(c *Cluster) string {
	var all strings.Builder
	for _, set := range c.Cluster.Sets {
		all.WriteString(set.ReleaseID())
	}
	return all.String()
}

// unchangedSince returns when this leader first saw a cluster's templates.
func (p *planner) unchangedSince(c *Cluster) time.Time {
	state := []string{c.String(), templates(c)}
	for _, s := range c.Sets {
		// Only a StatefulSet's revision shows a pod field that is newer than the daemon.
		if s.Kind() == model.KindStatefulSet {
			state = append(state, s.Revision)
		}
		// A first sight of its ConfigMaps shows in no version.
		if s.Configs != nil {
			state = append(state, s.Configs.NowID)
		}
	}
	return p.timers.Since(timer.TemplatesUnchanged.Of(state...))
}

// settling makes one GitOps sync cost one restart, however its writes are spread out.
func (p *planner) settling(c *Cluster) model.Reason {
	settle := p.snap.Config.Settle
	// A replacement that bore the time of the ConfigMap's change would count as old, and be restarted again.
	if slices.ContainsFunc(c.Sets, func(s *Set) bool {
		return s.Configs != nil && slices.ContainsFunc(s.Slots, func(pod *model.Pod) bool { return pod != nil && s.OldConfig(pod) })
	}) {
		settle = max(settle, timer.Stamp)
	}
	settled := p.timers.Reached(p.unchangedSince(c).Add(settle))
	for _, s := range c.Sets {
		if !s.Observed() {
			return model.Because(model.CodeSettling, "waiting in case more changes to cluster %s arrive", c.Name).With("Kubernetes has not caught up with the last change to %s", s.Name)
		}
	}
	// A new leader need not wait again for the templates that the last one was rolling out.
	if settled || c.attempt().UnderWay() && (!c.wantsMore() || c.attempt().Wanted.Sets == nil) {
		return model.Reason{}
	}
	return model.Because(model.CodeSettling, "waiting in case more changes to cluster %s arrive", c.Name).With("they must stay unchanged for %s", settle)
}

// restless reports a cluster whose templates keep changing.
func (p *planner) restless(c *Cluster) bool {
	return p.timers.Lasted(timer.Unsettled.Of(c.String()), 2*p.snap.Config.Settle+2*time.Second)
}

// rolls reports a set with outdated pods that are up, and ours to restart.
func (s *Set) rolls() bool { return s.OnDelete && len(s.due) > 0 }

func (c *Cluster) rolls() bool { return slices.ContainsFunc(c.Sets, (*Set).rolls) }

// trackSoak watches the cluster that finished last.
func (p *planner) trackSoak() {
	soak := &p.ledger.Soak
	switch c := p.cluster(soak.Cluster); {
	case c == nil || p.snap.RulesOf(c.Key).Soak == 0:
		*soak = model.Soak{}
	case p.unhealthy(c) || soak.Since.IsZero() && p.phase(c).is(hasTurn):
		soak.Since = time.Time{}
	case soak.Since.IsZero():
		soak.Since = p.snap.Now
		fallthrough
	default:
		if p.timers.Reached(soak.Since.Add(p.snap.RulesOf(c.Key).Soak)) {
			*soak = model.Soak{}
		}
	}
}

func (p *planner) unhealthy(c *Cluster) bool {
	return p.podsDown(c) || p.phase(c).is(setAside) || p.snap.Contacts(c.Cluster) && !p.trino.Uncounted(c.Cluster).None()
}

func (p *planner) cluster(key model.Key) *Cluster {
	if cluster := p.snap.Cluster(key); cluster != nil {
		return p.sets[cluster.Sets[0].Index].cluster
	}
	return nil
}
