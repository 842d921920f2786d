package simulation

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/deployment"
)

// The kinds of object, each of which has a cache of its own.
const (
	kindPods = iota
	kindSets
	kindLedger
	kindBudgets
	kindReplicaSets
	kindConfigMaps
	kindRevisions
	kindStandbys
	kinds
)

const maxSets = 7

// watches has every version of each kind, as the daemon gets it.
type watches struct {
	written     [kinds][]moment
	podVersions [][maxSets][]*model.Pod
	setVersions [][maxSets]*model.SetObject
	// deployments has each Deployment as it is before it is joined with its ReplicaSets.
	deployments   [][maxSets]*deployment.Deployment
	replicaSets   [][maxSets][]*deployment.ReplicaSet
	configMaps    shelf[*corev1.ConfigMap, model.ConfigMap]
	revisions     shelf[*appsv1.ControllerRevision, model.SavedTemplate]
	ledgers       []model.Record
	spareVersions [][]*model.StandbyPod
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

func (w *world) publishLedger(record model.Record) {
	if record.Data != "" {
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

func (t *task) Sets() []*model.SetObject { return t.setsAt(t.replica.version(kindSets)) }

// setsAt joins Deployments with their cached ReplicaSets, as a live list does too.
func (t *task) setsAt(version int) []*model.SetObject {
	w := t.world
	sets := w.setVersions[version]
	for i, d := range w.deployments[version] {
		if d != nil {
			sets[i] = deployment.Join(d, w.replicaSets[t.replica.version(kindReplicaSets)][i])
		}
	}
	return existing(sets)
}

func (t *task) PodsOf(set *model.SetObject) []*model.Pod { return t.Pods(set.Key) }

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

// ownerOf finds the set of a pod or a ReplicaSet.
func (w *world) ownerOf(name string) *set {
	return w.sets[slices.IndexFunc(w.sets, func(s *set) bool { return strings.HasPrefix(name, s.name) })]
}

func (w *world) podNamed(key model.Key) *pod {
	for _, slot := range &w.ownerOf(key.Name).slots {
		if slot.pod != nil && slot.pod.name == key.Name {
			return slot.pod
		}
	}
	return nil
}
