// Package process runs children, and makes directories, that never outlive this process, however it ends.
package process

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
)

// Process is a running child.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Start starts cmd, in a process group of its own so that Ctrl-C leaves the order of stopping to us.
func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		release, err := startTied(cmd)
		started <- err
		if err != nil {
			return
		}
		p.err = cmd.Wait()
		release()
		close(p.done)
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	return p, nil
}

// PID returns the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal.
func (p *Process) Signal(sig os.Signal) error { return p.cmd.Process.Signal(sig) }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the end and returns what exec.Cmd.Wait did. It may be called many times.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Kill sends SIGKILL, unless the process has ended, and waits.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// TempDir makes a directory, in memory where there is /dev/shm. It goes when remove is called or this process ends.
func TempDir(name string) (dir string, remove func(), err error) {
	pattern := "trino-rollout-" + name + "-"
	if dir, err = os.MkdirTemp("/dev/shm", pattern); err != nil {
		if dir, err = os.MkdirTemp("", pattern); err != nil {
			return "", nil, err
		}
	}
	// The pause lets dying children finish their last write.
	dismiss, err := atExit(`sleep 1; rm -rf "$1"`, dir)
	if err != nil {
		_ = os.Remove(dir)
		return "", nil, err
	}
	return dir, func() {
		_ = os.RemoveAll(dir)
		dismiss()
	}, nil
}

// atExit has a shell run script when this process ends, which the shell sees as the end of a pipe.
func atExit(script, arg string) (dismiss func(), err error) {
	cmd := exec.Command("sh", "-c", "trap '' INT TERM HUP; read -r _; "+script, "sh", arg)
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start a cleaner: %w", err)
	}
	return func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}, nil
}

var givenPorts sync.Map

// FreeAddress returns a loopback host:port that is free, and never the same one twice.
// The port lies below the kernel's ephemeral range, so no outgoing connection takes it while its server restarts.
func FreeAddress() (string, error) {
	var err error
	for range 100 {
		port := 10000 + rand.IntN(22000)
		if _, given := givenPorts.LoadOrStore(port, true); given {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			return listener.Addr().String(), listener.Close()
		}
	}
	return "", fmt.Errorf("find a free loopback port: %w", err)
}
