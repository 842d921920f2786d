// Package tools finds the checkout and the outside programs that development/tools/tools.sh provides.
package tools

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Root returns the top directory of the checkout that holds the working directory.
var Root = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the checkout: %w", err)
	}
	mod := strings.TrimSpace(string(out))
	if filepath.Base(mod) != "go.mod" {
		return "", errors.New("run this inside a checkout of trino-rollout")
	}
	return filepath.Dir(mod), nil
})

// installing keeps parallel tests from installing into one directory together.
var installing sync.Mutex

// Find returns the path of a program of one of tools.sh's sets, and installs the set if need be.
func Find(set, program string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	installing.Lock()
	defer installing.Unlock()
	cmd := exec.Command(filepath.Join(root, "development", "tools", "tools.sh"), set)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("find %s: development/tools/tools.sh %s: %w", program, set, err)
	}
	for _, dir := range filepath.SplitList(strings.TrimSpace(string(out))) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not in the tool set %s", program, set)
}
