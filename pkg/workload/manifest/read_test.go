package manifest

import (
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const sample = `# rendered
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: a}
spec: {replicas: "3", template: {spec: {containers: [{name: trino, image: trino}]}}}
---
---
{"apiVersion": "v1", "kind": "List", "items": [{"kind": "ConfigMapList", "items": [{"metadata": {"name": "b"}}]}]}
--- # an operator's
apiVersion: other.example/v1
kind: Deployment
metadata: {name: c}
spec: 3
`

func TestEverySpellingOfAFileReadsAlike(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"plain": sample, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), "CR": strings.ReplaceAll(sample, "\n", "\r"), "UTF-16": wide,
	} {
		got, err := Read(strings.NewReader(text))
		if err != nil || len(got.Workloads) != 1 || len(got.ConfigMaps) != 1 || len(got.Others) != 1 || got.ConfigMaps[0].Name != "b" {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestBadManifestsAreNamed(t *testing.T) {
	for want, in := range map[string]io.Reader{
		"it has no object":               strings.NewReader("---\n# nothing\n"),
		"document 2: yaml: line":         strings.NewReader("kind: Service\n---\nkind: [\n"),
		"render charts":                  strings.NewReader("- a list\n"),
		"Deployment a: it has no contai": strings.NewReader("kind: Deployment\nmetadata: {name: a}"),
		"ConfigMap a: json: cannot":      strings.NewReader("kind: ConfigMap\nmetadata: {name: a}\ndata: {port: 8080}"),
		"nested more than 4 deep":        strings.NewReader(strings.Repeat(`{"kind": "List", "items": [`, 6) + strings.Repeat("]}", 6)),
		"larger than 128 MiB":            endless{},
	} {
		if _, err := Read(in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := Read(strings.NewReader(text))
		for _, w := range objects.Workloads {
			if once := Applied(w, w); err == nil && once.Spec.DNSPolicy == "" {
				t.Errorf("%s has got no defaults", w.Name)
			}
		}
	})
}
