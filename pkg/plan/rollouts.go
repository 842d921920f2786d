package plan

import (
	"cmp"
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
		if s.Workload == nil {
			state = append(state, s.Revision)
		}
	}
	return p.timers.Since(timer.TemplatesUnchanged.Of(state...))
}

// settling makes one GitOps sync cost one restart, however its writes are spread out.
func (p *planner) settling(c *Cluster) model.Reason {
	key, settle := templates(c), p.snap.Config.Settle
	// A replacement that bore the time of the ConfigMap's change would count as old, and be restarted again.
	if slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.Configs != nil && len(s.Configs.Old) > 0 }) {
		settle = max(settle, timer.Stamp)
	}
	settled := p.timers.Reached(p.unchangedSince(c).Add(settle))
	for _, s := range c.Sets {
		if !s.Observed() {
			return model.Because(model.CodeSettling, "waiting in case more changes to cluster %s arrive", c.Name).With("Kubernetes has not caught up with the last change to %s", s.Name)
		}
	}
	// A new leader need not wait again for the templates that the last one was rolling out.
	if settled || p.ledger.Templates == key && p.phase(c).is(inProgress) {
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

// trackRollouts notices the clusters that have finished, and watches the last of them soak.
func (p *planner) trackRollouts() {
	soak := &p.ledger.Soak
	p.ledger.Rolling = slices.DeleteFunc(p.ledger.Rolling, func(key model.Key) bool {
		c := p.cluster(key)
		if c == nil {
			return true
		}
		unjudged := slices.ContainsFunc(c.Sets, func(s *Set) bool { return !s.Observed() })
		if unjudged || c.verdict.Refused() || !c.checking.None() || c.verdict.Open() && c.verdict.Restarted || c.rolls() || p.phase(c).is(hasTurn) || !p.inFlight(c, func(h *model.Hold) bool { return h.Rollout }).None() {
			return false
		}
		*soak = model.Soak{Cluster: key}
		return true
	})
	if len(p.ledger.Rolling) == 0 {
		p.ledger.Templates = ""
	}
	switch c := p.cluster(soak.Cluster); {
	case c == nil || p.snap.RulesOf(c.Key).Soak == 0:
		*soak = model.Soak{}
	case p.unhealthy(c):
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
	return p.podsDown(c) || p.phase(c).is(setAside) || p.mismatched(c)
}

// begin makes a cluster the one in progress.
func (p *planner) begin(c *Cluster) {
	others := slices.DeleteFunc(p.ledger.Rolling, func(key model.Key) bool { return key == c.Key })
	p.ledger.Rolling, p.ledger.Templates = slices.Insert(others, 0, c.Key), templates(c)
}

func (p *planner) cluster(key model.Key) *Cluster {
	if cluster := p.snap.Cluster(key); cluster != nil {
		return p.sets[cluster.Sets[0].Index].cluster
	}
	return nil
}

// order sorts the clusters: the one in progress, those losing workers, those with new pods, then by stage and name.
func (p *planner) order() {
	rank := make(map[*Cluster]int, len(p.Clusters))
	for _, c := range p.Clusters {
		rolls, phase := c.rolls(), p.phase(c)
		if rolls && !phase.is(hasTurn) && p.snap.Contacts(c.Cluster) {
			if uncounted := p.trino.Uncounted(c.Cluster); !uncounted.None() {
				c.urgent = true
				p.warn(c.Sets[0].Set, uncounted.With("this cluster goes next"))
			} else if c.awaitsFix() && p.useless(c) {
				c.urgent = true
				p.warn(c.Sets[0].Set, model.Because(model.CodeProbeFailed, "cluster %s alone fails the probe, with pods of a release that was never checked", c.Name).With("this cluster goes next"))
			}
		}
		if rolls && phase.is(expedited) && p.snap.Contacts(c.Cluster) {
			p.trino.WatchQueries(c.Cluster)
		}
		switch {
		case phase.is(hasTurn):
			rank[c] = -5
		case phase.is(inProgress):
			rank[c] = -4
		case c.urgent:
			rank[c] = -3
		case phase.is(begun) || slices.ContainsFunc(c.Sets, func(s *Set) bool { return s.rolls() && s.moved }):
			rank[c] = -2
		case rolls:
			rank[c] = -1
		}
	}
	slices.SortStableFunc(p.Clusters, func(a, b *Cluster) int { return cmp.Or(rank[a]-rank[b], a.stage-b.stage) })
}
