package deployment

import (
	"maps"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Table holds objects by name and by the UID of their owner. It takes no lock.
type Table[V any] struct {
	items   map[model.Key]*V
	byOwner map[string]map[model.Key]*V
	owner   func(*V) string
	// changed hears of each owner whose objects have changed, and names the groups that this concerns.
	changed func(owner string) []string
}

func newTable[V any](owner func(*V) string, changed func(string) []string) *Table[V] {
	return &Table[V]{items: map[model.Key]*V{}, byOwner: map[string]map[model.Key]*V{}, owner: owner, changed: changed}
}

// Put stores an object, or with nil drops it. It returns the groups that this concerns, with "" for any.
func (t *Table[V]) Put(key model.Key, value *V) (groups []string) {
	var owners []string
	if old := t.items[key]; old != nil {
		owner := t.owner(old)
		delete(t.items, key)
		if delete(t.byOwner[owner], key); len(t.byOwner[owner]) == 0 {
			delete(t.byOwner, owner)
		}
		owners = append(owners, owner)
	}
	if value != nil {
		owner := t.owner(value)
		if t.byOwner[owner] == nil {
			t.byOwner[owner] = map[model.Key]*V{}
		}
		t.items[key], t.byOwner[owner][key] = value, value
		owners = append(owners, owner)
	}
	for _, owner := range slices.Compact(owners) {
		groups = append(groups, t.changed(owner)...)
	}
	return groups
}

// Clear drops the objects of a namespace; "" is all.
func (t *Table[V]) Clear(namespace string) {
	for key := range t.items {
		if namespace == "" || key.Namespace == namespace {
			t.Put(key, nil)
		}
	}
}

func (t *Table[V]) of(owner string) []*V { return slices.Collect(maps.Values(t.byOwner[owner])) }

// Store joins the three kinds of object as they are watched. It takes no lock.
type Store struct {
	Deployments *Table[Deployment]
	ReplicaSets *Table[ReplicaSet]
	Pods        *Table[model.Pod]
	// sets is by the Deployment's UID, and byReplicaSet by that of each of its ReplicaSets.
	sets, byReplicaSet map[string]*model.SetObject
}

// NewStore returns an empty Store.
func NewStore() *Store {
	s := &Store{sets: map[string]*model.SetObject{}, byReplicaSet: map[string]*model.SetObject{}}
	s.Deployments = newTable(func(d *Deployment) string { return d.Set.UID }, s.rejoin)
	s.ReplicaSets = newTable(func(r *ReplicaSet) string { return r.OwnerUID }, s.rejoin)
	s.Pods = newTable(func(p *model.Pod) string { return p.OwnerUID }, func(owner string) []string { return groupOf(s.byReplicaSet[owner]) })
	return s
}

func groupOf(set *model.SetObject) []string {
	if set == nil || set.Group() == "" {
		return nil
	}
	return []string{set.Group()}
}

func (s *Store) rejoin(uid string) []string {
	before := s.sets[uid]
	if before != nil {
		delete(s.sets, uid)
		for _, r := range before.Workload.(*workload).sets {
			delete(s.byReplicaSet, r.UID)
		}
	}
	for _, d := range s.Deployments.byOwner[uid] {
		s.sets[uid] = s.Join(d)
		for _, r := range s.ReplicaSets.byOwner[uid] {
			s.byReplicaSet[r.UID] = s.sets[uid]
		}
	}
	switch after := s.sets[uid]; {
	case before == nil && after == nil:
		return nil
	case before == nil || after == nil || before.Group() != after.Group():
		return []string{""}
	}
	return groupOf(before)
}

// Join makes a set of a Deployment and its watched ReplicaSets.
func (s *Store) Join(d *Deployment) *model.SetObject {
	return Join(d, slices.SortedFunc(maps.Values(s.ReplicaSets.byOwner[d.Set.UID]), func(a, b *ReplicaSet) int { return a.Compare(b.Key) }))
}

// Sets lists every Deployment, in a group or not.
func (s *Store) Sets() []*model.SetObject { return slices.Collect(maps.Values(s.sets)) }

// Set returns one, or nil.
func (s *Store) Set(key model.Key) *model.SetObject {
	if d := s.Deployments.items[key]; d != nil {
		return s.sets[d.Set.UID]
	}
	return nil
}

// PodsOf lists the pods of a set that Join has made.
func (s *Store) PodsOf(set *model.SetObject) (pods []*model.Pod) {
	for _, r := range set.Workload.(*workload).sets {
		pods = append(pods, s.Pods.of(r.UID)...)
	}
	return pods
}

// Owner finds the Deployment of a pod, or returns nil. A pod that has not been seen yet goes by its name.
func (s *Store) Owner(pod model.Key) *model.SetObject {
	if known := s.Pods.items[pod]; known != nil && s.byReplicaSet[known.OwnerUID] != nil {
		return s.byReplicaSet[known.OwnerUID]
	}
	for _, set := range s.sets {
		if set.Namespace == pod.Namespace && set.Group() != "" && set.Workload.MayOwn(pod.Name) {
			return set
		}
	}
	return nil
}
