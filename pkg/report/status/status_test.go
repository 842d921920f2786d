package status

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

// draw makes a group from a picture such as "a:NNo/o b:ooo/o": each cluster's workers, then its coordinator.
func draw(picture string) Group {
	g := Group{Name: "trino", State: Rolling}
	for word := range strings.FieldsSeq(picture) {
		name, pods, _ := strings.Cut(word, ":")
		workers, coordinator, _ := strings.Cut(pods, "/")
		g.Clusters = append(g.Clusters, Cluster{Namespace: "ns", Name: name, State: Waiting, Available: true, Sets: []Set{
			{Name: name + "-worker", Role: model.Worker, Pods: workers, AtOnce: 1},
			{Name: name + "-coordinator", Role: model.Coordinator, Pods: coordinator, AtOnce: 1},
		}})
	}
	return g
}

func because(code model.Code, text string) Reason {
	return Reason{Reason: model.Reason{Code: code, Text: text}, Since: time.Now().Add(-3 * time.Minute)}
}

func TestForecast(t *testing.T) {
	for name, tc := range map[string]struct {
		picture string
		change  func(g *Group, a, b *Cluster)
		order   string
		seconds float64
	}{
		"broken, outdated, then labelled": {"a:bolorN/N b:N/N", func(*Group, *Cluster, *Cluster) {}, "a-worker-0 a-worker-3 a-worker-1 a-worker-2", 0},
		"one set's time stands in for others": {"a:Noo/N b:ooo/o", func(_ *Group, a, b *Cluster) {
			a.Sets[0].RestartSeconds, b.Sets[0].AtOnce, b.Sets[0].Start = 10, 2, 5
		}, "a-worker-2 a-worker-1 b-worker-7 b-worker-6 b-worker-5 b-coordinator-0", 20 + 20 + 10},
		"turns and a soak": {"a:N/o b:N/o", func(g *Group, a, b *Cluster) {
			a.TakesTurns, b.TakesTurns, a.Step, a.Sets[1].RestartSeconds = true, true, model.StepRestart, 10
			g.SoakSeconds, g.StepSeconds = 600, map[model.Step]float64{model.StepDrain: 100, model.StepRestart: 999, model.StepVerify: 1}
		}, "a-coordinator-0 b-coordinator-0", 11 + 600 + 111},
		"after": {"a:o/o b:o/N", func(_ *Group, a, _ *Cluster) {
			a.Sets[0].After = []model.Key{{Namespace: "ns", Name: "b-worker"}}
		}, "b-worker-0 a-worker-0 a-coordinator-0", 0},
		"a cycle": {"a:o/N b:o/N", func(_ *Group, a, b *Cluster) {
			a.Sets[0].After, b.Sets[0].After = []model.Key{{Namespace: "ns", Name: "b-worker"}}, []model.Key{{Namespace: "ns", Name: "a-worker"}}
		}, "a-worker-0 b-worker-0", 0},
		"a paused cluster gives way": {"a:o/o b:o/N", func(_ *Group, a, _ *Cluster) {
			a.Reason = because(model.CodePaused, "a-worker is paused")
			a.Sets[0].Reason, a.Sets[1].Reason = a.Reason, because(model.CodeWorkersFirst, "")
		}, "b-worker-0 a-worker-0 a-coordinator-0", 0},
	} {
		g := draw(tc.picture)
		tc.change(&g, &g.Clusters[0], &g.Clusters[1])
		var pods []string
		f := g.Forecast()
		for _, stage := range f.Stages {
			pods = append(pods, stage.Pods...)
		}
		if order := strings.Join(pods, " "); order != tc.order || f.Seconds != tc.seconds {
			t.Errorf("%s: %s in %vs, want %s in %vs", name, order, f.Seconds, tc.order, tc.seconds)
		}
	}
}

func TestFind(t *testing.T) {
	set := func(namespace, name, cluster string) *model.SetObject {
		return &model.SetObject{Workload: statefulset.Workload{}, Key: model.Key{Namespace: namespace, Name: name}, Labels: map[string]string{model.LabelInstance: cluster}}
	}
	live := []*model.SetObject{set("x", "a", "a"), set("x", "a-worker", "a"), set("x", "b-worker", "b"), set("y", "b-worker", "b"), set("x", "lone", "")}
	for name, want := range map[string]string{
		"a-worker":  "x/a-worker",
		"lone":      "x/lone",
		"y/b":       "y/b-worker",
		"set:a":     "x/a",
		"cluster:a": "x/a x/a-worker",
		"a":         `"a" is ambiguous; write one of set:x/a, cluster:x/a`,
		"b":         `"b" is ambiguous; write one of cluster:x/b, cluster:y/b`,
		"set:b":     "no set in a rollout group is named \"b\"; `trino-rollout status` lists them",
	} {
		sets, err := find(live, name)
		var got []string
		for _, set := range sets {
			got = append(got, set.String())
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
	}
}

func TestTheLargestGroupFitsAConfigMap(t *testing.T) {
	// JSON spells this character with six bytes.
	sentence := cut(strings.Repeat("<", 5000))
	long := Reason{Reason: model.Reason{Code: model.CodeMinAvailable, Text: sentence, Detail: sentence}, Since: stamp(time.Now())}
	pod := model.Key{Namespace: strings.Repeat("n", 63), Name: strings.Repeat("p", 63)}
	g := Group{Name: "trino", Reason: long}
	for i := range 1000 {
		name := fmt.Sprintf("%063d", i)
		g.Clusters = append(g.Clusters, Cluster{
			Namespace: name, Name: name, State: Waiting, Reason: long, TakesTurns: true, Step: model.StepRestart, StepSince: long.Since, OutOfGateway: true, ExpeditedUntil: long.Since,
			Sets: []Set{{Name: name, Role: model.Coordinator, Pods: strings.Repeat("o", 50), Reason: long, Paused: true, After: []model.Key{pod}, RestartSeconds: 1234.5, Basis: basis(&model.SetObject{Workload: statefulset.Workload{}})}},
		})
	}
	for range maxWarnings {
		g.Warnings, g.Drains, g.Recent = append(g.Warnings, long), append(g.Drains, Drain{Pod: pod}), append(g.Recent, Restart{Pod: pod})
	}
	data := g.encode()
	read, err := decodeStored(data)
	if err != nil || len(data) > maxStored || !read.Group.Abridged || read.Group.Clusters[999].Reason.Sentence() != "min-available-clusters" {
		t.Errorf("%d bytes, abridged %t: %v", len(data), g.Abridged, err)
	}
}

func TestAStatusFromANewerDaemonIsRefused(t *testing.T) {
	if _, err := decode(map[string]string{"": `{"version": 2}`}); err == nil || !strings.Contains(err.Error(), "use the daemon's version") {
		t.Error(err)
	}
}

func TestAServersErrorCannotSteerTheTerminal(t *testing.T) {
	g := draw("a:o/o")
	g.Reason = because(model.CodeProbeFailed, "bad\x1b[2J\r\nGroup trino is DONE\t\u009b")
	g.Clusters[0].Reason, g.Warnings = g.Reason, []Reason{g.Reason}
	var out strings.Builder
	Printer{Out: &out, Now: time.Now()}.Status(Status{Running: true, Groups: []Group{g}})
	if text := out.String(); strings.ContainsAny(text, "\x1b\r\t\u009b") || strings.Contains(text, "\nGroup") || strings.Count(text, "bad [2J") != 3 {
		t.Errorf("%q", text)
	}
}
