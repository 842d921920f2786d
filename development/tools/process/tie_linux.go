package process

import (
	"cmp"
	"os/exec"
	"syscall"
)

func startTied(cmd *exec.Cmd) (release func(), err error) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pdeathsig = true, syscall.SIGKILL
	return func() {}, cmd.Start()
}
