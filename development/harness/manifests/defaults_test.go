package manifests

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

func fromValues(t *testing.T, text string) Objects {
	t.Helper()
	return must[Objects](t)(evaluate(library(t, "main", parseValues(t, text))))
}

func TestWhatFollowsFromTheValues(t *testing.T) {
	t.Parallel()
	const (
		guards = "/admission/eviction /admission/scale /admission/statefulset /admission/pod "
		all    = guards + "/admission/deployment -kubernetes.deployments "
		keeps  = all + "configmaps:list configmaps:create"
	)
	for given, want := range map[string]string{
		"{}":                           keeps,
		"{webhooks: {enabled: false}}": "configmaps:list",
		"{deployments: false}":         guards + "configmaps:list configmaps:create",
		"{dryRun: true}":               "-kubernetes.deployments configmaps:list",
		"{configMaps: ignore}":         all + "-kubernetes.configmaps=ignore",
		"{configMaps: watch}":          all + "-kubernetes.configmaps=watch configmaps:list",
		"{config: {defaults: {configMaps: ignore}}}":                                  all,
		"{config: {groups: {g: {configMaps: ignore}}}}":                               keeps,
		"{config: {defaults: {configMaps: ignore}, groups: {g: {configMaps: auto}}}}": keeps,
	} {
		t.Run(given, func(t *testing.T) {
			t.Parallel()
			objects := fromValues(t, strings.Replace(given, "{", "{namespaces: [a], ", 1))
			rendered, granted := must[[]byte](t)(json.Marshal(objects)), rightsOf(t, objects)
			for feature := range strings.FieldsSeq(keeps + " -kubernetes.configmaps=ignore -kubernetes.configmaps=watch") {
				has := bytes.Contains(rendered, []byte(`"`+feature+`"`)) || slices.Contains(granted, "a "+strings.Replace(feature, ":", " ", 1))
				if has != slices.Contains(strings.Fields(want), feature) {
					t.Errorf("has %s: %t", feature, has)
				}
			}
		})
	}
}

func TestANetworkPolicyLetsTheAPIServerIn(t *testing.T) {
	t.Parallel()
	policy := decode[networkingv1.NetworkPolicy](t, fromValues(t, "{networkPolicy: {enabled: true}}"), "networkPolicy")
	if rule := policy.Spec.Ingress[1]; rule.Ports[0].Port.IntVal != 8443 || rule.From != nil {
		t.Errorf("the webhook's rule is %v", rule)
	}
}

func TestPodLabelsAndAnnotationsReachOnlyThePods(t *testing.T) {
	t.Parallel()
	spec := decode[appsv1.Deployment](t, fromValues(t, "{podLabels: {team: data}, podAnnotations: {note: x}}"), "deployment").Spec
	if pod := spec.Template; pod.Labels["team"] != "data" || len(pod.Labels) != 2 || pod.Annotations["note"] != "x" || len(spec.Selector.MatchLabels) != 1 {
		t.Errorf("the pods have %v and %v, and the selector is %v", pod.Labels, pod.Annotations, spec.Selector)
	}
}

func TestChartWorksAsADependency(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	for name, text := range map[string]string{
		"Chart.yaml":  "{apiVersion: v2, name: platform, version: 1.0.0, dependencies: [{name: trino-rollout, version: 0.0.0, condition: trino-rollout.enabled}]}",
		"values.yaml": "{global: {region: west}, trino-rollout: {enabled: true, image: the-image, config: {defaults: {trino: false}}}}",
	} {
		if err := os.WriteFile(filepath.Join(parent, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.CopyFS(filepath.Join(parent, "charts", "trino-rollout"), os.DirFS(chartDir)); err != nil {
		t.Fatal(err)
	}
	template := func(args ...string) map[string]values {
		cmd := exec.Command(must[string](t)(helmTool()), append(args, "template", parent, "--namespace="+chartNamespace)...)
		cmd.Env = []string{"HOME=" + t.TempDir()}
		return meaning(t, must[string](t)(output(cmd)))
	}
	alone := meaning(t, must[string](t)(helm(t, parseValues(t, "{config: {defaults: {trino: false}}}"), "template")))
	if got := template(); !reflect.DeepEqual(got, alone) {
		t.Errorf("as a dependency it renders\n%v\nand alone\n%v", got, alone)
	}
	if got := template("--set=trino-rollout.enabled=false"); len(got) > 0 {
		t.Errorf("switched off, it renders %v", got)
	}
}
