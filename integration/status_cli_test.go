package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// statusRun is one run of a subcommand.
type statusRun struct {
	env *harness.Env
	*process.Process
	cmd *exec.Cmd
	dir string
}

// statusStart starts a subcommand with every right, unless its arguments name another kubeconfig.
func statusStart(env *harness.Env, args ...string) *statusRun {
	env.T.Helper()
	binary, err := daemon.Binary()
	env.Must(err)
	return statusSpawn(env, exec.Command(binary, slices.Insert(slices.Clone(args), 1, "-n", env.Namespace)...))
}

func statusSpawn(env *harness.Env, cmd *exec.Cmd) *statusRun {
	env.T.Helper()
	r := &statusRun{env: env, cmd: cmd, dir: env.T.TempDir()}
	create := func(name string) *os.File {
		file, err := os.Create(filepath.Join(r.dir, name))
		env.Must(err)
		env.T.Cleanup(func() { file.Close() })
		return file
	}
	cmd.Stdout, cmd.Stderr = create("stdout"), create("stderr")
	cmd.Env = append(cmd.Environ(), "KUBECONFIG="+env.Plane.Kubeconfig)
	var err error
	r.Process, err = process.Start(cmd)
	env.Must(err)
	env.T.Cleanup(r.Kill)
	return r
}

func (r *statusRun) read(stream string) string {
	data, err := os.ReadFile(filepath.Join(r.dir, stream))
	r.env.Must(err)
	return string(data)
}

func (r *statusRun) output() string { return r.read("stdout") + r.read("stderr") }

func (r *statusRun) ended() bool {
	select {
	case <-r.Done():
		return true
	default:
		return false
	}
}

// exits waits for the end, and checks the exit code and that each part was printed.
func (r *statusRun) exits(code int, parts ...string) *statusRun {
	r.env.T.Helper()
	select {
	case <-r.Done():
	case <-time.After(r.env.Timeout):
		r.env.T.Fatalf("%q still runs:\n%s", r.cmd.Args[1:], r.output())
	}
	if got := r.cmd.ProcessState.ExitCode(); got != code {
		r.env.T.Fatalf("%q exited with %d, want %d:\n%s", r.cmd.Args[1:], got, code, r.output())
	}
	r.env.Must(statusHas(r.output(), parts...))
	return r
}

// waitsFor waits until it has printed each part, and fails if it has ended.
func (r *statusRun) waitsFor(parts ...string) {
	r.env.T.Helper()
	r.env.Eventually(func() error {
		if r.ended() {
			r.env.T.Fatalf("%q ended too soon:\n%s", r.cmd.Args[1:], r.output())
		}
		return statusHas(r.output(), parts...)
	})
}

// statusHas looks for each part in a text, and takes any run of spaces for one.
func statusHas(text string, parts ...string) error {
	flat := strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		if !strings.Contains(flat, part) {
			return fmt.Errorf("%q is not in:\n%s", part, text)
		}
	}
	return nil
}

// statusSays runs a subcommand until it prints each part.
func statusSays(env *harness.Env, subcommand string, parts ...string) (output string) {
	env.T.Helper()
	env.Eventually(func() error {
		run := statusStart(env, subcommand)
		_ = run.Wait() // It fails until the daemon has taken the lease.
		output = run.output()
		err := statusHas(output, parts...)
		if err != nil {
			time.Sleep(500 * time.Millisecond)
		}
		return err
	})
	return output
}

func statusServed(env *harness.Env, d *harness.Daemon) (s status.Status) {
	env.T.Helper()
	env.Must(json.Unmarshal([]byte(d.Fetch("/api/v1/status")), &s))
	return s
}

// statusReaches waits until `status` prints the parts, and then until the daemon serves a status whose one group gives this reason first.
func statusReaches(env *harness.Env, d *harness.Daemon, code model.Code, parts ...string) (g status.Group) {
	env.T.Helper()
	if len(parts) > 0 {
		statusSays(env, "status", parts...)
	}
	env.Eventually(func() error {
		s := statusServed(env, d)
		if g = s.Gravest(); len(s.Groups) != 1 || g.Lead().Code != code {
			return fmt.Errorf("want the code %q, and the status is %+v", code, s)
		}
		return nil
	})
	return g
}
