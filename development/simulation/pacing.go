package simulation

import (
	"slices"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Here is what decides when a cluster may set out: windows, stages, approval and an earlier site, and expedite.

// closed lists the spans between the windows.
var closed = [][2]time.Duration{{0, 3 * time.Minute}, {6 * time.Minute, 15 * time.Minute}}

func (r rules) pace(of *config.Group) {
	if r.Windows {
		daily := [7]bool{true, true, true, true, true, true, true}
		of.Windows = config.Windows{
			{Days: daily, Zone: time.UTC, Start: int(closed[0][1].Minutes()), End: int(closed[1][0].Minutes())},
			{Days: daily, Zone: time.UTC, Start: int(closed[1][1].Minutes()), End: 23 * 60},
		}
	}
	if r.Stages {
		of.Stages = []config.Stage{{Clusters: []string{"a"}, Soak: 30 * time.Second}, {Clusters: []string{"b"}, Manual: true}}
	}
	if r.After {
		of.After = []string{east + "/" + group}
	}
	if r.Together {
		of.MaxClustersOut = 2
	}
}

// expedite keeps the cluster's queries in variant 1.
func (w *world) expedite(s step) {
	c := w.setOf(s).cluster
	c.expedited, c.mayCut = true, c.mayCut || s.N == 0
	w.edit(c.coordinator, func(spec *spec) {
		spec.expedite = epoch.Add(w.now+s.For.duration()).Format(time.RFC3339) + when(s.N == 0, " "+model.FailQueries)
	})
}

// approve does what promote does for a manual stage.
func (w *world) approve() {
	w.eachVerdict(func(c *cluster, v verdictEntry) {
		if c.name == "b" && w.Rules.Stages {
			c.approved = true
			w.edit(c.coordinator, func(spec *spec) { spec.approved = v.Release })
		}
	})
}

// upstream is what a site publishes for those that roll after it.
func (w *world) upstream() model.Upstream {
	found := model.Upstream{ID: w.site}
	w.eachPod(func(p *pod) {
		if p.template != p.set.template {
			found.Waiting = p.name + " is outdated"
		} else if p.ready {
			found.Images = append(found.Images, p.template.images()...)
		}
	})
	return found
}

// setsOut judges the first thing that a rollout does to a cluster. One that has had any trouble may rightly hurry.
func (j *judge) setsOut(s *sight, c *cluster) {
	if c.troubled != 0 || c.failed || c.mixed {
		return
	}
	if s.rules.Stages && c.name == "b" && !c.approved {
		j.fail("approval", "cluster %s sets out, which nobody has approved", c)
	}
	if c.expedited {
		return
	}
	shut := func(span [2]time.Duration) bool { return s.decided >= span[0]+j.skew() && s.decided < span[1]-j.skew() }
	if s.rules.Windows && slices.ContainsFunc(closed, shut) {
		j.fail("window", "cluster %s sets out while no window is open", c)
	}
	if s.rules.After && !s.delayed && j.worlds[0].upstream().Waiting != "" {
		j.fail("promotion", "cluster %s sets out before site %s has finished", c, east)
	}
	j.eachPod(func(p *pod) {
		spec := s.specs[p.set.index]
		waits := p.serving() && spec.has(p.ordinal) && p.template != spec.template && max(p.since.tick, p.set.owned) <= s.pods && p.since.tick < s.began.tick
		if s.rules.Stages && p.set.cluster.name == "a" && c.name != "a" && waits {
			j.fail("stage", "cluster %s sets out while %s, of an earlier stage, is outdated", c, p)
		}
	})
}

// besides reports a cluster whose turn another's may overlap.
func (j *judge) besides(s *sight, other *cluster) bool {
	return s.rules.Together && entryOf(j.entries.Turns, other) != nil
}
