package scaledown

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

type answers struct {
	unfinished, transactions int
	tasks                    map[model.Node]int
	fetchedBy                time.Time
	err                      error
}

func (a answers) Load(context.Context, time.Time) (model.Queries, time.Time, error) {
	return model.Queries{Unfinished: a.unfinished}, time.Time{}, a.err
}

func (a answers) Remaining(context.Context, time.Time) (model.Queries, time.Time, error) {
	return model.Queries{Unfinished: a.unfinished, Transactions: a.transactions, FetchedBy: a.fetchedBy}, time.Time{}, a.err
}

func (a answers) Tasks(context.Context) (map[model.Node]int, error) { return a.tasks, a.err }

// cut scales a set of a drawn cluster, each of whose coordinators gives the same answers.
func cut(fleet, set string, replicas int, given answers) Cut {
	f := picture.Draw(fleet)
	f.Config.Defaults.Trino = config.DefaultTrino()
	snap := f.Snapshot()
	c := New(snap, snap.Set(picture.Key(set)), replicas)
	for i := range c.Coordinators {
		c.Coordinators[i] = given
	}
	return c
}

func TestOnlyTheLastPodsOfABusyClusterAreRefused(t *testing.T) {
	busy := answers{unfinished: 2}
	expedited := cut("a:N/NN", "a-worker", 0, busy)
	expedited.Set.Cluster.ExpediteUntil = expedited.Snapshot.Now.Add(time.Minute)
	keeping := cut("a:N/NN", "a-worker", 0, busy)
	keeping.Set.Cluster.ExpediteUntil, keeping.Set.Cluster.KeepQueriesUntil = expedited.Set.Cluster.ExpediteUntil, expedited.Set.Cluster.ExpediteUntil
	fetching := answers{fetchedBy: expedited.Snapshot.Now.Add(time.Minute)}
	secondSet := cut("a:N/NN", "a-worker", 0, busy)
	secondSet.Set.Cluster.Sets = append(secondSet.Set.Cluster.Sets, &model.Set{SetObject: &model.SetObject{Workload: statefulset.Workload{}, Replicas: 1}, Role: model.Worker})
	for name, test := range map[string]struct {
		Cut
		refusal, unknown string
	}{
		"workers":                        {Cut: cut("a:N/NN", "a-worker", 0, busy), refusal: "without a worker"},
		"coordinator":                    {Cut: cut("a:N/NN", "a-coordinator", 0, busy), refusal: "unfinished queries: 2"},
		"one is left":                    {Cut: cut("a:N/NN", "a-worker", 1, busy)},
		"another set is left":            {Cut: secondSet},
		"idle":                           {Cut: cut("a:N/NN", "a-worker", 0, answers{})},
		"expedited, keeping its queries": {Cut: keeping, refusal: "--keep-queries=false"},
		"a client downloads":             {Cut: cut("a:N/NN", "a-coordinator", 0, fetching), refusal: "without a coordinator"},
		"a transaction is open":          {Cut: cut("a:N/NN", "a-coordinator", 0, answers{transactions: 1}), refusal: "open transactions: 1"},
		"it needs no worker for that":    {Cut: cut("a:N/NN", "a-worker", 0, fetching)},
		"expedited":                      {Cut: expedited},
		"no coordinator is up":           {Cut: cut("a:_/NN", "a-worker", 0, busy)},
		"Trino does not answer":          {Cut: cut("a:N/NN", "a-worker", 0, answers{err: errors.New("timed out")}), unknown: "timed out"},
	} {
		no, unknown := test.Refusal(t.Context())
		if no.None() != (test.refusal == "") || !strings.Contains(no.String(), test.refusal) {
			t.Errorf("%s: the refusal is %q, want %q", name, no, test.refusal)
		}
		if (unknown == nil) != (test.unknown == "") || unknown != nil && !strings.Contains(unknown.Error(), test.unknown) {
			t.Errorf("%s: the doubt is %v, want %q", name, unknown, test.unknown)
		}
	}
}

// counted is any kind of set whose pods have no ordinals.
type counted struct{ model.Workload }

func (counted) Kind() string { return model.KindDeployment }

func TestTheLeastBusyWorkersGo(t *testing.T) {
	for _, test := range []struct {
		workers  string
		tasks    []int
		replicas int
		want     string
	}{
		{"NNNN", []int{5, 1, 9, 0}, 2, "31"},
		{"NoNN", []int{1, 1, 1, 1}, 3, "1"},
		{"NUNN", []int{5, 0, 2, 9}, 2, "2"},
		{"NUNN", []int{5, 0, 2, 9}, 3, ""},
		{"NN", []int{1, 2}, 0, ""},
	} {
		tasks := map[model.Node]int{}
		c := cut("a:N/"+test.workers, "a-worker", test.replicas, answers{tasks: tasks})
		for i, pod := range c.Set.Slots {
			tasks[model.Node{Host: pod.IP}] = test.tasks[i]
		}
		if pods, err := c.LeastBusy(t.Context()); pods != nil || err != nil {
			t.Errorf("%+v: chose %v, %v for a StatefulSet", test, pods, err)
		}
		c.Set.Workload = counted{}
		pods, err := c.LeastBusy(t.Context())
		got := ""
		for _, pod := range pods {
			got += strings.TrimPrefix(pod.Name, "a-worker-")
		}
		if got != test.want || err != nil {
			t.Errorf("%+v: chose %q, %v", test, got, err)
		}
	}
}
