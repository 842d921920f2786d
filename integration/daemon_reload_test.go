package integration

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

const (
	reloadPaused    = harness.Quick + "defaults: {paused: true}\n"
	reloadSucceeded = "trino_rollout_config_last_reload_successful 1"
	reloadFailed    = "trino_rollout_config_last_reload_successful 0"
)

func reloadHash(config string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(config))) }

// reloadWait waits until the metrics and the log name this config, and no other, as the one in force.
func reloadWait(env *harness.Env, d *harness.Daemon, config, outcome string) {
	env.T.Helper()
	env.WaitFor(fmt.Sprintf("%s, with %q in force", outcome, config), func() bool {
		metrics := d.Fetch("/metrics")
		return strings.Contains(metrics, outcome) && strings.Contains(metrics, reloadHash(config)) &&
			strings.Count(metrics, "\ntrino_rollout_config_info{") == 1
	})
	d.WaitLog(reloadHash(config))
}

func TestReloadPausesAndWidensARollout(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 5))
	finish := env.Inject("a-worker-4", kubelet.StuckTerminating)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick)
	env.WaitDeleted("a-worker-4")

	env.Must(os.WriteFile(d.ConfigFile, []byte(reloadPaused), 0o600))
	reloadWait(env, d, reloadPaused, reloadSucceeded)
	finish()
	env.WaitRestarted("a-worker-4")
	d.WaitLog("code=paused")
	env.WantStill("a-worker-4")

	const wider = harness.Quick + "defaults: {maxUnavailable: 2}\n"
	finishes := []func(){env.Inject("a-worker-3", kubelet.StuckTerminating), env.Inject("a-worker-2", kubelet.StuckTerminating)}
	env.Must(d.WriteConfig(wider))
	env.WaitDeleted("a-worker-3", "a-worker-2")
	for _, finish := range finishes {
		finish()
	}
	env.WaitRolledOut()
	env.WantEachRestartedOnce(5)
	env.WantMostDown(2)
}

func TestReloadOfATypoChangesNothing(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(reloadPaused)
	d.WaitLog("code=paused")

	// Were the unknown key dropped, or the defaults used, the pause would end.
	env.Must(d.WriteConfig(harness.Quick + "defaults: {pasued: true}\n"))
	problem := []string{"line 3: defaults.pasued", "did you mean paused?"}
	d.WaitLog(problem...)
	env.WaitEvent("Warning", problem...)
	reloadWait(env, d, reloadPaused, reloadFailed)
	env.WantStill()
	if lines := d.Lines(problem...); len(lines) != 1 {
		t.Errorf("the typo was logged %d times, want once", len(lines))
	}

	env.Must(os.Remove(d.ConfigFile))
	d.WaitLog("no such file")
	env.WaitEvent("Warning", "no such file")
	reloadWait(env, d, reloadPaused, reloadFailed)
	env.WantStill()

	env.Must(d.WriteConfig(harness.Quick))
	reloadWait(env, d, harness.Quick, reloadSucceeded)
	env.WaitRolledOut()
}

func TestReloadFollowsAMountedConfigMap(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	mount := t.TempDir()
	swap := func(config string) {
		version, err := os.MkdirTemp(mount, "..version")
		env.Must(err)
		env.Must(os.WriteFile(filepath.Join(version, "config.yaml"), []byte(config), 0o600))
		env.Must(os.Symlink(filepath.Base(version), filepath.Join(mount, "..data_tmp")))
		env.Must(os.Rename(filepath.Join(mount, "..data_tmp"), filepath.Join(mount, "..data")))
	}
	swap("")
	env.Must(os.Symlink("..data/config.yaml", filepath.Join(mount, "config.yaml")))
	env.CreateClusters(1, "a")
	d := env.NewDaemon(daemon.Options{ConfigFile: filepath.Join(mount, "config.yaml")})
	d.Run()

	swap(reloadPaused)
	reloadWait(env, d, reloadPaused, reloadSucceeded)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d.WaitLog("code=paused")
	env.WantStill()

	swap(harness.Quick)
	reloadWait(env, d, harness.Quick, reloadSucceeded)
	env.WaitRolledOut()
}

// A GitOps sync changes the file and the fleet together, and the daemon may start on either side of it.
func TestReloadEndsTheSameWhicheverComesFirst(t *testing.T) {
	t.Parallel()
	const newer = harness.Quick + "requestKeys: [example.com/restart=now]\nadopt: [{selector: app.kubernetes.io/instance=b, group: trino}]\n"
	for name, atStart := range map[string]string{"file first": newer, "daemon first": harness.Quick} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := harness.New(t)
			env.Params.Config = newer
			env.Create(fleet.Set("a", fleet.Worker, 2), fleet.Set("b", fleet.Worker, 2, fleet.Label(fleet.GroupLabel, "")))
			env.LabelPods("example.com/restart", "now", "a-worker-0")
			env.Change("b-worker", fleet.Image(fleet.NewImage))
			d := env.StartDaemon(atStart)
			if atStart != newer {
				env.WantStill()
				env.Must(d.WriteConfig(newer))
			}

			env.WaitRestarted("a-worker-0", "b-worker-0", "b-worker-1")
			env.WaitRolledOut()
			env.WantEachRestartedOnce(3)
			env.WantOneSetAtATime()
		})
	}
}

func TestReloadVerdictIsGivenOffline(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	binary, err := daemon.Binary()
	env.Must(err)
	d := env.NewDaemon(daemon.Options{Config: "settle: 1s\n---\nsettle: 2s\n"})
	check := func() (string, error) {
		out, err := exec.CommandContext(env.Ctx, binary, "check-config", d.ConfigFile).CombinedOutput()
		return strings.TrimSpace(string(out)), err
	}

	verdict, err := check()
	if err == nil || !strings.Contains(verdict, "line 2: a second YAML document") {
		t.Fatalf("check-config said %q, %v", verdict, err)
	}
	env.Must(d.Start())
	if err := d.WaitExit(); err == nil || len(d.Lines(verdict)) != 1 {
		t.Fatalf("the daemon ended with %v, want a failure that says %q", err, verdict)
	}

	env.Must(d.WriteConfig(harness.Quick))
	if verdict, err = check(); err != nil || !strings.Contains(verdict, reloadHash(harness.Quick)) {
		t.Fatalf("check-config said %q, %v", verdict, err)
	}
}

func BenchmarkReload(b *testing.B) {
	env := harness.New(b)
	d := env.StartDaemon("")
	for i := 0; b.Loop(); i++ {
		config := fmt.Sprintf("settle: %ds\n", i)
		env.Must(d.WriteConfig(config))
		reloadWait(env, d, config, reloadSucceeded)
	}
}
