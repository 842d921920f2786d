package observe_test

import (
	"fmt"
	"strings"
	"testing"
	"unique"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/development/harness/picture"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/plan"
)

// settings has everything that an annotation can set.
func settings(set *model.Set) string {
	return fmt.Sprintf("max=%d tolerate=%d paused=%t after=%v backends=%v expedited=%t sizes=%v release=%s.",
		set.MaxUnavailable, set.Tolerate, set.Paused, set.After, set.Cluster.Backends, !set.Cluster.ExpediteUntil.IsZero(), set.Sizes, set.GivesUpDisks)
}

var annotations = []struct{ key, value, want, warning string }{
	{model.AnnotationMaxUnavailable, " 50% ", "max=4", ""},
	{model.AnnotationMaxUnavailable, "two", "max=1", "so 1 applies"},
	{model.AnnotationMaxUnavailable, "0", "max=1", "would allow no restart"},
	{model.AnnotationMaxUnavailable, "150%", "max=1", "up to 100%"},
	{model.AnnotationMaxUnavailable, "99999999999999999999", "max=1", "whole number"},
	{model.AnnotationTolerate, "0", "tolerate=0", ""},
	{model.AnnotationTolerate, "-1", "tolerate=0", "so 0 applies"},
	{model.AnnotationGrafanaPaused, "True", "paused=true", ""},
	{model.AnnotationPaused, "no", "paused=true", "neither true nor false"},
	{model.AnnotationAfter, "x, other/y,", "after=[ns/x other/y]", ""},
	{model.AnnotationAfter, strings.Repeat("x,", 9000), "paused=true after=[]", "longer than 16 KiB"},
	{model.AnnotationBackend, "etl 1, adhoc", "backends=[adhoc etl 1]", ""},
	{model.AnnotationBackend, " , ", "paused=true", "names no backend"},
	{model.AnnotationExpedite, "2030-01-07T13:00:00+01:00", "expedited=true", ""},
	{model.AnnotationExpedite, "tomorrow", "expedited=false", "not a time"},
	{model.AnnotationExpedite, "2030-01-07T13:00:00Z " + model.KeepQueries, "expedited=true", ""},
	{model.AnnotationRestart, "2030-01-07T11:00:00Z", "paused=false", ""},
	{model.AnnotationRestart, "now", "paused=false", "are no release"},
	{model.AnnotationVerdict, "abort 3fa2c19e07b4 2030-01-07T11:00:00.1Z", "paused=false", ""},
	{model.AnnotationVerdict, "abort", "paused=false", "it is ignored"},
	{model.AnnotationIgnoreConfigMaps, "one, two,", "paused=false", ""},
	{model.AnnotationVolumeSizes, "data=2Ki, spill = 1M", "sizes=map[data:2048 spill:1000000]", ""},
	{model.AnnotationVolumeSizes, "data=1Gi,spill=200GB", "sizes=map[]", "spill=200GB"},
	{model.AnnotationVolumeSizes, "data=1e999999999", "sizes=map[]", "such as data=200Gi"},
	{model.AnnotationVolumeSizes, "data=1Gi,data=2Gi", "sizes=map[]", "twice"},
	{model.AnnotationReleaseVolumes, "cordoned", "release=cordoned.", ""},
	{model.AnnotationReleaseVolumes, "true", "release=.", "neither node-gone nor cordoned"},
}

func annotated(key, value string) *model.Snapshot {
	f := picture.Draw("a:/oooooooo")
	f.Config.Defaults.MaxUnavailable, f.Config.Defaults.TolerateUnavailable = config.Amount{Value: 3}, config.Amount{Value: 2}
	f.Set("a-worker").Annotations[key] = value
	return f.Snapshot()
}

func TestABadAnnotationGetsTheStrictestValueAndAWarning(t *testing.T) {
	for _, tc := range annotations {
		snap := annotated(tc.key, tc.value)
		if got := settings(snap.Sets[0]); !strings.Contains(got, tc.want) {
			t.Errorf("%s=%.30q gives %s, want %s", tc.key, tc.value, got, tc.want)
		}
		if got := fmt.Sprint(snap.Warnings); (len(snap.Warnings) == 0) != (tc.warning == "") || tc.warning != "" && !strings.Contains(snap.Warnings[0].Text, tc.warning) {
			t.Errorf("%s=%.30q warns %s, want %q", tc.key, tc.value, got, tc.warning)
		}
	}
}

func FuzzAnnotations(f *testing.F) {
	for i, tc := range annotations {
		f.Add(uint8(i), tc.value)
	}
	f.Fuzz(func(t *testing.T, which uint8, value string) {
		snap := annotated(annotations[int(which)%len(annotations)].key, value)
		set := snap.Sets[0]
		if set.MaxUnavailable < 1 || set.Tolerate < 0 || len(snap.Warnings) > 0 && (set.MaxUnavailable > 3 || set.Tolerate > 2 || len(set.Sizes) > 0 || set.GivesUpDisks != "") {
			t.Fatalf("%q gives %s", value, settings(set))
		}
		if p := plan.Next(snap, nil); len(p.Restarts) > set.MaxUnavailable || p.Reason.None() {
			t.Fatalf("%q restarts %d pods and waits for %q", value, len(p.Restarts), p.Reason)
		}
	})
}

func TestAnAnnotationBeatsItsAdoptionWhichBeatsItsGroup(t *testing.T) {
	f := picture.Draw("a:o/oo b:o/oo")
	f.Config.Defaults.Paused = true
	f.Config.Adopt = []config.Adoption{{
		Group: picture.Group, Selector: labels.SelectorFromSet(labels.Set{model.LabelInstance: "a"}),
		Annotations: map[string]string{model.AnnotationMaxUnavailable: "2", model.AnnotationGrafanaPaused: "true"},
	}}
	f.Set("a-worker").Annotations[model.AnnotationMaxUnavailable] = "3"
	f.Set("a-worker").Annotations[model.AnnotationPaused] = "false"
	var got []string
	for _, set := range f.Snapshot().Sets {
		got = append(got, fmt.Sprint(set.Name, " ", set.MaxUnavailable, " ", set.Paused))
	}
	if want := "a-worker 3 false, a-coordinator 2 true, b-worker 1 true, b-coordinator 1 true"; strings.Join(got, ", ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARequestInTheTemplateIsIgnoredButOtherSpellingsWork(t *testing.T) {
	f := picture.Draw("a:/LLL")
	own := config.RequestKey{Key: "example.org/recycle", Value: "yes"}
	f.Config.RequestKeys = []config.RequestKey{own}
	f.Set("a-worker").Template.Annotations = map[string]string{model.GrafanaRequestKey: model.RequestValue}
	f.Pod("a-worker-1").Annotations = []unique.Handle[config.RequestKey]{unique.Make(own)}
	snap := f.Snapshot()
	if got := fmt.Sprint(snap.Sets[0].Requested, snap.Warnings[0].Code); got != "[1]request-in-template" {
		t.Errorf("got %s", got)
	}
}

func TestASetWithoutClusterLabelsJoinsNoClusterOfItsName(t *testing.T) {
	f := picture.Draw("a:o/o")
	f.Set("a-coordinator").Labels[model.LabelCluster] = "a-worker"
	delete(f.Set("a-worker").Labels, model.LabelInstance)
	if got := len(f.Snapshot().Clusters); got != 2 {
		t.Errorf("got %d clusters, want 2", got)
	}
}

func TestAGroupPastItsLimitIsRefusedBeforeAnySlotIsMade(t *testing.T) {
	f := picture.Draw("a:o/o")
	f.Set("a-worker").Replicas = 1<<31 - 1
	if got := plan.Next(f.Snapshot(), nil); got.Reason.Code != model.CodeTooLarge || len(got.Restarts) > 0 {
		t.Errorf("got %q and %d restarts", got.Reason, len(got.Restarts))
	}
}
