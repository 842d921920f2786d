// Package chart runs the real Helm, on a stand-in for Trino's official chart: the same objects, names, labels and values.
package chart

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/tools"
)

// These stand for files in Helm's arguments.
const (
	// Path is the chart's directory. TRINO_CHART may name another, such as the official one's.
	Path = "CHART"
	// Values is the file of values that put a release under guard.
	Values = "VALUES"
)

// Prepare installs Helm.
func Prepare() error {
	_, err := tools.Find("helm", "helm")
	return err
}

// Helm runs Helm against a control plane, and returns all that it printed.
func Helm(ctx context.Context, plane *controlplane.Plane, namespace string, args ...string) (string, error) {
	helm, err := tools.Find("helm", "helm")
	if err != nil {
		return "", err
	}
	root, err := tools.Root()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, helm, "--kubeconfig="+plane.Kubeconfig, "--namespace="+namespace)
	for _, arg := range args {
		switch arg {
		case Values:
			arg = filepath.Join(root, "development", "real", "chart", "values.yaml")
		case Path:
			arg = cmp.Or(os.Getenv("TRINO_CHART"), filepath.Join(root, "development", "real", "chart", "trino"))
		}
		cmd.Args = append(cmd.Args, arg)
	}
	// With a home of its own and no other variable, Helm cannot find the user's cluster, plugins or caches.
	cmd.Env = []string{"HOME=" + filepath.Dir(plane.Kubeconfig)}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("helm %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return string(out), err
}
