// Package picture draws a fleet for unit tests, a letter for each pod, and stands in for the API server.
package picture

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
	"github.com/trino-rollout/trino-rollout/pkg/workload/copies"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

// Group is that of every drawn set.
const Group = "trino"

// Fleet is a drawn group. It is its own cache and API server, with no lag between them.
type Fleet struct {
	Now    time.Time
	Config *config.Config
	Record model.Record
	// Deleted lists the names of the pods deleted so far.
	Deleted []string
	// ConfigMaps has the content of each by its name, unless ConfigMapsUnknown says why not.
	ConfigMaps        map[string]string
	ConfigMapsUnknown model.Reason
	CopiesRefused     model.Reason

	sets    map[string]*model.SetObject
	pods    map[string][]*model.Pod
	budgets []*model.Budget
	// earlier has each set's templates by revision, and pinned the sets whose pods the webhook sees.
	earlier   map[string]map[string]model.Template
	pinned    map[string]bool
	copies    map[string][]*model.ConfigMap
	templates map[string][]*model.SavedTemplate
	shared    map[string]*model.Shared
	born      int
}

// Draw reads clusters such as "a:o/NNo b:o/ooo": a name, the pods of NAME-coordinator, and those of NAME-worker.
// A small letter is an outdated pod and a capital a new one:
// o and N are up, u unready, x broken, c crashing, p unschedulable, t terminating yet Ready, l up and labelled; _ is missing.
func Draw(picture string) *Fleet {
	f := &Fleet{
		Now: time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC), Config: config.Default(),
		sets: map[string]*model.SetObject{}, pods: map[string][]*model.Pod{}, shared: map[string]*model.Shared{},
		earlier: map[string]map[string]model.Template{}, pinned: map[string]bool{}, copies: map[string][]*model.ConfigMap{}, templates: map[string][]*model.SavedTemplate{},
	}
	f.Config.Settle, f.Config.Defaults.Trino = 0, nil
	for cluster := range strings.FieldsSeq(picture) {
		name, pods, _ := strings.Cut(cluster, ":")
		coordinators, workers, _ := strings.Cut(pods, "/")
		f.draw(name, model.Coordinator, coordinators)
		f.draw(name, model.Worker, workers)
	}
	return f
}

func (f *Fleet) draw(cluster string, role model.Role, pods string) {
	if pods == "" {
		return
	}
	name := cluster + "-" + string(role)
	own := map[string]string{model.LabelGroup: Group, model.LabelInstance: cluster, model.LabelComponent: string(role)}
	f.sets[name] = &model.SetObject{
		Workload: statefulset.Workload{},
		Key:      Key(name), UID: name, StatusCurrent: true, OnDelete: true, Replicas: len(pods), Revision: "new", Labels: own, Annotations: map[string]string{},
		Template: model.Template{Hash: "new", Labels: own, Images: []string{"trino:new"}},
	}
	f.earlier[name] = map[string]model.Template{"old": {Hash: "old", Labels: own, Images: []string{"trino:old"}}}
	for ordinal, letter := range pods {
		f.Put(fmt.Sprintf("%s-%d", name, ordinal), letter)
	}
}

// Key names a drawn set, pod or cluster.
func Key(name string) model.Key { return model.Key{Namespace: "ns", Name: name} }

// Set returns a drawn set, for the test to change.
func (f *Fleet) Set(name string) *model.SetObject { return f.sets[name] }

// Remove deletes a set with its pods.
func (f *Fleet) Remove(name string) {
	delete(f.sets, name)
	delete(f.pods, name)
}

// Retemplate gives a set a newer template.
func (f *Fleet) Retemplate(name, revision string) {
	set := f.sets[name]
	f.earlier[name][set.Revision] = set.Template
	set.Revision, set.Template.Hash, set.Template.Images = revision, revision, []string{"trino:" + revision}
}

// Put replaces the pod in a slot by another, drawn as in Draw.
func (f *Fleet) Put(name string, letter rune) {
	key, ordinal, _ := Key(name).Slot()
	set := f.sets[key.Name]
	pods := slices.DeleteFunc(slices.Clone(f.pods[key.Name]), func(pod *model.Pod) bool { return pod.Name == name })
	if letter != '_' {
		f.born++
		pod := &model.Pod{
			Name: name, UID: "uid" + strconv.Itoa(f.born), OwnerUID: set.UID, Ordinal: ordinal, Revision: "old",
			IP: fmt.Sprintf("127.1.%d.%d", f.born/256, f.born%256), Since: f.Now.Add(-time.Hour), Ready: true, Created: f.Now.Truncate(time.Second),
		}
		var content model.Digests
		if unicode.IsUpper(letter) {
			pod.Revision, content = f.pin(set)
		}
		switch unicode.ToLower(letter) {
		case 'u':
			pod.Ready, pod.Since = false, f.Now
		case 'x':
			pod.Ready = false
		case 'c':
			pod.Ready, pod.Failure = false, "CrashLoopBackOff"
		case 'p':
			pod.Ready, pod.Pending, pod.Unschedulable = false, true, true
		case 't':
			pod.Terminating, pod.GraceEnds = true, f.Now.Add(time.Minute)
		}
		pod.Shared = f.share(set, pod.Revision, content, unicode.ToLower(letter) == 'l')
		at, _ := slices.BinarySearchFunc(pods, ordinal, func(p *model.Pod, ordinal int) int { return p.Ordinal - ordinal })
		pods = slices.Insert(pods, at, pod)
	}
	f.pods[key.Name] = pods
	set.ReadyReplicas = 0
	for _, pod := range pods {
		if pod.Ready {
			set.ReadyReplicas++
		}
	}
}

func (f *Fleet) share(set *model.SetObject, revision string, content model.Digests, labelled bool) *model.Shared {
	key := fmt.Sprint(set.Name, revision, content, labelled)
	if f.shared[key] == nil {
		f.shared[key] = &model.Shared{Labels: maps.Clone(set.Labels), Images: []string{"trino:" + revision}}
		for name, digest := range content {
			f.shared[key].Labels[model.LabelConfig] = content.ID()
			f.shared[key].ConfigMaps = append(f.shared[key].ConfigMaps, copies.ConfigMapName(set, name, digest))
		}
		if labelled {
			f.shared[key].Labels[model.GrafanaRequestKey] = model.RequestValue
		}
	}
	return f.shared[key]
}

// Pod returns the pod in a slot, or nil.
func (f *Fleet) Pod(name string) *model.Pod {
	key, _, _ := Key(name).Slot()
	if i := slices.IndexFunc(f.pods[key.Name], func(pod *model.Pod) bool { return pod.Name == name }); i >= 0 {
		return f.pods[key.Name][i]
	}
	return nil
}

// Budget adds a PodDisruptionBudget, with a limit such as "min=1" or "max=25%".
func (f *Fleet) Budget(name, selector, limit string) {
	kind, text, _ := strings.Cut(limit, "=")
	amount := must(config.ParseAmount(text))
	budget := &model.Budget{Key: Key(name), Selector: must(labels.Parse(selector)), MaxUnavailable: &amount}
	if kind == "min" {
		budget.MinAvailable, budget.MaxUnavailable = &amount, nil
	}
	f.budgets = append(f.budgets, budget)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Store replaces the ledger.
func (f *Fleet) Store(state model.Ledger) {
	f.Record = must(ledger.Record(state, f.Record.ResourceVersion+"1"))
}

// Observer observes the fleet through api, which is usually the fleet itself.
func (f *Fleet) Observer(api observe.API) *observe.Observer {
	return observe.New(observe.Options{Cache: f, API: api, Now: f.Clock})
}

// Clock tells the fleet's time.
func (f *Fleet) Clock() time.Time { return f.Now }

// Snapshot observes the fleet.
func (f *Fleet) Snapshot() *model.Snapshot { return f.Observer(f).Cached(f.Config, Group) }

// Unreadable implements observe.Cache.
func (f *Fleet) Unreadable() model.Reason { return model.Reason{} }

// Sets implements observe.Cache.
func (f *Fleet) Sets() []*model.SetObject { return slices.Collect(maps.Values(f.sets)) }

// Pods implements observe.Cache.
func (f *Fleet) Pods(set model.Key) []*model.Pod { return slices.Clone(f.pods[set.Name]) }

// Version is new at each call, since a test may change any object in place.
func (f *Fleet) Version() uint64 { return versions.Add(1) }

var versions atomic.Uint64

// PodsOf implements observe.Cache.
func (f *Fleet) PodsOf(set *model.SetObject) []*model.Pod { return f.Pods(set.Key) }

// ReadSet implements observe.API.
func (f *Fleet) ReadSet(_ context.Context, set *model.SetObject) (*model.SetObject, []*model.Pod, error) {
	return set, f.PodsOf(set), nil
}

// Budgets implements observe.Cache.
func (f *Fleet) Budgets() []*model.Budget { return slices.Clone(f.budgets) }

// Ledger implements observe.Cache.
func (f *Fleet) Ledger(string) model.Record { return f.Record }

// LedgerGroups implements observe.Cache.
func (f *Fleet) LedgerGroups() []string { return []string{Group} }

// ReadLedger implements observe.API.
func (f *Fleet) ReadLedger(context.Context, string) (model.Record, error) { return f.Record, nil }

// ListSets implements observe.API.
func (f *Fleet) ListSets(context.Context, string) ([]*model.SetObject, error) { return f.Sets(), nil }

// GetPod implements observe.API.
func (f *Fleet) GetPod(_ context.Context, pod model.Key) (*model.Pod, error) {
	return f.Pod(pod.Name), nil
}

// WriteLedger implements ledger.Writer.
func (f *Fleet) WriteLedger(_ context.Context, _ string, record model.Record) error {
	if record.ResourceVersion != f.Record.ResourceVersion {
		return model.ErrConflict
	}
	f.Record = model.Record{ResourceVersion: record.ResourceVersion + "1", Data: record.Data, Releases: record.Releases}
	return nil
}

// DeletePod implements ledger.Writer. The pod stays, terminating, until the test puts another in its slot.
func (f *Fleet) DeletePod(_ context.Context, key model.Key, uid string) (bool, error) {
	pod := f.Pod(key.Name)
	if pod == nil || pod.UID != uid {
		return false, nil
	}
	pod.Terminating, pod.GraceEnds = true, f.Now.Add(time.Minute)
	f.Deleted = append(f.Deleted, key.Name)
	return true, nil
}
