package config

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// maxClusterEntries bounds the settings that a file expands to: each group gets its own copy of the defaults' entries.
const maxClusterEntries = 20_000

// clusterKeys lists the group keys that one cluster may have for itself.
var clusterKeys = []string{
	"maxUnavailable", "tolerateUnavailable", "progressDeadline", "evictions", "paused", "soak", "windows", "freezes",
	"onBadRelease", "configMaps", "trino",
}

// Cluster returns the settings in force for one cluster of the group.
func (g *Group) Cluster(namespace, name string) *Group {
	if len(g.Clusters) == 0 {
		return g
	}
	for _, key := range []string{namespace + "/" + name, name} {
		if own := g.Clusters[key]; own != nil {
			return own
		}
	}
	return g
}

// clusterEntries only collects: a cluster's keys are laid over its group's once all of those have been read.
func clusterEntries(into *[]entry) reader {
	return optional(into, func(v value) error {
		entries, err := v.entries()
		*into = slices.Concat(*into, entries)
		return err
	})
}

// resolveClusters gives each cluster that the file names its own settings.
func (c *Config) resolveClusters() error {
	// An entry of the defaults may be meant for the one group that has Trino on.
	anyTrino, total := c.Defaults.Trino != nil, 0
	for _, group := range c.Groups {
		anyTrino, total = anyTrino || group.Trino != nil, total+len(group.unresolved)
		if total > maxClusterEntries {
			return group.unresolved[0].errorf("the groups have more than %d cluster entries between them; move those of defaults to their groups", maxClusterEntries)
		}
	}
	mayLackTrino := func(e entry) bool { return anyTrino && strings.HasPrefix(e.path, "defaults.") }
	if err := c.Defaults.resolveClusters(mayLackTrino); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Groups)) {
		group := c.Groups[name]
		if err := group.resolveClusters(mayLackTrino); err != nil {
			return err
		}
		c.Groups[name] = group
	}
	return nil
}

func (g *Group) resolveClusters(mayLackTrino func(entry) bool) error {
	entries := g.unresolved
	g.unresolved = nil
	base := *g
	for _, e := range entries {
		for _, part := range strings.SplitN(e.key, "/", 2) {
			if part == "" || len(content.IsLabelValue(part)) > 0 {
				return e.errorf("is not a cluster's name; write it like etl or NAMESPACE/etl, with no pattern")
			}
		}
		if g.Clusters == nil {
			g.Clusters = map[string]*Group{}
		}
		if g.Clusters[e.key] == nil {
			g.Clusters[e.key] = new(base)
		}
		own := g.Clusters[e.key]
		if err := clusterFields(own).read(e.value); err != nil {
			return err
		}
		switch {
		case own.Trino != nil && base.Trino == nil && mayLackTrino(e):
			own.Trino = nil
		case (own.Trino == nil) != (base.Trino == nil):
			return e.errorf("cannot switch trino on or off for one cluster; set it for the group, or give the cluster a group of its own")
		case own.Trino != nil && own.Trino.Gateway != base.Trino.Gateway:
			return e.errorf("cannot have a gateway of its own; set it for the group, or give the cluster a group of its own")
		}
	}
	return nil
}

func clusterFields(g *Group) fields {
	all := groupFields(g)
	for key := range all {
		if !slices.Contains(clusterKeys, key) {
			all[key] = func(v value) error { return v.errorf("holds for a whole group; move it out of clusters") }
		}
	}
	return all
}
