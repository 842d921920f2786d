package daemonpod

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/tools"
)

// Checkout launches the checkout's binary as a plain process, with a kubeconfig and its mounts' real paths.
func Checkout(spec Spec) (*exec.Cmd, error) {
	binary, err := daemon.Binary()
	if err != nil {
		return nil, err
	}
	kubeconfig := filepath.Join(spec.Dir, "kubeconfig")
	cmd := exec.Command(binary, "-kubernetes.config-file="+kubeconfig)
	for _, arg := range spec.Args {
		for inside, outside := range spec.Mounts {
			arg = strings.Replace(arg, inside, outside, 1)
		}
		cmd.Args = append(cmd.Args, arg)
	}
	cmd.Env = append(spec.Env, "HOME="+spec.Dir)
	return cmd, controlplane.WriteKubeconfig(kubeconfig, spec.API, spec.Namespace)
}

// Image is an unpacked container image.
type Image struct {
	Root       string
	Entrypoint []string
}

// Launch runs the image under Bubblewrap: as the pod's user with no capability, on a read-only root that has only the
// image's files and the pod's mounts, and with the credentials where a kubelet puts them. Bubblewrap passes on no
// signal, so such a pod ends as if it were killed.
func (i Image) Launch(spec Spec) (*exec.Cmd, error) {
	bwrap, err := tools.Find("bubblewrap", "bwrap")
	if err != nil {
		return nil, err
	}
	api, err := url.Parse(spec.API.Host)
	if err != nil {
		return nil, err
	}
	user := spec.Spec.SecurityContext
	args := []string{
		"--unshare-user", "--uid", fmt.Sprint(*user.RunAsUser), "--gid", fmt.Sprint(*user.RunAsGroup), "--cap-drop", "ALL",
		"--unshare-uts", "--hostname", spec.Name, "--die-with-parent", "--dev", "/dev",
	}
	// File by file, so that the mount points need no place in the image.
	err = filepath.WalkDir(i.Root, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			args = append(args, "--ro-bind", path, strings.TrimPrefix(path, i.Root))
		}
		return err
	})
	spec.Mounts["/var/run/secrets/kubernetes.io/serviceaccount"] = spec.Dir
	for inside, outside := range spec.Mounts {
		args = append(args, "--ro-bind", outside, inside)
	}
	cmd := exec.Command(bwrap, slices.Concat(args, []string{"--remount-ro", "/", "--chdir", "/", "--"}, i.Entrypoint, spec.Args)...)
	cmd.Env = append(spec.Env, "KUBERNETES_SERVICE_HOST="+api.Hostname(), "KUBERNETES_SERVICE_PORT="+api.Port())
	return cmd, errors.Join(err, tools.WriteFiles(spec.Dir, map[string]string{
		"token": spec.API.BearerToken, "ca.crt": string(spec.API.CAData), "namespace": spec.Namespace,
	}))
}
