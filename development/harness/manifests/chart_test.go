package manifests

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/diff"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/trino-rollout/trino-rollout/development/tools"
)

const (
	chartDir = "../../../charts/trino-rollout"
	// YAML would read this name as a boolean wherever a template forgets to quote it.
	chartNamespace = "on"
)

var helmTool = sync.OnceValues(func() (string, error) { return tools.Find("helm", "helm") })

// values is the chart's values, and the library's parameters.
type values = map[string]any

func must[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func parseValues(t *testing.T, text string) values {
	t.Helper()
	parsed := values{}
	if err := yaml.Unmarshal([]byte(text), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func helm(t *testing.T, given values, args ...string) (string, error) {
	t.Helper()
	cmd := exec.Command(must[string](t)(helmTool()), append(args, chartDir, "--namespace="+chartNamespace, "--set=image=the-image", "--values=-")...)
	cmd.Env, cmd.Stdin = []string{"HOME=" + t.TempDir()}, bytes.NewReader(must[[]byte](t)(json.Marshal(given)))
	return output(cmd)
}

func library(t *testing.T, file string, given values) string {
	t.Helper()
	return fmt.Sprintf("(import 'trino-rollout/%s.libsonnet')(%s + {image: 'the-image', namespace: %q})", file, must[[]byte](t)(json.Marshal(given)), chartNamespace)
}

// meaning indexes objects, and drops what means nothing: how rights are grouped into rules, and how the config is laid out.
func meaning(t *testing.T, stream string) map[string]values {
	t.Helper()
	objects := map[string]values{}
	for decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(stream), 4096); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatal(err)
		}
		switch object.GetKind() {
		case "":
			continue
		case "Role", "ClusterRole":
			var role rbacv1.Role
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role); err != nil {
				t.Fatal(err)
			}
			object.Object["rules"] = singleRights(role.Rules)
		case "ConfigMap":
			text, _, _ := unstructured.NestedString(object.Object, "data", "config.yaml")
			object.Object["data"] = parseValues(t, text)
		}
		objects[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = object.Object
	}
}

func singleRights(rules []rbacv1.PolicyRule) []string {
	var rights []string
	for _, rule := range rules {
		if len(rule.ResourceNames) == 0 {
			rule.ResourceNames = []string{"*"}
		}
		for _, resource := range rule.Resources {
			for _, name := range rule.ResourceNames {
				for _, verb := range rule.Verbs {
					rights = append(rights, fmt.Sprintf("%v %s/%s: %s", rule.APIGroups, resource, name, verb))
				}
			}
		}
	}
	slices.Sort(rights)
	return slices.Compact(rights)
}

// wantTwins reports whether both accept the values. Where one refuses them, the other must too.
func wantTwins(t *testing.T, given values) (accepted bool) {
	t.Helper()
	fromLibrary, libraryErr := Jsonnet("", library(t, "main", given))
	fromChart, chartErr := helm(t, given, "template")
	if (libraryErr == nil) != (chartErr == nil) {
		t.Fatalf("only one refuses the values.\nThe library: %v\nThe chart: %v", libraryErr, chartErr)
	}
	if libraryErr != nil {
		return false
	}
	var objects Objects
	if err := json.Unmarshal([]byte(fromLibrary), &objects); err != nil {
		t.Fatal(err)
	}
	var stream strings.Builder
	for _, object := range objects {
		stream.Write(object)
	}
	if want, got := meaning(t, stream.String()), meaning(t, fromChart); !reflect.DeepEqual(want, got) {
		t.Errorf("charts/trino-rollout/templates differs (-library +chart):\n%s", diff.Diff(want, got))
	}
	return true
}

func chartCases(t *testing.T) (cases struct{ Accepted, Refused map[string]values }) {
	t.Helper()
	if err := yaml.UnmarshalStrict(must[[]byte](t)(os.ReadFile("testdata/chart.yaml")), &cases); err != nil {
		t.Fatal(err)
	}
	return cases
}

func TestChartRendersWhatTheLibraryDoes(t *testing.T) {
	t.Parallel()
	cases := chartCases(t)
	for want, set := range map[bool]map[string]values{true: cases.Accepted, false: cases.Refused} {
		for name, given := range set {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				if wantTwins(t, given) != want {
					t.Errorf("accepted is not %t", want)
				}
			})
		}
	}
}

// leaves flattens values to their paths.
func leaves(prefix string, tree values, into values) values {
	for key, value := range tree {
		if branch, ok := value.(values); ok && len(branch) > 0 {
			leaves(prefix+key+".", branch, into)
		} else {
			into[prefix+key] = value
		}
	}
	return into
}

// parameters returns the library's defaults by their paths.
func parameters(t *testing.T) values {
	t.Helper()
	// Only its refusal tells the parameters from what it works out.
	_, err := Jsonnet("", library(t, "parameters", values{"none": 1}))
	_, list, found := strings.Cut(fmt.Sprint(err), "use one of ")
	if !found {
		t.Fatalf("an unknown parameter gave %v", err)
	}
	list, _, _ = strings.Cut(list, "\n")
	all := parseValues(t, must[string](t)(Jsonnet("", library(t, "parameters", values{}))))
	maps.DeleteFunc(all, func(key string, _ any) bool {
		return key == "namespace" || !slices.Contains(strings.Split(list, ", "), key)
	})
	return leaves("", all, values{})
}

// A new parameter fails here until the chart has it, and a new switch is compared with no case written for it.
func TestChartHasEveryParameter(t *testing.T) {
	t.Parallel()
	defaults := parameters(t)
	chart := leaves("", parseValues(t, string(must[[]byte](t)(os.ReadFile(filepath.Join(chartDir, "values.yaml"))))), values{})
	if want, got := slices.Sorted(maps.Keys(defaults)), slices.Sorted(maps.Keys(chart)); !slices.Equal(want, got) {
		t.Fatalf("values.yaml differs (-library +chart):\n%s", diff.Diff(want, got))
	}
	for path, value := range defaults {
		// null stands for a default that follows other values.
		if path != "image" && chart[path] != nil && !reflect.DeepEqual(chart[path], value) {
			t.Errorf("%s is %v in the library, and %v in the chart", path, value, chart[path])
		}
		if on, ok := value.(bool); ok {
			t.Run(path, func(t *testing.T) {
				t.Parallel()
				given := values{"webhooks": values{"enabled": true}}
				if err := unstructured.SetNestedField(given, !on, strings.Split(path, ".")...); err != nil {
					t.Fatal(err)
				}
				wantTwins(t, given)
			})
		}
	}
}

func TestChartPassesHelmsLint(t *testing.T) {
	t.Parallel()
	if out, err := helm(t, chartCases(t).Accepted["everything"], "lint", "--strict"); err != nil {
		t.Fatal(out, err)
	}
}
