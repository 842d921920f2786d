package kube

import (
	"maps"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func decoded[T any](t *testing.T, text string) *T {
	t.Helper()
	object := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestASetKeepsWhatIsInUse(t *testing.T) {
	in := decoded[appsv1.StatefulSet](t, `
metadata:
  generation: 2
  annotations: {trino-rollout/paused: "true", rollout-max-unavailable: "2", kubectl.kubernetes.io/last-applied-configuration: large}
spec:
  ordinals: {start: 5}
  template: {spec: {initContainers: [{name: i, image: init}], containers: [{name: t, image: "trino:1"}]}}
status: {observedGeneration: 1, updateRevision: r1}`)
	set := StatefulSet(in)
	if set.StatusCurrent || set.OnDelete || !set.OrderedReady || set.Replicas != 1 || set.Start != 5 || !slices.Equal(set.Template.Images, []string{"trino:1", "init"}) {
		t.Errorf("Kubernetes' defaults are read as %+v", set)
	}
	if got := slices.Sorted(maps.Keys(set.Annotations)); !slices.Equal(got, []string{model.AnnotationMaxUnavailable, model.AnnotationPaused}) {
		t.Errorf("it keeps the annotations %q", got)
	}
	if in.Spec.Replicas = new(int32(9)); StatefulSet(in).Template.Hash != set.Template.Hash {
		t.Error("scaling changed the template's hash")
	}
	if in.Spec.Template.Annotations = map[string]string{"checksum": "1"}; StatefulSet(in).Template.Hash == set.Template.Hash {
		t.Error("a new annotation left the template's hash alone")
	}
}

func TestAPodIsReadyOnlyWhileItRuns(t *testing.T) {
	const ready = `conditions: [{type: Ready, status: "True", lastTransitionTime: "2030-01-01T00:00:09Z"}]`
	for status, want := range map[string]struct {
		ready  bool
		second int
	}{
		"{phase: Running, " + ready + "}": {true, 9},
		"{phase: Failed, " + ready + "}":  {false, 9},
		"{phase: Pending}":                {false, 1},
	} {
		pod := new(PodConverter).Convert(decoded[corev1.Pod](t, `{metadata: {name: a-3, creationTimestamp: "2030-01-01T00:00:01Z"}, status: `+status+`}`))
		if pod.Ordinal != 3 || pod.Ready != want.ready || !pod.Since.Equal(time.Date(2030, 1, 1, 0, 0, want.second, 0, time.UTC)) {
			t.Errorf("%s is read as %+v", status, pod)
		}
	}
}

func TestPodsThatAreAlikeShareTheirLabels(t *testing.T) {
	var converter PodConverter
	pod := func(name, revision string) *model.Pod {
		return converter.Convert(decoded[corev1.Pod](t, `metadata: {labels: {`+model.LabelPodName+`: `+name+`, controller-revision-hash: `+revision+`}}`))
	}
	if a, b, newer := pod("a-0", "r1"), pod("a-1", "r1"), pod("a-2", "r2"); a.Shared != b.Shared || a.Shared == newer.Shared || newer.Revision != "r2" {
		t.Errorf("they have %p, %p and %p", a.Shared, b.Shared, newer.Shared)
	}
}
