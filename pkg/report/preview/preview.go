// Package preview says what the daemon would do if some manifests were applied. It only reads.
package preview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan/release"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
	"github.com/trino-rollout/trino-rollout/pkg/workload/adopt"
	"github.com/trino-rollout/trino-rollout/pkg/workload/manifest"
)

// Preview is the answer of `plan -f -o json`.
type Preview struct {
	// Groups has those in which a cluster would restart.
	Groups []Group `json:"groups"`
	// Unguarded has what the daemon would not guard, and Notes what else a reviewer should know.
	Unguarded []Remark `json:"unguarded"`
	Notes     []Remark `json:"notes"`
}

// Remark is a sentence about one object.
type Remark struct {
	Object string `json:"object"`
	Text   string `json:"text"`
}

// Make compares manifests with the cluster, and with the status that the daemon has published.
func Make(ctx context.Context, client *kube.Client, current status.Status, in manifest.Objects) (Preview, error) {
	pairs, err := compare(ctx, client, in, client.Namespace)
	if err != nil {
		return Preview{}, err
	}
	described := map[model.Key]status.Set{}
	for _, g := range current.Groups {
		for _, c := range g.Clusters {
			for _, set := range c.Sets {
				described[model.Key{Namespace: c.Namespace, Name: set.Name}] = set
			}
		}
	}
	out, changes := Preview{Groups: []Group{}, Unguarded: []Remark{}, Notes: []Remark{}}, map[model.Key][]string{}
	for _, p := range pairs {
		set, known := described[p.Key]
		changes[p.Key] = append(changes[p.Key], out.judge(current.Daemon, p, set, known && p.live != nil && p.live.Labels[model.LabelGroup] != "")...)
	}
	for _, g := range current.Groups {
		if group := order(g, changes); len(group.Clusters) > 0 {
			out.Groups = append(out.Groups, group)
		}
	}
	// A group that rolls after another is listed after it.
	slices.SortStableFunc(out.Groups, func(a, b Group) int { return cmp.Compare(depth(current, a.Name, 0), depth(current, b.Name, 0)) })
	out.noteOthers(in.Others)
	return out, nil
}

// depth counts the groups of this site that one comes after, in the longest line.
func depth(current status.Status, name string, steps int) (longest int) {
	if i := slices.IndexFunc(current.Groups, func(g status.Group) bool { return g.Name == name }); i >= 0 && steps < maxDepth {
		for _, earlier := range current.Groups[i].After {
			longest = max(longest, 1+depth(current, earlier, steps+1))
		}
	}
	return longest
}

// maxDepth ends a cycle of `after`.
const maxDepth = 8

// judge returns the changes for which the daemon would restart a workload's pods, and remarks on the others.
func (out *Preview) judge(daemon status.Daemon, p *pair, set status.Set, managed bool) (changes []string) {
	remark := func(list *[]Remark, format string, args ...any) {
		*list = append(*list, Remark{Object: p.String(), Text: fmt.Sprintf(format, args...)})
	}
	meant := managed || p.latest().Labels[model.LabelGroup] != "" || adopted(daemon, p)
	if !meant && !runsTrino(p.latest()) || p.next == nil && len(p.files) == 0 {
		return nil
	}
	why := unguarded(daemon, p, meant, managed)
	switch {
	case why != "" && len(p.template) > 0 && (p.kind == model.KindDeployment || !onDelete(p.latest())):
		remark(&out.Unguarded, "Kubernetes would restart its pods for %s, since %s", strings.Join(p.template, ", "), why)
	case why != "":
		remark(&out.Unguarded, "%s", why)
	case p.live == nil:
		remark(&out.Notes, "it is new, and would be made with no check")
	case !managed:
		remark(&out.Notes, "it would join a rollout group, which restarts its pods for %s", cmp.Or(strings.Join(p.template, ", "), "nothing"))
	default:
		changes = slices.Clone(p.template)
	}
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		change := release.SpellConfigMaps([]string{name}, p.files[name])
		if _, watched := set.ConfigMaps[name]; watched && why == "" && managed {
			changes = append(changes, change)
		} else if why == "" {
			remark(&out.Unguarded, "%s is not watched, so its change would reach the pods with no turn and no check", change)
		}
	}
	return changes
}

// unguarded says why the daemon would not roll a workload.
func unguarded(daemon status.Daemon, p *pair, meant, managed bool) string {
	deployment := p.kind == model.KindDeployment
	switch {
	case !slices.Contains(daemon.Watching, "*") && !slices.Contains(daemon.Watching, p.Namespace):
		return "the daemon does not watch its namespace"
	case !meant:
		return "it has no label " + model.LabelGroup + ", and no entry of adopt takes it"
	case deployment && !daemon.Deployments:
		return "the daemon does not watch Deployments"
	case deployment && daemon.NoWebhooks:
		return "the daemon's webhooks are off"
	case deployment || onDelete(p.latest()) || adopted(daemon, p):
	// The webhook puts off a write that would end the guard.
	case !managed || daemon.NoWebhooks || !onDelete(p.live):
		return "it is not OnDelete"
	}
	return ""
}

func onDelete(w *manifest.Workload) bool {
	return w.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

func adopted(daemon status.Daemon, p *pair) bool {
	selectors := daemon.Adopts
	if p.kind == model.KindDeployment {
		selectors = daemon.AdoptsDeployments
	}
	if p.live != nil && cmp.Or(p.live.Annotations[adopt.AnnotationReleased], "false") != "false" {
		return false
	}
	return slices.ContainsFunc(selectors, func(text string) bool {
		selector, err := labels.Parse(text)
		return err == nil && selector.Matches(labels.Set(p.latest().Labels))
	})
}

func runsTrino(w *manifest.Workload) bool {
	role := model.Role(cmp.Or(w.Labels[model.LabelRole], w.Labels[model.LabelComponent]))
	image := kube.TrinoContainer(&w.Spec.Template.Spec).Image
	name, _, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return name == "trino" || (role == model.Coordinator || role == model.Worker) && strings.Contains(w.Name+image, "trino")
}

// noteOthers names the objects whose effect on pods the manifests do not show.
func (out *Preview) noteOthers(others []model.Object) {
	for _, object := range others {
		name := object.Kind + " " + strings.TrimPrefix(object.Key.String(), "/")
		switch object.Kind {
		case "Secret":
			out.Notes = append(out.Notes, Remark{name, "it is not compared, and a change to it restarts nothing"})
		case "TrinoCluster", "TrinoCatalog", "HelmRelease", "Application":
			out.Notes = append(out.Notes, Remark{name, "an operator makes sets of it, so what it would restart cannot be told"})
		}
	}
}
