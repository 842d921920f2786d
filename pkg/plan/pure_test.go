package plan_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestPurePackagesImportNoClientAndReadNoClock(t *testing.T) {
	pure := []string{
		"model", "model/reasons", "workload/adopt", "workload/configmaps", "workload/copies",
		"plan", "plan/release", "plan/safety", "plan/turn", "plan/volumes", "plan/timer", "plan/holdstate", "plan/promotion",
	}
	allowed := func(path string) bool {
		if own, ok := strings.CutPrefix(path, "github.com/trino-rollout/trino-rollout/pkg/"); ok {
			return own == "config" || slices.Contains(pure, own)
		}
		if first, _, _ := strings.Cut(path, "/"); strings.Contains(first, ".") {
			return strings.HasPrefix(path, "k8s.io/apimachinery/") || strings.HasPrefix(path, "k8s.io/api/")
		}
		return !slices.Contains([]string{"context", "os", "net", "net/http", "log", "log/slog", "math/rand", "math/rand/v2"}, path)
	}
	for _, name := range pure {
		files, _ := filepath.Glob(filepath.Join("..", name, "*.go"))
		if len(files) == 0 {
			t.Errorf("there is no package %s", name)
		}
		for _, path := range slices.DeleteFunc(files, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			for _, spec := range file.Imports {
				if !allowed(strings.Trim(spec.Path.Value, `"`)) {
					t.Errorf("%s imports %s", path, spec.Path.Value)
				}
			}
			for node := range ast.Preorder(file) {
				if call, ok := node.(*ast.SelectorExpr); ok && slices.Contains([]string{"Now", "Since", "Until", "Sleep"}, call.Sel.Name) {
					if from, ok := call.X.(*ast.Ident); ok && from.Name == "time" {
						t.Errorf("%s calls time.%s", path, call.Sel.Name)
					}
				}
			}
		}
	}
}
