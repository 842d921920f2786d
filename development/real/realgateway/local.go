package realgateway

import (
	"context"
	"os"
	"path/filepath"

	"github.com/trino-rollout/trino-rollout/development/real/jvm"
	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

// Start runs the gateway as a process on loopback, and returns once the API answers. The first start on a machine
// downloads the gateway and PostgreSQL.
func Start(ctx context.Context, opts Options) (*Gateway, error) {
	address, err := process.FreeAddress()
	if err != nil {
		return nil, err
	}
	return start(ctx, opts, new(local), address, loopback)
}

// local is a server that is a child of this process.
type local struct {
	dir     string
	remove  func()
	process *process.Process
}

func (l *local) start(ctx context.Context, files map[string]string, answers func() error) (err error) {
	if l.dir, l.remove, err = process.TempDir("gateway"); err != nil {
		return err
	}
	if err := tools.WriteFiles(l.dir, files); err != nil {
		return err
	}
	home, jars, err := fetch(ctx)
	if err != nil {
		return err
	}
	cmd := jvm.Command(home, jars, append([]string{"-Djava.io.tmpdir=" + l.dir}, launchArgs...)...)
	cmd.Dir = l.dir
	if l.process, err = process.StartLogged(cmd, filepath.Join(l.dir, "log")); err != nil {
		return err
	}
	return l.process.WaitUntil(ctx, func() bool { return answers() == nil })
}

func (l *local) log() string {
	log, _ := os.ReadFile(filepath.Join(l.dir, "log")) // There is none before the start.
	return string(log)
}

func (l *local) stop() {
	if l.process != nil {
		l.process.Kill()
	}
	if l.remove != nil {
		l.remove()
	}
}
