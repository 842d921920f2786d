package objects

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/trino-rollout/trino-rollout/pkg/model"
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

func TestEveryUseIsFoundAndRenamed(t *testing.T) {
	var pod corev1.Pod
	if err := yaml.Unmarshal([]byte(everyUse), &pod); err != nil {
		t.Fatal(err)
	}
	if got, want := Uses(&pod.Spec), []model.ConfigMapUse{{Name: "a", Variables: true}, {Name: "b", Optional: true}, {Name: "c", Variables: true}, {Name: "rules"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	Rename(&pod.Spec, map[string]string{"a": "a-1", "b": "b-1", "c": "c-1"})
	want := []model.ConfigMapUse{{Name: "a-1", Variables: true}, {Name: "b-1", Optional: true}, {Name: "c-1", Variables: true}, {Name: "rules"}}
	if got := Uses(&pod.Spec); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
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
