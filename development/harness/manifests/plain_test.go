package manifests

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"
)

var update = flag.Bool("update", false, "rewrite jsonnet/manifests from the library")

const generated = "# Generated from jsonnet/trino-rollout by `make manifests`. Do not edit.\n"

func TestPlainYAMLIsUpToDate(t *testing.T) {
	for dir, params := range map[string]Params{
		"plain":       {Namespace: "trino"},
		"webhooks":    {Namespace: "trino", Webhooks: true},
		"deployments": {Namespace: "trino", Webhooks: true, Deployments: true},
	} {
		objects, err := Render(params)
		if err != nil {
			t.Fatal(err)
		}
		stream := generated
		for _, name := range slices.Sorted(maps.Keys(objects)) {
			document, err := yaml.JSONToYAML(objects[name])
			if err != nil {
				t.Fatal(err)
			}
			stream += "---\n" + string(document)
		}
		wantFile(t, filepath.Join(dir, "trino-rollout.yaml"), stream)
		wantFile(t, filepath.Join(dir, "kustomization.yaml"),
			generated+"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:\n- trino-rollout.yaml\n")
	}
}

func wantFile(t *testing.T, name, want string) {
	t.Helper()
	path := filepath.Join("../../../jsonnet/manifests", name)
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("jsonnet/manifests/%s is stale: run make manifests", name)
	}
}
