package node

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/trino-rollout/trino-rollout/development/tools"
)

const (
	scratchDir = "/dev/shm"
	// home has the node's programs and configuration, inside its namespaces.
	home = scratchDir + "/node"

	kubernetesDir = home + "/kubernetes"
	condaDir      = home + "/conda"
	debianDir     = home + "/debian"
)

// findPrograms installs the node's programs into the cache. It returns their directories, by where the node sees each.
func findPrograms() (map[string]string, error) {
	kubelet, err := tools.Find("kubernetes", "kubelet")
	if err != nil {
		return nil, err
	}
	coredns, err := tools.Find("node", "coredns")
	if err != nil {
		return nil, err
	}
	debian, err := unpackDebian("node", "containerd", "runc", "nftables")
	return map[string]string{kubernetesDir: filepath.Dir(kubelet), condaDir: filepath.Dir(filepath.Dir(coredns)), debianDir: debian}, err
}

// aptConfig has apt keep all its state in one directory, take nothing for installed, and run none of the host's hooks.
const aptConfig = `Dir::State "%[1]s"; Dir::State::status "%[1]s/status"; Dir::Cache "%[1]s";
APT::Install-Recommends "false"; APT::Sandbox::User "root"; APT::Update::Error-Mode "any"; Acquire::Languages "none";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
`

// unpackDebian returns a directory of the cache with these packages of the host's release, and all that they need.
func unpackDebian(name string, packages ...string) (string, error) {
	release, err := os.ReadFile("/etc/os-release")
	if err != nil {
		return "", err
	}
	dir, err := tools.Cached("debian-"+name, append(slices.Clone(packages), string(release)), func(dir string) error {
		state := filepath.Join(dir, "apt")
		defer func() { _ = os.RemoveAll(state) }()
		if err := tools.WriteFiles(state, map[string]string{
			"config": fmt.Sprintf(aptConfig, state), "status": "", "lists/partial/.keep": "", "archives/partial/.keep": "",
		}); err != nil {
			return err
		}
		for _, args := range [][]string{{"update"}, append([]string{"install", "--download-only", "--yes"}, packages...)} {
			if err := tools.Run(exec.Command("apt-get", append([]string{"--config-file", filepath.Join(state, "config")}, args...)...)); err != nil {
				return err
			}
		}
		archives, err := filepath.Glob(filepath.Join(state, "archives", "*.deb"))
		for _, archive := range archives {
			if err := tools.Run(exec.Command("dpkg-deb", "--extract", archive, filepath.Join(dir, "root"))); err != nil {
				return err
			}
		}
		return err
	})
	return filepath.Join(dir, "root"), err
}
