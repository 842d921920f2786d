package objects

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/workload/configmaps"
)

const everyUse = `
spec:
  volumes:
    - {name: a, configMap: {name: a, optional: true}}
    - {name: b, projected: {sources: [{configMap: {name: b, optional: true}}, {secret: {name: secret}}]}}
    - {name: rules, configMap: {name: rules}}
  initContainers: [{envFrom: [{configMapRef: {name: c}}, {secretRef: {name: secret}}]}]
  containers: [{env: [{name: PLAIN, value: x}, {name: A, valueFrom: {configMapKeyRef: {name: a, key: k}}}]}]
`

func TestEveryUseIsFoundAndPinned(t *testing.T) {
	var pod corev1.Pod
	if err := yaml.Unmarshal([]byte(everyUse), &pod); err != nil {
		t.Fatal(err)
	}
	if got, want := Uses(&pod.Spec), []model.ConfigMapUse{{Name: "a", Variables: true}, {Name: "b", Optional: true}, {Name: "c", Variables: true}, {Name: "rules"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	set := &model.Set{SetObject: &model.SetObject{UID: "set"}, IgnoredConfigMaps: []string{"rules"}}
	pinned := model.Digests{"a": "1", "b": "", "c": "2", "rules": "3"}
	copies := map[string]string{configmaps.CopyName(set, "a", "1"): "1"}
	digestOf := func(key model.Key) (string, error) { return copies[key.Name], nil }
	before := Uses(&pod.Spec)
	if err := Pin(&pod, set, model.ConfigRecord{Pinned: pinned}, digestOf); err == nil || !slices.Equal(Uses(&pod.Spec), before) || pod.Labels != nil {
		t.Errorf("without the copy of c: got %v with %v, and error %v", Uses(&pod.Spec), pod.Labels, err)
	}
	copies[configmaps.CopyName(set, "c", "2")] = "2"
	if err := Pin(&pod, set, model.ConfigRecord{Pinned: pinned}, digestOf); err != nil {
		t.Fatal(err)
	}
	want := []model.ConfigMapUse{
		{Name: configmaps.CopyName(set, "a", "1"), Variables: true}, {Name: configmaps.CopyName(set, "b", ""), Optional: true},
		{Name: configmaps.CopyName(set, "c", "2"), Variables: true}, {Name: "rules"},
	}
	if got := Uses(&pod.Spec); !slices.Equal(got, want) || pod.Labels[model.LabelConfig] != pinned.ID() {
		t.Errorf("got %v with %v, want %v", got, pod.Labels, want)
	}
}

func TestADigestIsOfTheContentAlone(t *testing.T) {
	digests := map[string]bool{}
	for _, text := range []string{"{}", "data: {a: b c}", "data: {a b: c}", "data: {a: b, c: ''}", "binaryData: {a: YiBj}"} {
		var plain, labelled corev1.ConfigMap
		if err := yaml.Unmarshal([]byte(text), &plain); err != nil {
			t.Fatal(err)
		}
		plain.DeepCopyInto(&labelled)
		labelled.Labels = map[string]string{"chart": "2"}
		digest := Convert(&plain).Digest
		if digests[digest] || Convert(&labelled).Digest != digest {
			t.Errorf("%s has another's digest, or one that depends on its labels", text)
		}
		digests[digest] = true
	}
}

func TestWhatTrinoReadsOnceAndWhatItReloads(t *testing.T) {
	for text, want := range map[string]model.ConfigMap{
		"{}":                           {},
		"data: {jvm.config: x}":        {ReadOnce: true},
		"data: {properties: x}":        {},
		"binaryData: {a.properties: }": {ReadOnce: true},
		"data: {graceful-shutdown-rules.json: x}":                                         {Reloaded: "graceful-shutdown-rules.json"},
		"data: {config.properties: x, password.db: x}":                                    {ReadOnce: true, Reloaded: "password.db"},
		"data: {config.properties: x, session-property-config.json: x, core-site.xml: x}": {ReadOnce: true},
	} {
		var in corev1.ConfigMap
		if err := yaml.Unmarshal([]byte(text), &in); err != nil {
			t.Fatal(err)
		}
		if got := Convert(&in); got.ReadOnce != want.ReadOnce || got.Reloaded != want.Reloaded {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}
