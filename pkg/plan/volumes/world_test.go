package volumes

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

const gi = 1 << 30

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func key(name string) model.Key { return model.Key{Namespace: "ns", Name: name} }

// world is a live snapshot with fresh storage, which a test changes before it decides.
type world struct {
	*model.Snapshot
	set *model.Set
	// after is the ledger as the last decision left it.
	after model.Ledger
}

// newWorld has the set "a", at rest, with two pods whose claims have 1Gi.
func newWorld() *world {
	cfg := config.Default()
	w := &world{Snapshot: &model.Snapshot{Config: cfg, Rules: cfg.Group("g"), Group: "g", Fresh: map[model.Key]bool{}, Storage: model.Storage{
		Fresh: true, Sets: map[model.Key]model.SetStorage{}, Pods: map[model.Key]model.PodStorage{},
		Users: map[model.Key][]model.ClaimUser{}, Tried: map[string]model.StepTry{},
	}}}
	w.set = w.add("a")
	return w
}

func (w *world) add(name string) *model.Set {
	set := &model.Set{Cluster: &model.Cluster{Key: key(name)}, SetObject: &model.SetObject{
		Workload: statefulset.Workload{}, Key: key(name), UID: name + "-uid", ResourceVersion: "1", StatusCurrent: true, Revision: "r", Replicas: 2, ReadyReplicas: 2,
		Labels: map[string]string{model.LabelGroup: "g"}, Volumes: []model.VolumeTemplate{{Name: "data", Size: gi}},
	}}
	live := *set.SetObject
	found := model.SetStorage{
		SetKnown: true, Set: &model.LiveSet{SetObject: &live, OwnsClaims: true, Pods: 2},
		Claims: map[model.Key]*model.Claim{}, Expands: map[string]bool{"ssd": true},
	}
	born := start.Add(-time.Hour)
	for ordinal := range 2 {
		pod := set.Pod(ordinal)
		set.Slots = append(set.Slots, &model.Pod{Name: pod.Name, UID: pod.Name + "-uid", OwnerUID: set.UID, Ordinal: ordinal, Ready: true, Created: born, Since: born})
		claim := set.Volumes[0].Claim(pod)
		found.Claims[claim] = &model.Claim{
			Key: claim, UID: claim.Name + "-uid", Created: born, Generated: true, Owners: []model.Object{set.Object()},
			Volume: "pv", Class: "ssd", Request: gi, Capacity: gi,
		}
	}
	w.Sets, w.Storage.Sets[set.Key] = append(w.Sets, set), found
	return set
}

func (w *world) live() *model.LiveSet { return w.Storage.Sets[w.set.Key].Set }

func (w *world) claim(ordinal int) *model.Claim {
	return w.Storage.Sets[w.set.Key].Claims[key(fmt.Sprint("data-a-", ordinal))]
}

func (w *world) found(change func(*model.SetStorage)) {
	found := w.Storage.Sets[w.set.Key]
	change(&found)
	w.Storage.Sets[w.set.Key] = found
}

// decide returns the decision once nothing has changed for a while.
func (w *world) decide(lasted time.Duration) Decision {
	var seen model.Seen
	var decision Decision
	for _, w.Now = range []time.Time{start, start.Add(lasted)} {
		timers := model.NewTimers(w.Now, seen)
		w.after = w.Ledger.Clone()
		decision, seen = Decide(w.Snapshot, &w.after, timers), timers.Seen
	}
	return decision
}

// example is one change to a world, the steps that must follow, and part of what the user must read.
type example struct {
	name   string
	change func(*world)
	steps  string
	says   string
}

// check runs examples that each begin with prepare, and are decided after the same wait.
func check(t *testing.T, prepare func(*world), lasted time.Duration, examples []example) {
	for _, tc := range examples {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld()
			prepare(w)
			if tc.change != nil {
				tc.change(w)
			}
			decision := w.decide(lasted)
			if got := w.describe(decision); got != tc.steps {
				t.Errorf("it does %q, want %q", got, tc.steps)
			}
			if said := fmt.Sprint(decision.Reasons, decision.Warnings); !strings.Contains(said, tc.says) {
				t.Errorf("it says %s, want %q", said, tc.says)
			}
		})
	}
}

// describe lists the changes to the ledger, and then the steps.
func (w *world) describe(decision Decision) string {
	var did []string
	note := func(happened bool, what string) {
		if happened {
			did = append(did, what)
		}
	}
	before, after := w.Ledger.Resize, w.after.Resize
	note(before.None() && !after.None(), "store intent")
	note(!before.None() && after.None(), "drop intent")
	note(!after.None() && after.Shelved && !before.Shelved, "shelve")
	note(!after.None() && !after.Shelved && before.Shelved, "unshelve")
	note(!before.None() && !after.None() && after.Outline.Replicas != before.Outline.Replicas, "save again")
	note(w.Ledger.DiskLoss.Pod != w.after.DiskLoss.Pod, strings.TrimSpace("record "+w.after.DiskLoss.Pod.Name))
	for _, step := range decision.Steps {
		did = append(did, string(step.Action)+" "+step.Target.Name)
	}
	for _, ordinal := range decision.Restart[w.set.Key] {
		did = append(did, fmt.Sprint("restart ", ordinal))
	}
	for stuck := range slices.Values(decision.Replace) {
		did = append(did, "replace "+stuck.Pod.Name)
	}
	return strings.Join(did, ", ")
}
