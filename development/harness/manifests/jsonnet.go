package manifests

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// go-jsonnet runs as a program: imported, its generated standard library takes staticcheck many minutes.
var (
	jsonnetTool = sync.OnceValues(func() (string, error) { return output(exec.Command("go", "tool", "-n", "jsonnet")) })
	checkout    = sync.OnceValues(func() (string, error) { return output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}")) })
)

// Jsonnet evaluates source. It imports from the directory library, or with "" from the checkout's jsonnet/.
func Jsonnet(library, source string) (string, error) {
	tool, err := jsonnetTool()
	if err != nil {
		return "", err
	}
	if library == "" {
		root, err := checkout()
		if err != nil {
			return "", err
		}
		library = filepath.Join(root, "jsonnet")
	}
	cmd := exec.Command(tool, "--jpath", library, "-")
	cmd.Stdin = strings.NewReader(source)
	return output(cmd)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
