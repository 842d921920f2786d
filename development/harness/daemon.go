package harness

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"

	"k8s.io/client-go/rest"

	"github.com/trino-rollout/trino-rollout/development/cluster/apiproxy"
	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
)

// NoTrino starts a config for the group of a fleet whose pods run nothing, and so could never be asked.
const NoTrino = "groups: {trino: {trino: null}}\n"

// Quick is NoTrino with rollouts that begin soon. Append to it.
const Quick = NoTrino + "settle: 500ms\n"

// Daemon is a replica that ends with the test, and whose log is shown if the test fails.
type Daemon struct {
	*daemon.Daemon
	env    *Env
	frozen bool
}

// Install applies the manifests that Params describes, and returns the shipped ServiceAccount's credentials once its
// rights are in force. The first daemon calls it, with its config as Params.Config unless that is set.
func (e *Env) Install() *rest.Config {
	e.T.Helper()
	ctx, cancel := context.WithTimeout(e.Ctx, e.Timeout)
	defer cancel()
	api, err := daemon.Install(ctx, e.Plane, e.Params)
	e.Must(err)
	e.installed = true
	return api
}

// SkipInstall is for a test that installs the daemon's manifests itself.
func (e *Env) SkipInstall() { e.installed = true }

// StartDaemon starts a replica and waits until it is ready. Call it again for a second replica.
func (e *Env) StartDaemon(config string, flags ...string) *Daemon {
	e.T.Helper()
	d := e.NewDaemon(daemon.Options{Config: config, Flags: flags})
	d.Run()
	return d
}

// NewDaemon prepares a replica and does not start it. Dir, API and Namespace are filled in where they are empty, and
// it watches Params.Namespaces.
func (e *Env) NewDaemon(opts daemon.Options) *Daemon {
	e.T.Helper()
	if !e.installed {
		if e.Params.Config == "" {
			e.Params.Config = opts.Config
		}
		e.Install()
	}
	var err error
	if opts.API == nil {
		opts.API, err = e.Plane.ServiceAccount(e.Ctx, e.Namespace, daemon.Name)
		e.Must(err)
	}
	if opts.Dir == "" {
		opts.Dir = e.T.TempDir()
	}
	if opts.Namespace == "" {
		opts.Namespace = e.Namespace
	}
	if len(e.Params.Namespaces) > 0 {
		opts.Flags = append([]string{"-kubernetes.namespace=" + strings.Join(e.Params.Namespaces, ",")}, opts.Flags...)
	}
	prepared, err := daemon.New(opts)
	e.Must(err)
	e.T.Cleanup(func() {
		if prepared.Process != nil {
			prepared.Kill()
		}
		if e.T.Failed() {
			e.T.Logf("log of the daemon on %s:\n%s", prepared.Address, tail(prepared.Log()))
		}
	})
	d := &Daemon{Daemon: prepared, env: e}
	e.daemons = append(e.daemons, d)
	return d
}

// Requests returns all that the namespace's daemons have asked of the API server.
func (e *Env) Requests() []controlplane.Request {
	e.T.Helper()
	requests, err := e.Plane.Requests(e.Namespace, daemon.Name)
	e.Must(err)
	return requests
}

// Run starts the process, or starts it again on the same address after Kill or Stop, and waits until it is ready.
func (d *Daemon) Run() {
	d.env.T.Helper()
	d.env.Must(d.Start())
	d.frozen = false
	ctx, cancel := context.WithTimeout(d.env.Ctx, d.env.Timeout)
	defer cancel()
	d.env.Must(d.WaitReady(ctx))
}

// Stop sends SIGTERM and fails unless the process ends cleanly.
func (d *Daemon) Stop() {
	d.env.T.Helper()
	d.send(syscall.SIGTERM)
	d.env.Must(d.WaitExit())
}

// WaitExit waits for the process to end, and returns what exec.Cmd.Wait did.
func (d *Daemon) WaitExit() error {
	d.env.T.Helper()
	ctx, cancel := context.WithTimeout(d.env.Ctx, d.env.Timeout)
	defer cancel()
	select {
	case <-d.Done():
	case <-ctx.Done():
		d.env.T.Fatalf("the daemon still runs after %s", d.env.Timeout)
	}
	return d.Wait()
}

// Freeze sends SIGSTOP.
func (d *Daemon) Freeze() { d.send(syscall.SIGSTOP) }

// Thaw sends SIGCONT.
func (d *Daemon) Thaw() { d.send(syscall.SIGCONT) }

func (d *Daemon) send(signal os.Signal) {
	d.env.T.Helper()
	d.env.Must(d.Signal(signal))
	d.frozen = signal == syscall.SIGSTOP
}

// running matters since another test may take the address of a replica that has ended.
func (d *Daemon) running() bool {
	if d.Process == nil || d.frozen {
		return false
	}
	select {
	case <-d.Done():
		return false
	default:
		return true
	}
}

// WaitLog waits for a line of the log that contains all the parts, and returns the first.
func (d *Daemon) WaitLog(parts ...string) string {
	d.env.T.Helper()
	d.env.WaitFor(fmt.Sprintf("a log line with %q", parts), func() bool { return len(d.Lines(parts...)) > 0 })
	return d.Lines(parts...)[0]
}

// Fetch returns the body of a path that must answer 200.
func (d *Daemon) Fetch(path string) string {
	d.env.T.Helper()
	code, body, err := d.Get(d.env.Ctx, path)
	d.env.Must(err)
	if code != http.StatusOK {
		d.env.T.Fatalf("GET %s: %d %s", path, code, body)
	}
	return body
}

// Proxy returns a way to the API server that can lag or be cut, with the shipped ServiceAccount's rights.
// Give its Config to NewDaemon as the API.
func (e *Env) Proxy() *apiproxy.Proxy {
	e.T.Helper()
	proxy, err := apiproxy.Start(e.Install())
	e.Must(err)
	e.T.Cleanup(proxy.Close)
	return proxy
}
