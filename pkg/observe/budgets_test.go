package observe_test

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
)

// beside draws cluster a in the group, and b and c in another.
func beside(selector string) *picture.Fleet {
	f := picture.Draw("a:N/NN b:N/NUU c:N/N_")
	for _, set := range f.Sets() {
		if set.Labels[model.LabelInstance] != "a" {
			set.Labels[model.LabelGroup] = "other"
		}
	}
	f.Budget("shared", selector, "max=1")
	return f
}

func workersBudget(observer *observe.Observer, f *picture.Fleet) *model.Coverage {
	return observer.Cached(f.Config, picture.Group).Set(picture.Key("a-worker")).Budgets[0]
}

func TestABudgetCountsThePodsOfOtherGroupsThatItSelects(t *testing.T) {
	workers := model.LabelComponent + "=worker"
	for _, c := range []struct {
		selector    string
		total, down int
	}{
		{workers + "," + model.LabelInstance + "=a", 2, 0},
		{workers, 7, 3},
		{workers + "," + model.LabelInstance + "!=b", 4, 1},
		{workers + "," + model.LabelPodIndex + "=1", 3, 2},
		{model.LabelInstance + " in (a,b)", 7, 2},
		{"injected=yes", 2, 1},
	} {
		f := beside(c.selector)
		// Admission gives some pods a label that their template lacks.
		for _, name := range []string{"a-worker-0", "b-worker-2"} {
			pod := f.Pod(name)
			pod.Shared = &model.Shared{Labels: labels.Merge(pod.Labels, labels.Set{"injected": "yes"})}
		}
		if got := workersBudget(f.Observer(f), f); got.Total != c.total || got.OthersDown != c.down {
			t.Errorf("%s selects %d pods, of which %d of others are down; want %d and %d", c.selector, got.Total, got.OthersDown, c.total, c.down)
		}
	}
}

// counting is a cache with a version, which counts how often its sets are listed.
type counting struct {
	*picture.Fleet
	version uint64
	lists   int
}

func (c *counting) Version() uint64 { return c.version }

func (c *counting) Sets() []*model.SetObject {
	c.lists++
	return c.Fleet.Sets()
}

func TestSetsAreListedOnceForEachChange(t *testing.T) {
	f := beside(model.LabelComponent + "=worker")
	cache := &counting{Fleet: f}
	observer := observe.New(observe.Options{Cache: cache, Now: f.Clock})
	observer.Cached(f.Config, "other")
	if groups := observer.Groups(); !slices.Equal(groups, []string{"other", picture.Group}) {
		t.Errorf("the groups are %v", groups)
	}
	if got := workersBudget(observer, f).Total; got != 7 || cache.lists != 1 {
		t.Errorf("the budget selects %d pods after %d listings; want 7 after 1", got, cache.lists)
	}
	f.Remove("b-worker")
	cache.version++
	if got := workersBudget(observer, f).Total; got != 4 {
		t.Errorf("the budget selects %d pods once a set has gone; want 4", got)
	}
}
