package status

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

// Checked is a status that has been compared with live reads.
type Checked struct {
	Status
	// Behind says what the status does not cover yet. While it is set, the status may predate the caller's last change.
	Behind string
	// Missing says that the scope has no set, or lacks something that it names.
	Missing error
	// Unrolled names the sets in scope that the daemon does not roll.
	Unrolled []Reason
	// Specs changes whenever the spec of a set in scope does.
	Specs string
	// Owned means that an operator writes one of them.
	Owned bool
	// Lag is how long a change may take to show. Other sites' sets cannot be read live, so Behind does not cover them.
	Lag time.Duration
}

// Check reads the status within a scope, and finds out whether it describes the cluster as it is now.
func Check(ctx context.Context, client *kube.Client, scope Scope) (Checked, error) {
	whole, err := scope.Read(ctx, client)
	if err != nil {
		return Checked{}, err
	}
	var checked Checked
	if checked.Status, checked.Missing = whole.Narrow(scope); len(whole.Groups) == 0 {
		checked.Missing = errors.New("the daemon sees no set with the label " + model.LabelGroup)
	}
	if !whole.Running || whole.Daemon.Identity == "" {
		checked.Behind = "the daemon has not published a status yet"
		return checked, nil
	}
	sets, err := LiveSets(ctx, client, whole.Daemon)
	if err != nil {
		return checked, err
	}
	checked.Unrolled = scope.unrolled(ctx, client, whole, sets)
	live := map[model.Key]*model.SetObject{}
	var specs strings.Builder
	for _, set := range sets {
		if scope.hasSet(set) {
			live[set.Key] = set
			// A Deployment's generation also counts the daemon's marks.
			fmt.Fprintln(&specs, set.UID, set.Template.Hash, set.Replicas)
			checked.Owned = checked.Owned || set.Owner != nil
		}
	}
	for _, g := range checked.Groups {
		if g.Site != "" {
			checked.Lag = siteLag
			g.writeBases(&specs)
		}
	}
	here := checked.here()
	checked.Specs, checked.Behind = specs.String(), here.behindSets(live)
	_, degraded := checked.Degraded()
	// Reading every ConfigMap is worth it only where the status would end a wait.
	if state := checked.Gravest().State; checked.Behind == "" && (state == Done || state == Stalled || checked.AtGates() || degraded) {
		if checked.Behind, err = checked.behindConfigMaps(ctx, client); err != nil {
			return checked, err
		}
	}
	if checked.Behind != "" || checked.Gravest().State != Done {
		return checked, nil
	}
	// Pods come before ledgers: where a labelled pod has been replaced already, its hold or its turn was written first.
	if checked.Behind, err = here.behindPods(ctx, client, live); checked.Behind == "" && err == nil {
		checked.Behind, err = here.behindLedgers(ctx, client)
	}
	return checked, err
}

// Degraded finds a cluster that does not get its release without a fix.
func (s Status) Degraded() (Cluster, bool) {
	for _, g := range s.Groups {
		if i := slices.IndexFunc(g.Clusters, func(c Cluster) bool { return c.Health == model.HealthDegraded }); i >= 0 {
			return g.Clusters[i], true
		}
	}
	return Cluster{}, false
}

// AtGates reports that some cluster waits for a person or a window, and that all others are done.
func (s Status) AtGates() (gated bool) {
	for _, g := range s.Groups {
		for _, c := range g.Clusters {
			if c.Health != model.HealthSuspended && c.State != Done {
				return false
			}
			gated = gated || c.Health == model.HealthSuspended
		}
	}
	return gated
}

// sets indexes the sets of all groups.
func (s Status) sets() map[model.Key]Set {
	sets := map[model.Key]Set{}
	for _, g := range s.Groups {
		for _, c := range g.Clusters {
			for _, set := range c.Sets {
				sets[model.Key{Namespace: c.Namespace, Name: set.Name}] = set
			}
		}
	}
	return sets
}

func sortedKeys[V any](m map[model.Key]V) []model.Key {
	return slices.SortedFunc(maps.Keys(m), model.Key.Compare)
}

func (s Status) behindSets(live map[model.Key]*model.SetObject) string {
	described := s.sets()
	for _, key := range sortedKeys(live) {
		if described[key].Basis != basis(live[key]) {
			return "waiting for the daemon to see the last change to " + key.Name
		}
	}
	for _, key := range sortedKeys(described) {
		if live[key] == nil {
			return "waiting for the daemon to see that " + key.Name + " has left its group"
		}
	}
	return ""
}

func (s Status) behindPods(ctx context.Context, client *kube.Client, live map[model.Key]*model.SetObject) (string, error) {
	described := s.sets()
	var finder kube.PodFinder
	for _, key := range sortedKeys(live) {
		set, _, err := finder.Find(ctx, client, live[key])
		if err != nil {
			return "", err
		}
		requests := s.Daemon.requestsFor(set.SetObject)
		// Pods without ordinals may sit in other slots than the daemon gave them, so there only their number counts.
		spare := described[key].count(render.PodDown, render.PodMissing, render.PodBroken, render.PodRestarting)
		for i, letter := range described[key].Pods {
			pod := set.At(set.Start + i)
			if pod != nil && pod.Ready && !pod.Terminating && !slices.ContainsFunc(requests, func(r Request) bool { return r.on(pod) }) {
				continue
			}
			if spare--; set.Numbered() && letter == render.PodCurrent || !set.Numbered() && spare < 0 {
				return "waiting for the daemon to see the last change to pod " + set.PodName(set.Start+i), nil
			}
		}
	}
	return "", nil
}

// requestsFor leaves out the keys in the set's template, as the daemon does.
func (d Daemon) requestsFor(set *model.SetObject) []Request {
	builtIn := []Request{{model.RequestKey, model.RequestValue}, {model.GrafanaRequestKey, model.RequestValue}}
	return slices.DeleteFunc(append(builtIn, d.Requests...), func(r Request) bool { return r.In(set.Template.Labels) || r.In(set.Template.Annotations) })
}

// In reports whether labels or annotations have the request.
func (r Request) In(pairs map[string]string) bool {
	value, ok := pairs[r.Key]
	return ok && value == r.Value
}

func (r Request) on(pod *model.Pod) bool {
	return r.In(pod.Labels) || slices.Contains(pod.Annotations, unique.Make(config.RequestKey(r)))
}

func (s Status) behindLedgers(ctx context.Context, client *kube.Client) (string, error) {
	published, err := client.ReadPublished(ctx)
	if err != nil {
		return "", err
	}
	described := s.sets()
	for _, g := range s.Groups {
		state, err := ledger.Decode(published.Ledgers[g.Name])
		if err != nil {
			return "", fmt.Errorf("read the ledger of group %s: %w", g.Name, err)
		}
		for _, hold := range state.Holds {
			if described[hold.Owner()].Basis != "" {
				return "waiting for the restart of pod " + hold.Pod.Name + " to end", nil
			}
		}
		for _, c := range g.Clusters {
			if state.Turn(c.Key()) != nil {
				return "waiting for the turn of cluster " + c.Name + " to end", nil
			}
		}
	}
	return "", nil
}
