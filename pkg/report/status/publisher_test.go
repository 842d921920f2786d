package status

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

type memoryStore struct {
	statuses   map[string]string
	refusal    error
	unreadable model.Reason
}

func (m *memoryStore) Statuses() map[string]string { return maps.Clone(m.statuses) }
func (m *memoryStore) Unreadable() model.Reason    { return m.unreadable }

func (m *memoryStore) WriteStatus(_ context.Context, group, data string) error {
	if m.refusal == nil {
		m.statuses[group] = data
	}
	return m.refusal
}

func (m *memoryStore) DeleteStatus(_ context.Context, group string) error {
	delete(m.statuses, group)
	return nil
}

func publisherOn(store *memoryStore) *Publisher {
	return NewPublisher(Options{Store: store, Wrote: func(error) {}, Daemon: func() Daemon { return Daemon{Identity: "d", Groups: []string{"trino"}} }})
}

// pausedPass is a pass over paused sets of outdated pods.
func pausedPass(now time.Time, sets, replicas int) controller.Result {
	cfg := config.Default()
	snap := &model.Snapshot{Now: now, Group: "trino", Config: cfg, Rules: cfg.Defaults}
	for i := range sets {
		key := model.Key{Namespace: "ns", Name: fmt.Sprintf("s%03d", i)}
		set := &model.Set{
			SetObject: &model.SetObject{Workload: statefulset.Workload{}, Key: key, StatusCurrent: true, OnDelete: true, Revision: "new", Replicas: replicas},
			Index:     i, Cluster: &model.Cluster{Key: key}, Role: model.Worker, MaxUnavailable: 1, Paused: true,
		}
		for ordinal := range replicas {
			set.Slots = append(set.Slots, &model.Pod{Name: key.Pod(ordinal).Name, Ordinal: ordinal, Ready: true, Revision: "old", Shared: &model.Shared{}})
		}
		set.Cluster.Sets = []*model.Set{set}
		snap.Sets, snap.Clusters = append(snap.Sets, set), append(snap.Clusters, set.Cluster)
	}
	return controller.Result{Plan: plan.Next(snap, nil)}
}

func publishPass(t *testing.T, p *Publisher, result controller.Result) Group {
	t.Helper()
	p.Passed(result)
	p.publish(t.Context())
	current, err := p.Current()
	if err != nil {
		t.Fatal(err)
	}
	return current.Gravest()
}

func TestAReasonKeepsItsTimeUnderANewLeader(t *testing.T) {
	store, began := &memoryStore{statuses: map[string]string{}}, stamp(time.Now())
	publishPass(t, publisherOn(store), pausedPass(began, 1, 2))
	g := publishPass(t, publisherOn(store), pausedPass(began.Add(time.Hour), 1, 3))
	if g.State != Paused || !g.Reason.Since.Equal(began) || g.Clusters[0].Sets[0].Pods != "ooo" {
		t.Errorf("%+v", g)
	}
}

func TestTheLeaderServesWhatItCannotPublish(t *testing.T) {
	store := &memoryStore{statuses: map[string]string{}, refusal: errors.New("quota")}
	p, failed := publisherOn(store), pausedPass(time.Now(), 1, 1)
	failed.Err = errors.New("no permission to delete pod")
	if g := publishPass(t, p, failed); g.State != Unknown || g.Reason.Code != model.CodeRequestFailed || g.Reason.Next == "" {
		t.Errorf("%+v", g)
	}
	store.refusal = nil
	if p.publish(t.Context()); len(store.statuses) != 2 {
		t.Errorf("the retry published %v", store.statuses)
	}
}

func TestAGroupIsNotTakenForGoneWhileTheClusterIsUnreadable(t *testing.T) {
	store := &memoryStore{statuses: map[string]string{"other": "{}"}, unreadable: model.Because(model.CodeUnreadable, "no permission")}
	p := publisherOn(store)
	if p.publish(t.Context()); store.statuses["other"] == "" {
		t.Error("its status was deleted")
	}
	store.unreadable = model.Reason{}
	if p.publish(t.Context()); store.statuses["other"] != "" {
		t.Error("its status stays")
	}
}

// BenchmarkStatusOf10000Pods separates what a pass waits for from what runs in the background once a second.
func BenchmarkStatusOf10000Pods(b *testing.B) {
	p, result := publisherOn(&memoryStore{statuses: map[string]string{}}), pausedPass(time.Now(), 200, 50)
	b.Run("pass", func(b *testing.B) {
		for b.Loop() {
			p.Passed(result)
		}
	})
	b.Run("publish", func(b *testing.B) {
		for b.Loop() {
			p.Passed(result)
			p.publish(b.Context())
		}
	})
}
