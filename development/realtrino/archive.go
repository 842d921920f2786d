package realtrino

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/trino-rollout/trino-rollout/development/jvm"
	"github.com/trino-rollout/trino-rollout/development/process"
	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/trino"
)

// ensureArchive makes a release's class-data archive on its first run, from a coordinator that runs one query.
func (s *Site) ensureArchive(ctx context.Context, in *installation) error {
	const file = "classes.jsa"
	query := Short.Job.Statements[0]
	dir, err := tools.Cached("trino-classes-"+string(in.release), append([]string{in.jdk, query}, in.classPath...), func(dir string) error {
		address, err := process.FreeAddress()
		if err != nil {
			return err
		}
		spec := nodeSpec{name: "archive-" + string(in.release), coordinator: true, install: in}
		spec.ip, spec.port, _ = net.SplitHostPort(address)
		setup := spec.setup(s.dir)
		setup.Config["node-scheduler.include-coordinator"] = "true"
		n, err := s.launch(spec, setup, "-XX:ArchiveClassesAtExit="+filepath.Join(dir, file))
		if err != nil {
			return err
		}
		defer n.process.Kill()
		if err := n.process.WaitUntil(ctx, func() bool { return n.Ready(ctx) }); err != nil {
			return fmt.Errorf("a coordinator: %w\n%s", err, jvm.LogTail(n.logFile()))
		}
		login := &config.Trino{Credentials: config.Credentials{User: clientUser}, Scheme: "http", Probe: query}
		login.Port, _ = strconv.Atoi(spec.port)
		// A lone coordinator is Ready before it has announced itself, and fails queries until then.
		soon, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		var refusal error
		answers := func() bool {
			refusal = trino.Coordinator{Config: login, IP: spec.ip}.Probe(ctx)
			return refusal == nil
		}
		if err := n.process.WaitUntil(soon, answers); err != nil {
			return fmt.Errorf("a query: %w", errors.Join(err, refusal))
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
