package preview

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// Group is the clusters of one group that would restart, in their order.
type Group struct {
	Name     string    `json:"name"`
	Clusters []Cluster `json:"clusters"`
	// Seconds is the estimate for all, with canaries and soaks, and without waits for a person or a window.
	// It is zero until the daemon has seen a restart.
	Seconds float64 `json:"seconds,omitempty"`
}

// Cluster is one that would restart.
type Cluster struct {
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Stage     int      `json:"stage,omitempty"`
	Changes   []string `json:"changes"`
	Sets      []string `json:"sets"`
	Pods      int      `json:"pods"`
	// Gates is what it must pass before it starts.
	Gates   []string `json:"gates"`
	Seconds float64  `json:"seconds,omitempty"`
}

// order forecasts a group as if the sets that have changes had only outdated pods, and the others none.
func order(g status.Group, changes map[model.Key][]string) Group {
	g.Clusters = slices.Clone(g.Clusters)
	slices.SortStableFunc(g.Clusters, func(a, b status.Cluster) int {
		if a.Stage.Number != b.Stage.Number {
			return a.Stage.Number - b.Stage.Number
		}
		return a.Key().Compare(b.Key())
	})
	before, found := map[model.Key]status.Cluster{}, map[model.Key]*Cluster{}
	for i := range g.Clusters {
		c := &g.Clusters[i]
		before[c.Key()] = *c
		c.Sets, c.Reason, c.Step = slices.Clone(c.Sets), status.Reason{}, ""
		own := &Cluster{Namespace: c.Namespace, Name: c.Name, Stage: c.Stage.Number}
		for j := range c.Sets {
			set, letter := &c.Sets[j], render.PodCurrent
			if changed := changes[model.Key{Namespace: c.Namespace, Name: set.Name}]; len(changed) > 0 {
				letter, own.Changes, own.Sets, own.Pods = render.PodOutdated, append(own.Changes, changed...), append(own.Sets, set.Name), own.Pods+len(set.Pods)
			}
			set.Pods, set.Reason = strings.Repeat(string(letter), len(set.Pods)), status.Reason{}
		}
		slices.Sort(own.Changes)
		own.Changes, found[c.Key()] = slices.Compact(own.Changes), own
	}
	forecast := g.Forecast()
	out := Group{Name: g.Name, Seconds: forecast.Seconds}
	var keys []model.Key
	for _, stage := range forecast.Stages {
		key := model.Key{Namespace: stage.Namespace, Name: stage.Cluster}
		found[key].Seconds, keys = found[key].Seconds+stage.Seconds, append(keys, key)
	}
	// A cluster that is scaled to zero gets its release all the same.
	for _, c := range g.Clusters {
		keys = append(keys, c.Key())
	}
	var previous status.Cluster
	for _, key := range keys {
		if own := found[key]; own != nil && len(own.Changes) > 0 {
			own.Gates = gates(g, before[key], previous)
			out.Clusters, previous, found[key] = append(out.Clusters, *own), before[key], nil
		}
	}
	return out
}

// gates lists what a cluster must pass. previous is the one that would go before it, if any.
func gates(g status.Group, c, previous status.Cluster) []string {
	all := []string{}
	add := func(when bool, format string, args ...any) {
		if when {
			all = append(all, fmt.Sprintf(format, args...))
		}
	}
	first, newStage := previous.Name == "", previous.Stage.Number != c.Stage.Number
	add(first && len(g.After) > 0, "after group %s", strings.Join(g.After, " and "))
	add(first && c.Stage.Number > 1, "up to syncSkew for the earlier stages")
	add(!first, "the verdict on %s", previous.Name)
	add(!first && g.SoakSeconds > 0, "a soak of %s", render.Span(g.SoakSeconds))
	add(newStage && previous.Stage.SoakSeconds > 0, "the soak of stage %d, %s", previous.Stage.Number, render.Span(previous.Stage.SoakSeconds))
	add(newStage && c.Stage.Manual, "approval of stage %d", c.Stage.Number)
	add(c.Windows, "its window")
	add(!c.FrozenUntil.IsZero(), "the freeze until %s", c.FrozenUntil.Format(time.RFC3339))
	add(slices.ContainsFunc(c.Sets, func(s status.Set) bool { return s.Paused }), "its pause")
	add(c.Health != model.HealthDone && c.Health != "", "its present release, which is %s", c.Health)
	return all
}
