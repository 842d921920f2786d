package simulation

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// The kinds of object, each of which has a cache of its own.
const (
	kindPods = iota
	kindSets
	kindLedger
	kindBudgets
	kinds
)

const maxSets = 7

// watches has every version of each kind, as the daemon gets it.
type watches struct {
	written       [kinds][]moment
	podVersions   [][maxSets][]*model.Pod
	setVersions   [][maxSets]*model.SetObject
	ledgers       []model.Record
	budgetHistory [][]budget
}

func latest[T any](versions []T) (last T) {
	if len(versions) > 0 {
		last = versions[len(versions)-1]
	}
	return last
}

func (w *world) published(kind int) {
	w.written[kind] = append(w.written[kind], w.moment())
	for _, r := range w.replicas {
		switch {
		case r == nil:
		case r.lag[kind] > 0:
			w.after(r.lag[kind], r.wake)
		default:
			r.wake()
		}
	}
}

func (s *set) labels() map[string]string {
	role := model.Worker
	if s.coordinator {
		role = model.Coordinator
	}
	return map[string]string{model.LabelGroup: group, model.LabelCluster: s.cluster.name, model.LabelRole: string(role)}
}

func (t template) images() []string { return []string{"trino:" + strconv.Itoa(t.image)} }

func (w *world) publishPods(s *set) {
	all := latest(w.podVersions)
	var pods []*model.Pod
	for _, slot := range s.slots {
		p := slot.pod
		if p == nil {
			continue
		}
		var shared *model.Shared
		for _, old := range all[s.index] {
			if old.UID == p.uid && (old.Labels[model.RequestKey] != "") == p.labelled {
				shared = old.Shared
			}
		}
		if shared == nil {
			if shared = (&model.Shared{Labels: s.labels(), Images: p.template.images(), Fields: p.template.fields()}); p.labelled {
				shared.Labels[model.RequestKey] = model.RequestValue
			}
			if w.Fleet.Hookless {
				shared.Hook = model.HookMissing
			}
		}
		pods = append(pods, &model.Pod{
			Name: p.name, UID: p.uid, OwnerUID: p.owner, Ordinal: p.ordinal, Revision: p.template.String(), IP: p.ip, Shared: shared,
			Ready: p.ready, Terminating: p.terminating, Since: epoch.Add(p.since.at), GraceEnds: epoch.Add(p.graceEnds),
			Created: epoch.Add(p.created), Pending: p.unschedulable, Unschedulable: p.unschedulable,
		})
	}
	all[s.index] = pods
	w.podVersions = append(w.podVersions, all)
	w.published(kindPods)
}

func (w *world) publishSet(s *set) {
	all, names := latest(w.setVersions), s.labels()
	s.version++
	object := &model.SetObject{
		Key: keyOf(s.name), UID: s.uid, ResourceVersion: strconv.Itoa(s.version), Deleting: s.exists == dying,
		Generation: int64(s.generation), StatusCurrent: s.status.generation == s.generation,
		Labels: names, Annotations: map[string]string{},
		Replicas: s.replicas, Start: s.start, OnDelete: true, OrderedReady: w.Fleet.Ordered, MinReady: w.Fleet.MinReady.duration(),
		Template: model.Template{Hash: s.template.String(), Labels: names, Images: s.template.images(), Fields: s.template.fields()},
		Revision: s.status.template.String(), ReadyReplicas: s.status.ready,
	}
	if w.revisions == nil {
		w.revisions = map[string]template{}
	}
	w.revisions[s.template.String()] = s.template
	for _, pair := range [][2]string{
		{model.AnnotationVerdict, s.ruling}, {model.AnnotationUndone, s.undone}, {model.AnnotationExpedite, s.expedite}, {model.AnnotationApproved, s.approved},
	} {
		if pair[1] != "" {
			object.Annotations[pair[0]] = pair[1]
		}
	}
	if s.outside {
		object.Labels = s.labels()
		delete(object.Labels, model.LabelGroup)
	}
	if w.Rules.ConfigMaps {
		object.Template.ConfigMaps = []model.ConfigMapUse{{Name: s.cluster.name}}
	}
	if s.limit > 0 {
		object.Annotations[model.AnnotationMaxUnavailable] = strconv.Itoa(s.limit)
	}
	if s.paused {
		object.Annotations[model.AnnotationPaused] = "true"
	}
	if s.after != nil {
		object.Annotations[model.AnnotationAfter] = s.after.name
	}
	if w.hasClaims(s) {
		object.Volumes = []model.VolumeTemplate{{Name: claimTemplate, Size: s.size}}
		if s.wanted > 0 {
			object.Annotations[model.AnnotationVolumeSizes] = claimTemplate + "=" + strconv.FormatInt(s.wanted, 10)
		}
		if w.Fleet.Releases {
			object.Annotations[model.AnnotationReleaseVolumes] = either(w.Fleet.Cordons, string(model.DisksOfCordonedNode), string(model.DisksOfGoneNode))
		}
	}
	if w.hasScratch(s) {
		object.Volumes = append(object.Volumes, model.VolumeTemplate{Name: ephemeralVolume, Ephemeral: true})
	}
	if all[s.index] = object; s.exists == absent {
		all[s.index] = nil
	}
	w.setVersions = append(w.setVersions, all)
	w.published(kindSets)
}

func (w *world) publishLedger(data, verdicts string) {
	record := model.Record{Data: data, Releases: verdicts}
	if data != "" {
		record.ResourceVersion = strconv.Itoa(len(w.ledgers))
	}
	w.ledgers = append(w.ledgers, record)
	w.published(kindLedger)
}

func (w *world) publishBudgets() {
	w.budgetHistory = append(w.budgetHistory, slices.Clone(w.budgets))
	w.published(kindBudgets)
}

func (b budget) object(name string) *model.Budget {
	selected := labels.Set{}
	if b.cluster != nil {
		selected[model.LabelCluster] = b.cluster.name
	}
	if !b.workers {
		selected[model.LabelRole] = string(model.Coordinator)
	} else if !b.coordinators {
		selected[model.LabelRole] = string(model.Worker)
	}
	object := &model.Budget{Key: keyOf(name), Selector: labels.SelectorFromValidatedSet(selected)}
	switch {
	case b.minAvailable > 0:
		object.MinAvailable = &config.Amount{Value: b.minAvailable}
	case b.half:
		object.MaxUnavailable = &config.Amount{Value: 50, Percent: true}
	default:
		object.MaxUnavailable = &config.Amount{Value: 1}
	}
	return object
}

// caches is one replica's informers. None of them ever goes back in time.
type caches struct {
	world *world
	shown [kinds]int
	lag   [kinds]time.Duration
	// stuck is until when they all stand still.
	stuck time.Duration
}

func (c *caches) version(kind int) int {
	written, now := c.world.written[kind], c.world.now
	for now >= c.stuck && c.shown[kind]+1 < len(written) && written[c.shown[kind]+1].at <= now-c.lag[kind] {
		c.shown[kind]++
	}
	return c.shown[kind]
}

// remember puts a ledger that was read or written live into the cache, as kube.Cache does.
func (r *replica) remember(version int) {
	if version > r.version(kindLedger) {
		r.shown[kindLedger] = version
		r.wake()
	}
}

func (c *caches) catchUp() {
	for kind := range kinds {
		c.version(kind)
	}
}

func (c *caches) fresh() bool {
	return c.world.now >= c.stuck && c.lag == [kinds]time.Duration{}
}

// A task is the observe.Cache of its own pass or request, so that the judge knows what that was shown.

func (t *task) Unreadable() model.Reason { return model.Reason{} }
func (t *task) LedgerGroups() []string   { return []string{group} }

func (t *task) Ledger(string) model.Record { return t.world.ledgers[t.replica.version(kindLedger)] }

// Version is new at each call, so that each snapshot reads what the replica sees.
func (t *task) Version() uint64 { return versions.Add(1) }

var versions atomic.Uint64

func (t *task) AutoConfigMaps() config.ConfigMaps { return config.IgnoreConfigMaps }

// This world has only StatefulSets.
func (t *task) PodsOf(*model.SetObject) []*model.Pod { return nil }

func (t *task) ReadSet(_ context.Context, set *model.SetObject) (*model.SetObject, []*model.Pod, error) {
	return set, nil, nil
}

func (t *task) Sets() []*model.SetObject {
	return existing(t.world.setVersions[t.replica.version(kindSets)])
}

func existing(sets [maxSets]*model.SetObject) []*model.SetObject {
	return slices.DeleteFunc(sets[:], func(set *model.SetObject) bool { return set == nil })
}

func (t *task) Pods(key model.Key) []*model.Pod {
	version := t.replica.version(kindPods)
	t.pods = t.world.written[kindPods][version].tick
	return slices.Clone(t.world.podVersions[version][t.world.setNamed(key.Name).index])
}

// Budgets is called once for each snapshot.
func (t *task) Budgets() []*model.Budget {
	t.decide(t.world)
	t.budgets = t.world.budgetHistory[t.replica.version(kindBudgets)]
	var objects []*model.Budget
	for i, b := range t.budgets {
		objects = append(objects, b.object("budget-"+strconv.Itoa(i)))
	}
	return objects
}

func (w *world) setNamed(name string) *set {
	return w.sets[slices.IndexFunc(w.sets, func(s *set) bool { return s.name == name })]
}

func (w *world) podNamed(key model.Key) *pod {
	set, ordinal, _ := key.Slot()
	return w.setNamed(set.Name).slots[ordinal].pod
}
