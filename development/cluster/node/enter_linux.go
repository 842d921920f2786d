package node

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/moby/sys/user"
	"golang.org/x/sys/unix"

	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

const (
	// stageVariable tells this program's copies apart: the first process of the namespaces, and the one that works there.
	stageVariable = "TRINO_ROLLOUT_NODE_STAGE"
	// scratchVariable names the host's directory that stands in for /dev/shm.
	scratchVariable = "TRINO_ROLLOUT_NODE_SCRATCH"

	idCount = 65536
	// rootsFirstID begins the range that root lends to the node. No distribution gives it to users.
	rootsFirstID = 0x7000_0000
)

// Enter runs this program again in the node's namespaces, and returns only there. Call it first in main or TestMain.
// They have no route out, so prepare, which runs before, must fetch all that the program will need.
func Enter(prepare func() error) {
	var code int
	var err error
	switch stage := os.Getenv(stageVariable); {
	case stage == "init" && os.Getpid() == 1:
		code, err = runInit()
	case inside():
		return
	default:
		code, err = runOutside(prepare)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// inside asks the kernel too, so that no variable can have a kubelet started as the host's root.
func inside() bool {
	ids, err := user.CurrentProcessUIDMap()
	return os.Getenv(stageVariable) == "work" && err == nil && len(ids) == 1 && ids[0].ParentID != 0
}

func again(stage string) (*exec.Cmd, error) {
	program, err := os.Executable()
	cmd := exec.Command(program, os.Args[1:]...)
	cmd.Env = append(os.Environ(), stageVariable+"="+stage)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd, err
}

// runOutside makes the namespaces before it prepares, so that a refusal comes before minutes of downloads.
func runOutside(prepare func() error) (int, error) {
	private, remove, err := process.TempDir("node")
	if err != nil {
		return 0, err
	}
	defer remove()
	scratch := filepath.Join(private, "shm")
	if err := errors.Join(os.Mkdir(scratch, 0o700), os.Chmod(scratch, 0o777|os.ModeSticky)); err != nil {
		return 0, err
	}
	cmd, err := again("init")
	if err != nil {
		return 0, err
	}
	cmd.Env = append(cmd.Env, scratchVariable+"="+scratch)
	// The caller's own ID is left out of the map. It keeps its files, and the node's root cannot take it on.
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS |
		unix.CLONE_NEWCGROUP | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC}
	for capability := range uintptr(unix.CAP_AUDIT_READ + 1) {
		cmd.SysProcAttr.AmbientCaps = append(cmd.SysProcAttr.AmbientCaps, capability)
	}
	proceed, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	first, err := process.Start(cmd)
	if err != nil {
		return 0, fmt.Errorf("the real node needs user namespaces, which this kernel refuses: %w", err)
	}
	defer first.Kill()
	if err := mapIDs(first.PID()); err != nil {
		return 0, fmt.Errorf("the real node needs root, or newuidmap and %d subordinate IDs: %w", idCount, err)
	}
	if _, err := findPrograms(); err != nil {
		return 0, err
	}
	if _, err := Base(); err != nil {
		return 0, err
	}
	if err := prepare(); err != nil {
		return 0, err
	}
	if _, err := fmt.Fprintln(proceed); err != nil {
		return 0, err
	}
	_ = first.Wait() // It has said what went wrong.
	return cmd.ProcessState.ExitCode(), nil
}

func mapIDs(pid int) error {
	for kind, subordinate := range map[string]func() ([]user.SubID, error){"uid": user.CurrentUserSubUIDs, "gid": user.CurrentUserSubGIDs} {
		if os.Geteuid() == 0 {
			if err := os.WriteFile(fmt.Sprintf("/proc/%d/%s_map", pid, kind), fmt.Appendf(nil, "0 %d %d", rootsFirstID, idCount), 0); err != nil {
				return err
			}
			continue
		}
		ranges, err := subordinate()
		if err != nil {
			return err
		}
		if len(ranges) == 0 {
			return fmt.Errorf("/etc/sub%s has none for this user", kind)
		}
		first := strconv.FormatInt(ranges[0].SubID, 10)
		if err := tools.Run(exec.Command("new"+kind+"map", strconv.Itoa(pid), "0", first, strconv.Itoa(idCount))); err != nil {
			return err
		}
	}
	return nil
}

// runInit is the namespaces' first process. When it ends, the kernel ends every other.
func runInit() (int, error) {
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		return 0, fmt.Errorf("wait for the node's IDs and programs: %w", err)
	}
	if err := isolate(os.Getenv(scratchVariable)); err != nil {
		return 0, fmt.Errorf("the real node needs mounts and a network of its own, which this kernel refuses: %w", err)
	}
	cmd, err := again("work")
	if err != nil {
		return 0, err
	}
	cmd.Env = append(cmd.Env, "TMPDIR="+scratchDir)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	for {
		var status unix.WaitStatus
		switch pid, err := unix.Wait4(-1, &status, 0, nil); {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, err
		case pid == cmd.Process.Pid:
			return status.ExitStatus(), nil
		}
	}
}
