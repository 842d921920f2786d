package kube

import (
	"maps"
	"slices"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// everyGroup stands for a change that may concern any group, or which groups there are.
var everyGroup = []string{""}

// byKey is a table whose changes concern the groups that concerns names; before or after may be nil.
type byKey[V any] struct {
	items    map[model.Key]*V
	concerns func(before, after *V) []string
}

func newByKey[V any](concerns func(before, after *V) []string) byKey[V] {
	return byKey[V]{items: map[model.Key]*V{}, concerns: concerns}
}

func (t byKey[V]) put(key model.Key, value *V) []string {
	before := t.items[key]
	t.items[key] = value
	return t.concerns(before, value)
}

func (t byKey[V]) drop(key model.Key) []string {
	before := t.items[key]
	delete(t.items, key)
	return t.concerns(before, nil)
}

func (t byKey[V]) clear(namespace string) { clearNamespace(t.items, namespace) }

func (t byKey[V]) all() []*V {
	return slices.AppendSeq(make([]*V, 0, len(t.items)), maps.Values(t.items))
}

func clearNamespace[V any](items map[model.Key]V, namespace string) {
	maps.DeleteFunc(items, func(key model.Key, _ V) bool { return namespace == "" || key.Namespace == namespace })
}

func setConcerns(before, after *model.SetObject) []string {
	switch {
	case before == nil || after == nil || before.Group() != after.Group():
		return everyGroup
	case after.Group() == "":
		return nil
	}
	return []string{after.Group()}
}

// The status of a budget changes with every pod, and is of no interest.
func budgetConcerns(before, after *model.Budget) []string {
	if before != nil && after != nil && before.Generation == after.Generation {
		return nil
	}
	return everyGroup
}

// podTable keeps pods by the set that their name points to, by ascending ordinal.
type podTable struct {
	bySet map[model.Key][]*model.Pod
	sets  byKey[model.SetObject]
}

func (t podTable) put(key model.Key, pod *model.Pod) []string {
	set, ordinal, ok := key.Slot()
	if !ok {
		return nil
	}
	pods := t.bySet[set]
	switch i, found := slices.BinarySearchFunc(pods, ordinal, func(p *model.Pod, ordinal int) int { return p.Ordinal - ordinal }); {
	case pod != nil && found:
		pods[i] = pod
	case pod != nil:
		pods = slices.Insert(pods, i, pod)
	case found:
		pods = slices.Delete(pods, i, i+1)
	}
	if t.bySet[set] = pods; len(pods) == 0 {
		delete(t.bySet, set)
	}
	if owner := t.sets.items[set]; owner != nil && owner.Group() != "" {
		return []string{owner.Group()}
	}
	return nil
}

func (t podTable) drop(key model.Key) []string { return t.put(key, nil) }

func (t podTable) clear(namespace string) { clearNamespace(t.bySet, namespace) }
