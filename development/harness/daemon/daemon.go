// Package daemon builds trino-rollout and runs it as a process.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

// Binary builds the checkout's binary, once, and returns its path.
var Binary = sync.OnceValues(func() (string, error) {
	root, err := tools.Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", "development", "trino-rollout")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", path, "./cmd/trino-rollout")
	build.Dir = root
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build trino-rollout: %w\n%s", err, out)
	}
	return path, nil
})

// Options describes a daemon.
type Options struct {
	// Dir is an existing directory for this daemon's files.
	Dir string
	// API and Namespace make its kubeconfig.
	API       *rest.Config
	Namespace string
	// Config is the text of its config file. If ConfigFile is set, that path is used and nothing is written.
	Config, ConfigFile string
	// Flags come last, so they override.
	Flags []string
	// Env holds more KEY=value pairs.
	Env []string
	// Binary is the checkout's unless set.
	Binary string
}

// Daemon is one replica. It keeps its address, files and log from one Start to the next.
type Daemon struct {
	// Address is the host:port of its HTTP server.
	Address string
	// Kubeconfig and ConfigFile are paths.
	Kubeconfig, ConfigFile string
	// Process is the latest run. Use it to send signals and to wait.
	*process.Process

	opts    Options
	logFile string
}

// New writes the daemon's files and starts nothing.
func New(opts Options) (d *Daemon, err error) {
	d = &Daemon{
		Kubeconfig: filepath.Join(opts.Dir, "kubeconfig"),
		ConfigFile: cmp.Or(opts.ConfigFile, filepath.Join(opts.Dir, "config.yaml")),
		logFile:    filepath.Join(opts.Dir, "daemon.log"),
		opts:       opts,
	}
	if opts.Binary == "" {
		if d.opts.Binary, err = Binary(); err != nil {
			return nil, err
		}
	}
	if opts.ConfigFile == "" {
		if err := d.WriteConfig(opts.Config); err != nil {
			return nil, err
		}
	}
	if d.Address, err = process.FreeAddress(); err != nil {
		return nil, err
	}
	return d, controlplane.WriteKubeconfig(d.Kubeconfig, opts.API, opts.Namespace)
}

// WriteConfig replaces the config file, by a rename.
func (d *Daemon) WriteConfig(text string) error {
	if err := os.WriteFile(d.ConfigFile+".new", []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(d.ConfigFile+".new", d.ConfigFile)
}

// Start starts the process, or starts it again once it has ended. It does not wait for readiness.
func (d *Daemon) Start() error {
	log, err := os.OpenFile(d.logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(d.opts.Binary, append([]string{
		"-kubernetes.config-file=" + d.Kubeconfig, "-config.file=" + d.ConfigFile, "-server.listen-address=" + d.Address,
	}, d.opts.Flags...)...)
	// Little is inherited, so that the daemon can find no cluster but ours.
	cmd.Env = append([]string{"HOME=" + d.opts.Dir, "KUBECONFIG=" + d.Kubeconfig}, d.opts.Env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.opts.Dir, log, log
	started, err := process.Start(cmd)
	if err != nil {
		return err
	}
	d.Process = started
	return nil
}

// WaitReady waits until /ready says yes, and fails at once if the process ends.
func (d *Daemon) WaitReady(ctx context.Context) error {
	for {
		code, _, err := d.Get(ctx, "/ready")
		if code == http.StatusOK {
			return nil
		}
		select {
		case <-d.Done():
			return errors.Join(errors.New("the daemon ended before it was ready"), d.Wait())
		case <-ctx.Done():
			return errors.Join(fmt.Errorf("the daemon is not ready: status %d", code), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Get fetches a path such as "/metrics".
func (d *Daemon) Get(ctx context.Context, path string) (code int, body string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+d.Address+path, nil)
	if err != nil {
		return 0, "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// Log returns all that it has printed, in every run.
func (d *Daemon) Log() string {
	log, _ := os.ReadFile(d.logFile) // There is none before the first start.
	return string(log)
}

// Lines returns the lines of the log that contain all the parts.
func (d *Daemon) Lines(parts ...string) []string {
	var found []string
	for line := range strings.Lines(d.Log()) {
		matches := true
		for _, part := range parts {
			matches = matches && strings.Contains(line, part)
		}
		if matches {
			found = append(found, strings.TrimSpace(line))
		}
	}
	return found
}
