package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/adopt"
)

// Scope picks part of a status. The zero value is all of this site.
type Scope struct {
	// Group is NAME or SITE/NAME. With AllSites, NAME stands for the group of that name at every site.
	Group    string
	AllSites bool
	// Clusters has names, each with or without its namespace.
	Clusters []string
}

// names reports whether a person's NAME or NAMESPACE/NAME stands for a key.
func names(name string, key model.Key) bool { return name == key.Name || name == key.String() }

func (s Scope) hasGroup(g Group) bool {
	site, name, elsewhere := strings.Cut(s.Group, "/")
	if !elsewhere {
		site, name = g.Site, s.Group
	}
	return site == g.Site && (name == "" || g.lostSite() || strings.TrimPrefix(g.Name, site+"/") == name)
}

func (s Scope) hasCluster(key model.Key) bool {
	key.Name = strings.TrimSuffix(key.Name, ":set")
	return len(s.Clusters) == 0 || slices.ContainsFunc(s.Clusters, func(name string) bool { return names(name, key) })
}

// hasSet counts a set that awaits adoption in, whichever group it is bound for.
func (s Scope) hasSet(set *model.SetObject) bool {
	return (s.Group == "" || set.Group() == "" || set.Group() == s.Group) && s.hasCluster(ClusterOf(set))
}

// ClusterOf is the cluster that a set's labels put it in.
func ClusterOf(set *model.SetObject) model.Key {
	return model.Key{Namespace: set.Namespace, Name: cmp.Or(set.Labels[model.LabelCluster], set.Labels[model.LabelInstance], set.Name)}
}

// Narrow leaves what is in scope. The error names what the scope asks for and the status lacks.
func (s Status) Narrow(scope Scope) (Status, error) {
	all, missing := s.Groups, slices.Clone(scope.Clusters)
	s.Groups = []Group{}
	for _, g := range all {
		if !scope.hasGroup(g) {
			continue
		}
		// Any cluster may be in a group that cannot be seen.
		if g.Site != "" && g.State == Unknown {
			s.Groups, missing = append(s.Groups, g), nil
			continue
		}
		if len(scope.Clusters) > 0 {
			g.keep(scope)
			for _, c := range g.Clusters {
				missing = slices.DeleteFunc(missing, func(name string) bool { return Scope{Clusters: []string{name}}.hasCluster(c.Key()) })
			}
		}
		if len(scope.Clusters) == 0 || len(g.Clusters) > 0 {
			s.Groups = append(s.Groups, g)
		}
	}
	switch {
	case len(missing) > 0:
		return s, fmt.Errorf("the daemon sees no cluster %q", missing[0])
	case scope.Group != "" && len(s.Groups) == 0:
		return s, fmt.Errorf("the daemon sees no group %q", scope.Group)
	}
	return s, nil
}

func (g *Group) keep(scope Scope) {
	g.Clusters = slices.DeleteFunc(slices.Clone(g.Clusters), func(c Cluster) bool { return !scope.hasCluster(c.Key()) })
	if g.State == Unknown {
		return
	}
	g.Reason = Reason{}
	if i := slices.IndexFunc(g.Clusters, func(c Cluster) bool { return c.State != Done }); i >= 0 {
		g.Reason = g.Clusters[i].Reason
	}
	g.judge()
}

// LiveSets reads the sets that the daemon manages or is about to adopt. Where none has ever run, it looks in the client's namespace.
func LiveSets(ctx context.Context, client *kube.Client, daemon Daemon) ([]*model.SetObject, error) {
	namespaces := daemon.Watching
	if len(namespaces) == 0 {
		namespaces = []string{client.Namespace}
	}
	var all []*model.SetObject
	for _, namespace := range namespaces {
		namespace = strings.TrimPrefix(namespace, "*")
		inGroup := []string{model.LabelGroup + "," + model.LabelGroup + "!="}
		for _, selector := range slices.Concat(inGroup, daemon.Adopts) {
			sets, err := client.FindSets(ctx, namespace, selector)
			if err != nil {
				return nil, err
			}
			all = append(all, sets...)
		}
		for _, selector := range slices.Concat(inGroup, daemon.AdoptsDeployments) {
			if !daemon.Deployments && daemon.Identity != "" {
				break
			}
			sets, err := client.FindDeployments(ctx, namespace, selector)
			// Where no daemon has asked for Deployments, the caller need not have the right to list them.
			if err != nil && daemon.Deployments {
				return nil, err
			}
			all = append(all, sets...)
		}
	}
	all = slices.DeleteFunc(all, func(set *model.SetObject) bool {
		released, ok := set.Annotations[adopt.AnnotationReleased]
		return set.Group() == "" && (ok && released != "false" || set.Deleting)
	})
	slices.SortFunc(all, func(a, b *model.SetObject) int { return a.Compare(b.Key) })
	return slices.CompactFunc(all, func(a, b *model.SetObject) bool { return a.Key == b.Key }), nil
}

// target is the sets that one name stands for.
type target struct {
	label string
	sets  []*model.SetObject
}

// Find resolves names of the form [set:|cluster:][NAMESPACE/]NAME among the live sets, so it works while no daemon runs.
// Workers come before coordinators, as in a rollout.
func Find(ctx context.Context, client *kube.Client, daemon Daemon, names []string) ([]*model.SetObject, error) {
	live, err := LiveSets(ctx, client, daemon)
	if err != nil {
		return nil, err
	}
	var workers, coordinators []*model.SetObject
	for _, name := range names {
		sets, err := find(live, name)
		if err != nil {
			return nil, err
		}
		for _, set := range sets {
			switch {
			case slices.Contains(workers, set) || slices.Contains(coordinators, set):
			case cmp.Or(set.Labels[model.LabelRole], set.Labels[model.LabelComponent]) == string(model.Coordinator):
				coordinators = append(coordinators, set)
			default:
				workers = append(workers, set)
			}
		}
	}
	return append(workers, coordinators...), nil
}

func find(sets []*model.SetObject, name string) ([]*model.SetObject, error) {
	kind, bare, explicit := strings.Cut(name, ":")
	if !explicit {
		kind, bare = "set or cluster", name
	}
	var found []target
	add := func(what string, key model.Key, set *model.SetObject) {
		if !names(bare, key) || explicit && kind != what {
			return
		}
		label := what + ":" + key.String()
		if i := slices.IndexFunc(found, func(t target) bool { return t.label == label }); i >= 0 {
			found[i].sets = append(found[i].sets, set)
		} else {
			found = append(found, target{label: label, sets: []*model.SetObject{set}})
		}
	}
	for _, set := range sets {
		add("set", set.Key, set)
		add("cluster", ClusterOf(set), set)
	}
	// A set that is a cluster of its own is no ambiguity.
	found = slices.CompactFunc(found, func(a, b target) bool { return slices.Equal(a.sets, b.sets) })
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("no %s in a rollout group is named %q; `trino-rollout status` lists them", kind, bare)
	case 1:
		return found[0].sets, nil
	}
	choices := make([]string, len(found))
	for i, t := range found {
		choices[i] = t.label
	}
	return nil, fmt.Errorf("%q is ambiguous; write one of %s", name, strings.Join(choices, ", "))
}
