package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// StartLogged starts cmd with all of its output in a file.
func StartLogged(cmd *exec.Cmd, logFile string) (*Process, error) {
	log, err := os.Create(logFile)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	return Start(cmd)
}

// WaitUntil waits for ready, and gives up if the process ends first.
func (p *Process) WaitUntil(ctx context.Context, ready func() bool) error {
	for !ready() {
		select {
		case <-p.done:
			return errors.Join(errors.New("it ended before it was ready"), p.err)
		case <-ctx.Done():
			return fmt.Errorf("it is not ready: %w", ctx.Err())
		case <-time.After(250 * time.Millisecond):
		}
	}
	return nil
}
