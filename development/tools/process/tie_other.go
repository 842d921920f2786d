//go:build !linux

package process

import (
	"cmp"
	"os/exec"
	"strconv"
	"syscall"
)

// startTied has a shell do what Linux does with a parent-death signal.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	if release, err = atExit(`kill -9 "$1"`, strconv.Itoa(cmd.Process.Pid)); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	return release, err
}
