package realtrino

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/trino-rollout/trino-rollout/development/jvm"
	"github.com/trino-rollout/trino-rollout/development/process"
	"github.com/trino-rollout/trino-rollout/development/tools"
)

// ensureArchive makes a release's class-data archive on its first run, from a coordinator that starts and stops.
func (s *Site) ensureArchive(ctx context.Context, in *installation) error {
	const file = "classes.jsa"
	dir, err := tools.Cached("trino-classes-"+string(in.release), append([]string{in.jdk}, in.classPath...), func(dir string) error {
		address, err := process.FreeAddress()
		if err != nil {
			return err
		}
		spec := nodeSpec{name: "archive-" + string(in.release), coordinator: true, install: in}
		spec.ip, spec.port, _ = net.SplitHostPort(address)
		n, err := s.launch(spec, spec.setup(s.dir), "-XX:ArchiveClassesAtExit="+filepath.Join(dir, file))
		if err != nil {
			return err
		}
		defer n.process.Kill()
		if err := n.process.WaitUntil(ctx, func() bool { return n.Ready(ctx) }); err != nil {
			return fmt.Errorf("a coordinator: %w\n%s", err, jvm.LogTail(n.logFile()))
		}
		n.signalAndWait(ctx, syscall.SIGTERM)
		if err := ctx.Err(); err != nil {
			return err
		}
		_, err = os.Stat(filepath.Join(dir, file))
		return err
	})
	in.archive = filepath.Join(dir, file)
	return err
}
