package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAClusterIsLaidOverItsGroup(t *testing.T) {
	config := mustParse(t, `
groups:
  prod:
    clusters:
      etl: {trino: {idleFor: 1m}}
      east/etl: {paused: true}
    soak: 2m
    trino: {gateway: {kind: trino-lb, url: "http://lb"}}
  bare: {clusters: null}
  other: {trino: null}
defaults:
  clusters:
    etl: {maxUnavailable: 5, trino: {idleTimeout: 6h}}
`)
	prod, other, bare := config.Group("prod"), config.Group("other"), config.Group("bare")
	etl := prod.Cluster("west", "etl")
	if etl.MaxUnavailable.Value != 5 || etl.Soak != 2*time.Minute || etl.Trino.IdleTimeout != 6*time.Hour || etl.Trino.IdleFor != time.Minute || etl.Trino.Gateway != prod.Trino.Gateway {
		t.Errorf("etl has %+v and %+v", etl, etl.Trino)
	}
	if rest := prod.Cluster("west", "adhoc"); rest.MaxUnavailable.Value != 1 || rest.Trino.IdleTimeout != 30*time.Minute {
		t.Errorf("the entry reached another cluster: %+v", rest)
	}
	if !prod.Cluster("east", "etl").Paused || etl.Paused {
		t.Error("NAMESPACE/NAME must win, in its namespace alone")
	}
	if got := other.Cluster("west", "etl"); got.MaxUnavailable.Value != 5 || got.Trino != nil {
		t.Errorf("in a group without Trino, etl has %+v", got)
	}
	if bare.Cluster("west", "etl").MaxUnavailable.Value != 1 {
		t.Error("null did not clear the inherited entries")
	}
}

func TestAClusterBelongsToTheFirstStageThatNamesIt(t *testing.T) {
	group := mustParse(t, `defaults: {stages: [{clusters: [dev, "test/*"]}, {clusters: [prod-1]}, {clusters: ["prod-*"]}]}`).Defaults
	for cluster, want := range map[string]int{"ns/dev": 0, "test/prod-2": 0, "ns/prod-1": 1, "ns/prod-2": 2, "ns/dev2": 3} {
		namespace, name, _ := strings.Cut(cluster, "/")
		if got := group.StageOf(namespace, name); got != want {
			t.Errorf("%s is in stage %d, want %d", cluster, got, want)
		}
	}
}

func TestAGroupDoesNotInheritAWaitForItself(t *testing.T) {
	config := mustParse(t, "defaults: {after: [dev, staging]}\ngroups: {staging: {soak: 1m}, own: {after: [own]}}")
	for group, want := range map[string][]string{"dev": {"staging"}, "staging": {"dev"}, "prod": {"dev", "staging"}, "own": {"own"}} {
		if got := config.Group(group).After; !slices.Equal(got, want) {
			t.Errorf("%s is after %q, want %q", group, got, want)
		}
	}
}

func TestWrongStagesAndClustersAreRefused(t *testing.T) {
	many := func(n int, format string) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(items, ",")
	}
	for _, tc := range []struct{ text, want string }{
		{"defaults: {clusters: {etl: {minAvailableClusters: 2}}}", "defaults.clusters.etl.minAvailableClusters: holds for a whole group"},
		{"defaults: {clusters: {etl: {clusters: {}}}}", "holds for a whole group"},
		{"defaults: {clusters: {etl: {sook: 1m}}}", "did you mean soak"},
		{"defaults: {clusters: {'etl-*': {}}}", "with no pattern"},
		{"defaults: {clusters: [etl]}", "must be a mapping"},
		{"defaults: {trino: null, clusters: {etl: {trino: {}}}}", "cannot switch trino on or off"},
		{"defaults: {trino: {}, clusters: {etl: {trino: null}}}", "cannot switch trino on or off"},
		{"defaults: {trino: {}}\ngroups: {a: {trino: null, clusters: {etl: {trino: {}}}}}", "line 2: groups.a.clusters.etl: cannot switch"},
		{"defaults: {trino: {}, clusters: {etl: {trino: {gateway: {kind: trino-lb, url: 'http://b'}}}}}", "cannot have a gateway of its own"},
		{"defaults: {clusters: {" + many(200, "c%d: {}") + "}}\ngroups: {" + many(200, "g%d: {}") + "}", "more than 20000 cluster entries"},
		{"defaults: {stages: [{soak: 1h}]}", "defaults.stages[0]: needs its clusters"},
		{"defaults: {stages: [{clusters: [a]}, {clusters: [a]}]}", `names "a" a second time`},
		{"defaults: {stages: [{clusters: ['a[']}]}", "is not a cluster's name or a pattern"},
		{"defaults: {stages: [{clusters: ['a, b']}]}", "is not a cluster's name or a pattern"},
		{"defaults: {stages: [{clusters: [a], approve: yes}]}", "use auto or manual"},
		{"defaults: {stages: [" + many(101, "{clusters: [c%d]}") + "]}", "past the limit of 100 stages"},
		{"defaults: {after: staging}", "must be a list"},
		{"defaults: {after: [a/b/c]}", "is not a group's name"},
		{"defaults: {after: [" + many(101, "g%d") + "]}", "past the limit of 100 groups"},
		{"defaults: {configMaps: copy}", "use auto or ignore or keep or watch"},
	} {
		if _, err := Parse([]byte(tc.text)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%.100s\ngave %v, want %q", tc.text, err, tc.want)
		}
	}
}
