package adopt

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/statefulset"
)

func TestGroup(t *testing.T) {
	cfg := &config.Config{Adopt: []config.Adoption{
		{Selector: labels.Set{"app": "trino", "tier": "etl"}.AsSelector(), Group: "etl"},
		{Selector: labels.Set{"app": "trino"}.AsSelector(), Group: "trino"},
	}}
	for _, tc := range []struct{ name, labels, annotations, want string }{
		{"the first entry that matches wins", "app=trino,tier=etl", "", "etl"},
		{"a later entry takes the rest", "app=trino", "", "trino"},
		{"a group alone is no adoption", "rollout-group=own", "", ""},
		{"a set keeps its group", "app=trino,rollout-group=own", "", "own"},
		{"an empty group is none", "app=trino,rollout-group=", "", "trino"},
		{"a released set stays out", "app=trino", AnnotationReleased + "=true", ""},
		{"so does one with a misspelt mark", "app=trino", AnnotationReleased + "=yes", ""},
		{"false lifts the mark", "app=trino", AnnotationReleased + "=false", "trino"},
	} {
		setLabels, _ := labels.ConvertSelectorToLabelsMap(tc.labels)
		annotations, _ := labels.ConvertSelectorToLabelsMap(tc.annotations)
		if got := GroupOf(cfg, model.KindStatefulSet, setLabels, annotations); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestAnOwnerThatInsistsGetsTwoWritesAnHour(t *testing.T) {
	var history History
	var written []int
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for minute := range 120 {
		now := start.Add(time.Duration(minute) * time.Minute)
		set := &model.SetObject{Workload: statefulset.Workload{}, Key: model.Key{Name: "a"}, ResourceVersion: strconv.Itoa(minute + 1)}
		write, warning := history.Next(set, now)
		if strings.Contains(warning.Text, "the owner of a puts RollingUpdate back") != (minute > 0) {
			t.Fatalf("minute %d: got the warning %q", minute, warning)
		}
		if write {
			history.Wrote(set, now)
			written = append(written, minute)
			if again, warning := history.Next(set, now); again || !warning.None() {
				t.Fatalf("minute %d: a cache that lags was taken for the owner", minute)
			}
		}
	}
	if got := fmt.Sprint(written); got != "[0 1 60 61]" {
		t.Errorf("wrote in the minutes %s", got)
	}
}

func TestReleasable(t *testing.T) {
	key := model.Key{Namespace: "ns", Name: "a"}
	settled := model.SetObject{Workload: statefulset.Workload{}, Key: key, OnDelete: true, StatusCurrent: true, Revision: "new"}
	for _, tc := range []struct {
		set    model.SetObject
		pod    model.Pod
		ledger model.Ledger
		want   string
	}{
		{settled, model.Pod{Revision: "new"}, model.Ledger{}, "<nil>"},
		{settled, model.Pod{Revision: "old", Terminating: true}, model.Ledger{}, "<nil>"},
		{model.SetObject{Workload: statefulset.Workload{}, Key: key, Revision: "new"}, model.Pod{Revision: "old"}, model.Ledger{}, "<nil>"},
		{settled, model.Pod{Revision: "old"}, model.Ledger{}, "a has 1 outdated"},
		{model.SetObject{Workload: statefulset.Workload{}, Key: key, OnDelete: true}, model.Pod{}, model.Ledger{}, "has not seen yet"},
		{settled, model.Pod{Revision: "new"}, model.Ledger{Turns: []model.Turn{{Cluster: model.Key{Name: "b"}}}}, "cluster b"},
		{settled, model.Pod{Revision: "new"}, model.Ledger{Resize: model.Resize{Set: key}}, "being grown"},
	} {
		if got := fmt.Sprint(Releasable(&tc.set, []*model.Pod{&tc.pod}, tc.ledger)); !strings.Contains(got, tc.want) {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}
