//go:build release

package integration

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
	"github.com/trino-rollout/trino-rollout/development/tools"
)

func packagedRun(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// packagedClone clones the last commit, and has go install put programs into bin.
func packagedClone(t *testing.T) (clone, bin string) {
	t.Helper()
	root, err := tools.Root()
	if err != nil {
		t.Fatal(err)
	}
	clone, bin = t.TempDir(), t.TempDir()
	packagedRun(t, clone, "git", "clone", "file://"+root, ".")
	t.Setenv("GOBIN", bin)
	// Go's own default, whatever this machine's settings are.
	t.Setenv("GOFLAGS", "-buildvcs=auto")
	return clone, bin
}

func packagedRolls(t *testing.T, binary string) {
	t.Helper()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.NewDaemon(daemon.Options{Binary: binary, Config: harness.Quick}).Run()
	env.WaitRolledOut()
	env.WantEachRestartedOnce(6)
	env.WantOneSetAtATime()
}

func packagedWantVersion(t *testing.T, clone, binary string) {
	t.Helper()
	want := packagedRun(t, clone, "git", "rev-parse", "--short=12", "HEAD")
	if tag := packagedRun(t, clone, "git", "tag", "--points-at=HEAD", "--list", "v*"); tag != "" {
		want = tag
	}
	got := packagedRun(t, clone, binary, "version")
	t.Log(got)
	if !strings.Contains(got, want+" ") {
		t.Errorf("the version is %q, want %s", got, want)
	}
}

func TestPackagedByMakeDist(t *testing.T) {
	clone, _ := packagedClone(t)
	packagedRun(t, clone, "make", "dist")
	dist := filepath.Join(clone, "dist")
	if checked := packagedRun(t, dist, "shasum", "-a", "256", "-c", "SHA256SUMS"); strings.Count(checked, ": OK") != 4 {
		t.Errorf("want four checksums, got\n%s", checked)
	}
	for _, arch := range []string{"amd64", "arm64"} {
		file, err := elf.Open(filepath.Join(dist, "trino-rollout-linux-"+arch))
		if err != nil {
			t.Fatal(err)
		}
		if file.Section(".interp") != nil {
			t.Errorf("the %s binary is not static", arch)
		}
		_ = file.Close()
	}
	binary := filepath.Join(dist, "trino-rollout-"+runtime.GOOS+"-"+runtime.GOARCH)
	packagedWantVersion(t, clone, binary)
	packagedRolls(t, binary)
}

func TestPackagedByGoInstall(t *testing.T) {
	clone, bin := packagedClone(t)
	packagedRun(t, clone, "go", "install", "./cmd/trino-rollout")
	packagedWantVersion(t, clone, filepath.Join(bin, "trino-rollout"))
	packagedRolls(t, filepath.Join(bin, "trino-rollout"))
}

func TestPackagedByJsonnetBundler(t *testing.T) {
	clone, bin := packagedClone(t)
	packagedRun(t, bin, "go", "install", "github.com/jsonnet-bundler/jsonnet-bundler/cmd/jb@v0.6.0")
	jb := filepath.Join(bin, "jb")
	example := filepath.Join(clone, "jsonnet", "example")
	environment := filepath.Join("environments", "default", "main.jsonnet")

	// jb takes no file URL, so Git rewrites this one to the clone.
	const url = "https://git.invalid/team/trino-rollout.git"
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "url.file://"+clone+".insteadOf")
	t.Setenv("GIT_CONFIG_VALUE_0", url)
	project := t.TempDir()
	if err := os.CopyFS(filepath.Join(project, "environments"), os.DirFS(filepath.Join(example, "environments"))); err != nil {
		t.Fatal(err)
	}
	packagedRun(t, project, jb, "init")
	packagedRun(t, project, jb, "install", url+"/jsonnet/trino-rollout@"+packagedRun(t, clone, "git", "rev-parse", "HEAD"))
	packagedRun(t, example, jb, "install")

	for _, dir := range []string{project, example} {
		if rendered, err := manifests.Jsonnet(filepath.Join(dir, "vendor"), "import @'"+filepath.Join(dir, environment)+"'"); err != nil || !strings.Contains(rendered, `"kind": "Deployment"`) {
			t.Errorf("%s rendered no Deployment: %v", dir, err)
		}
	}
}
