package mutants

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The markers are spelled with @, so that nobody's search of the tree finds them.
func marked(source string) []byte { return []byte(strings.ReplaceAll(source, "@", markerPrefix)) }

const program = `package main

func yes() bool {
	@return
	return true
}

func main() {
	@if
	// Prose may stand on either side.
	if n := 1; n == 1 || n == 2 {
		print("if ")
	}
	if len("") == 1 {
		@else=true
	} else if len("") == 2 {
		print("else ")
	}
	switch {
	@case
	@twice
	case len("") == 1, len("") == 0:
		print("case ")
	}
	@assign=true
	@twice=true
	no := len("") > 0 &&
		yes()
	print(no, " ", yes())
}
`

func TestEachMutantChangesOnlyItsOwnConditions(t *testing.T) {
	root, dir := t.TempDir(), t.TempDir()
	must(t, os.WriteFile(filepath.Join(root, "go.mod"), []byte("module example\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(root, "main.go"), marked(program), 0o600))
	tree, err := Scan(root)
	must(t, err)
	overlay, err := tree.WriteOverlay(dir)
	must(t, err)
	binary := filepath.Join(dir, "example")
	build := exec.Command("go", "build", "-overlay", overlay, "-o", binary)
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for guard, want := range map[string]string{
		"":       "if case false true",
		"if":     "case false true",
		"else":   "if else case false true",
		"case":   "if false true",
		"assign": "if case true true",
		"return": "if case false false",
		"twice":  "if true true",
	} {
		run := exec.Command(binary)
		run.Env = []string{Variable + "=" + guard}
		if got, err := run.CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("without %q it prints %q (%v), want %q", guard, got, err, want)
		}
	}

	err = tree.Check(ParseList("# All but one.\nif\nelse\ncase pkg/plan\nassign\nreturn\n\nlost # Since removed.\n"))
	want := "guard lost is listed in guards/, but has no marker any more\nguard twice is marked in ., but is not listed in guards/"
	if err == nil || err.Error() != want {
		t.Errorf("the check says %v, want %s", err, want)
	}
}

func TestAMarkerThatMarksNothingIsRefused(t *testing.T) {
	for body, want := range map[string]string{
		"@a\n\nif true {}":            "f.go:3:1: guard a is not above",
		"@a\nprint()":                 "guard a is not above",
		"@a\nx, y := true, true":      "guard a is not above",
		"switch 1 {\n@a\ncase 1:\n}":  "guard a is not above",
		"switch {\n@a\ndefault:\n}":   "guard a is not above",
		"@a=maybe\nif true {}":        "write //guard:NAME or",
		"// " + "guard:a\nif true {}": "write //guard:NAME or",
	} {
		if _, err := rewrite("f.go", marked("package p\nfunc f() {\n"+body+"\n}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", body, err, want)
		}
	}
}
