package mutants

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Variable is the environment variable that names the guard which a binary from the overlay lacks.
const Variable = "MUTANT"

const switchFile = `package %s

import "os"

var runningMutant = os.Getenv(%q)
`

// Tree is the marked guards of a checkout.
type Tree struct {
	// Packages has, for each guard, the directories in which it is marked, relative to the root.
	Packages map[string][]string
	replaced map[string][]byte
}

// Scan finds the markers in all but the tests under an absolute path.
func Scan(root string) (Tree, error) {
	tree := Tree{Packages: map[string][]string{}, replaced: map[string][]byte{}}
	checkout := os.DirFS(root)
	err := fs.WalkDir(checkout, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(checkout, name)
		if err != nil || !bytes.Contains(source, []byte("guard:")) {
			return err
		}
		file, err := rewrite(name, source)
		dir := filepath.Dir(name)
		for _, guard := range file.guards {
			tree.replaced[filepath.Join(root, name)] = file.source
			tree.replaced[filepath.Join(root, dir, "running_mutant.go")] = fmt.Appendf(nil, switchFile, file.pkg, Variable)
			if !slices.Contains(tree.Packages[guard], dir) {
				tree.Packages[guard] = append(tree.Packages[guard], dir)
			}
		}
		return err
	})
	return tree, err
}

// WriteOverlay writes the rewritten files into dir, and returns the value for go's -overlay flag.
func (t Tree) WriteOverlay(dir string) (string, error) {
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for path, source := range t.replaced {
		overlay.Replace[path] = filepath.Join(dir, fmt.Sprint(len(overlay.Replace), ".go"))
		if err := os.WriteFile(overlay.Replace[path], source, 0o600); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, data, 0o600)
}

// ParseList reads a file of guards/, with one guard a line. Packages after its name, as in "some-guard pkg/plan",
// mean that their unit tests catch it, and not the simulation.
func ParseList(text string) map[string][]string {
	listed := map[string][]string{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 0 {
			listed[fields[0]] = fields[1:]
		}
	}
	return listed
}

// Check fails unless exactly the listed guards are marked, so that no rewrite of the code drops one unnoticed.
func (t Tree) Check(listed map[string][]string) error {
	var problems []error
	for _, guard := range slices.Sorted(maps.Keys(listed)) {
		if t.Packages[guard] == nil {
			problems = append(problems, fmt.Errorf("guard %s is listed in guards/, but has no marker any more", guard))
		}
	}
	for _, guard := range slices.Sorted(maps.Keys(t.Packages)) {
		if _, ok := listed[guard]; !ok {
			problems = append(problems, fmt.Errorf("guard %s is marked in %s, but is not listed in guards/", guard, t.Packages[guard][0]))
		}
	}
	return errors.Join(problems...)
}
