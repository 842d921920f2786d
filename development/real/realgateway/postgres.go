package realgateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

const (
	databaseUser = "gateway"
	nobody       = 65534
)

// database is a throwaway PostgreSQL on a free port.
type database struct {
	address, password, version string
	program, dir               string
	server                     *process.Process
}

func (g *Gateway) startDatabase(ctx context.Context, host string) error {
	postgres, err := tools.Find("postgresql", "postgres")
	if err != nil {
		return err
	}
	initdb, err := tools.Find("postgresql", "initdb")
	if err != nil {
		return err
	}
	dir, remove, err := process.TempDir("postgresql")
	if err != nil {
		return err
	}
	g.closers = append(g.closers, remove)
	g.database.password = rand.Text()
	// The gateway connects anew for each call, and SCRAM would take most of its time.
	setup := unprivileged(dir, initdb, "--pgdata=data", "--username="+databaseUser, "--auth=md5", "--pwfile=password",
		"--no-sync", "--no-locale", "--encoding=UTF8")
	if err := tools.WriteFiles(dir, map[string]string{"password": g.database.password}); err != nil {
		return err
	}
	if setup.SysProcAttr != nil {
		for _, path := range []string{dir, filepath.Join(dir, "password")} {
			if err := os.Chown(path, nobody, nobody); err != nil {
				return err
			}
		}
	}
	if err := tools.Run(setup); err != nil {
		return err
	}
	version, err := os.ReadFile(filepath.Join(dir, "data", "PG_VERSION"))
	if err != nil {
		return err
	}
	g.database.version = strings.TrimSpace(string(version))

	// It listens on one address only, and pods come from many.
	if err := os.WriteFile(filepath.Join(dir, "data", "pg_hba.conf"), []byte("host all all all md5\n"), 0); err != nil {
		return err
	}
	free, err := process.FreeAddress()
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(free)
	g.database.address = net.JoinHostPort(host, port)
	g.database.program, g.database.dir = postgres, dir
	return g.runDatabase(ctx)
}

// RestartDatabase stops PostgreSQL for a while, and returns once it takes connections again.
func (g *Gateway) RestartDatabase(ctx context.Context, pause time.Duration) error {
	if err := errors.Join(g.database.server.Signal(syscall.SIGINT), g.database.server.Wait()); err != nil {
		return err
	}
	time.Sleep(pause)
	return g.runDatabase(ctx)
}

func (g *Gateway) runDatabase(ctx context.Context) error {
	host, port, _ := net.SplitHostPort(g.database.address)
	logFile := filepath.Join(g.dir, "postgresql-"+rand.Text()+".log")
	server, err := process.StartLogged(unprivileged(g.database.dir, g.database.program, "-D", "data", "-h", host, "-p", port, "-k", "",
		"-c", "fsync=off", "-c", "shared_buffers=16MB", "-c", "dynamic_shared_memory_type=mmap"), logFile)
	if err != nil {
		return err
	}
	g.database.server = server
	g.closers = append(g.closers, func() {
		// Unlike SIGKILL, this has it free its shared memory.
		_ = server.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	var log []byte
	if err := server.WaitUntil(ctx, func() bool {
		log, _ = os.ReadFile(logFile)
		return strings.Contains(string(log), "ready to accept connections")
	}); err != nil {
		return fmt.Errorf("PostgreSQL: %w\n%s", err, log)
	}
	return nil
}

// Database returns the host:port and the login of the gateway's PostgreSQL, where a test may keep data of its own.
func (g *Gateway) Database() (address, user, password string) {
	return g.database.address, databaseUser, g.database.password
}

// SQL runs a statement in one of that server's databases.
func (g *Gateway) SQL(ctx context.Context, database, sql string) error {
	psql, err := tools.Find("postgresql", "psql")
	if err != nil {
		return err
	}
	url := fmt.Sprintf("postgresql://%s@%s/%s", databaseUser, g.database.address, database)
	cmd := exec.CommandContext(ctx, psql, "--no-psqlrc", "--command="+sql, url)
	cmd.Env = []string{"PGPASSWORD=" + g.database.password}
	return tools.Run(cmd)
}

// unprivileged runs a program as nobody if this process is root's, since PostgreSQL refuses to run as root.
func unprivileged(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}
