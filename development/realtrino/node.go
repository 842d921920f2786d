package realtrino

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/trino-rollout/trino-rollout/development/process"
	"github.com/trino-rollout/trino-rollout/development/tools"
)

const (
	httpPort  = "8080"
	httpsPort = "8443"
)

// nodeSpec is what differs from one node to the next.
type nodeSpec struct {
	name, cluster, ip, port string
	coordinator             bool
	// discovery is the host:port at which a worker finds its coordinator.
	discovery string
	secure    bool
	install   *installation
	preStop   []string
}

// node is one Trino process, as a kubelet.Container.
type node struct {
	nodeSpec
	dir     string
	process *process.Process
	// inService is whether a Service would send it traffic: it has been Ready and is not terminating.
	inService atomic.Bool
}

func (s *Site) launch(spec nodeSpec, setup Setup, archiveFlag string) (n *node, err error) {
	n = &node{nodeSpec: spec, dir: filepath.Join(s.dir, spec.name)}
	if err := tools.WriteFiles(filepath.Join(n.dir, "etc"), setup.etc()); err != nil {
		return nil, err
	}
	if err := n.install.linkPlugins(filepath.Join(n.dir, "plugin"), setup.WithoutPlugins); err != nil {
		return nil, err
	}
	n.process, err = process.StartLogged(n.install.command(n.dir, archiveFlag), n.logFile())
	return n, err
}

// giveWay lowers the node's priority. A node starts on one thread, which would get little of two cores beside the
// many of a cluster under load.
func (n *node) giveWay() { _ = syscall.Setpriority(syscall.PRIO_PGRP, n.process.PID(), 10) }

func (n *node) logFile() string { return filepath.Join(n.dir, "log") }

var probeClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}

// Ready is a startup probe that waits for starting=false. From then on the node is Ready while its process lives,
// since a busy machine would fail any probe with a timeout.
func (n *node) Ready(ctx context.Context) bool {
	select {
	case <-n.process.Done():
		n.inService.Store(false)
	default:
		n.inService.Store(n.inService.Load() || n.started(ctx))
	}
	return n.inService.Load()
}

func (n *node) started(ctx context.Context) bool {
	info, err := n.info(ctx)
	return err == nil && !info.Starting
}

type serverInfo struct {
	Starting    bool `json:"starting"`
	NodeVersion struct {
		Version string `json:"version"`
	} `json:"nodeVersion"`
}

func (n *node) info(ctx context.Context) (serverInfo, error) {
	info := serverInfo{Starting: true}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(n.ip, n.port)+"/v1/info", nil)
	if err != nil {
		return info, err
	}
	resp, err := probeClient.Do(req)
	if err != nil {
		return info, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(resp.Body).Decode(&info)
	return info, err
}

// Stop does what a kubelet does: the pod's preStop hook, SIGTERM, and SIGKILL once the grace period is over.
func (n *node) Stop(ctx context.Context) {
	n.inService.Store(false)
	if len(n.preStop) > 0 {
		hook := exec.CommandContext(ctx, n.preStop[0], n.preStop[1:]...)
		// In a pod, the host name resolves to the pod's IP.
		hook.Env = []string{"PATH=" + os.Getenv("PATH"), "HOSTNAME=" + n.ip}
		_ = hook.Run() // A failed hook does not hold up the stop.
	}
	n.signalAndWait(ctx, syscall.SIGTERM)
	n.process.Kill()
}

func (n *node) signalAndWait(ctx context.Context, signal os.Signal) {
	_ = n.process.Signal(signal) // It may have ended by itself.
	select {
	case <-n.process.Done():
	case <-ctx.Done():
	}
}
