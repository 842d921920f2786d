// Package clients runs queries with Trino's own JDBC driver and Python client. Neither retries, unless a job says so.
//
// Each is one process, whose argument is the CA file, with the password in TRINO_PASSWORD. It reads a
// job from each line: id, URL, user, whether to retry, the two pauses in milliseconds, and the statements, with tabs between.
// It runs jobs side by side and writes a line for each: the id, then "rows" and their number, or "error" and its text.
package clients

import (
	"bufio"
	"cmp"
	"context"
	_ "embed" // The programs are files of their own languages.
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trino-rollout/trino-rollout/development/real/jvm"
	"github.com/trino-rollout/trino-rollout/development/tools"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

// The releases that run. requirements.txt pins the second.
const (
	JDBCVersion   = "484"
	PythonVersion = "0.340.0"
)

var (
	//go:embed Client.java
	javaProgram string
	//go:embed client.py
	pythonProgram string
	//go:embed requirements.txt
	requirements string
)

// Login is who the clients are. All but User are empty for plain HTTP.
type Login struct {
	User, Password string
	// CAFile vouches for the servers. ServerPEM holds a key and a certificate for 127.0.0.1 that it vouches for.
	CAFile, ServerPEM string
}

// Job is what a client does on one connection.
type Job struct {
	// User is the Login's if empty.
	User string
	// Statements run in one transaction if there are several. One with a ? is prepared, and given 1.
	Statements []string
	// RowPause comes after every 1,000 rows, and StatementPause after every statement.
	RowPause, StatementPause time.Duration
	// AsShipped lets the client retry and keep its connections, as it does by default.
	AsShipped bool
}

// Client is a running client program.
type Client struct {
	Name string

	user    string
	process *process.Process
	jobs    io.Writer
	doors   *doors
	lastID  atomic.Int64
	// answers maps a job's id to a channel for the rest of its line.
	answers sync.Map
}

// Prepare fetches and builds both clients.
func Prepare(ctx context.Context) error {
	_, noJDBC := jdbcCommand(ctx)
	_, noPython := pythonCommand(ctx)
	return errors.Join(noJDBC, noPython)
}

// StartJDBC starts a program that uses the JDBC driver.
func StartJDBC(ctx context.Context, login Login) (*Client, error) {
	return start(ctx, "JDBC", jdbcCommand, login)
}

// StartPython starts a program that uses the Python client.
func StartPython(ctx context.Context, login Login) (*Client, error) {
	return start(ctx, "Python", pythonCommand, login)
}

func jdbcCommand(ctx context.Context) (*exec.Cmd, error) {
	home, err := jvm.Home()
	if err != nil {
		return nil, err
	}
	driver, err := jvm.Fetch(ctx, "io.trino", "trino-jdbc", JDBCVersion)
	if err != nil {
		return nil, err
	}
	program, err := jvm.Build(ctx, "jdbc-client", nil, map[string]string{"Client.java": javaProgram})
	if err != nil {
		return nil, err
	}
	return jvm.Command(home, append(driver, program), "-Xmx256m", "--enable-native-access=ALL-UNNAMED", "Client"), nil
}

func pythonCommand(ctx context.Context) (*exec.Cmd, error) {
	python, err := tools.Find("python", "python3")
	if err != nil {
		return nil, err
	}
	version, err := exec.CommandContext(ctx, python, "--version").Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", python, err)
	}
	dir, err := tools.Cached("python-client", []string{string(version), requirements}, func(dir string) error {
		if err := tools.WriteFiles(dir, map[string]string{"requirements.txt": requirements}); err != nil {
			return err
		}
		return tools.Run(exec.CommandContext(ctx, python, "-m", "pip", "install", "--quiet", "--target", dir, "-r", filepath.Join(dir, "requirements.txt")))
	})
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(python, "-c", pythonProgram)
	cmd.Dir = dir
	return cmd, nil
}

func start(ctx context.Context, name string, command func(context.Context) (*exec.Cmd, error), login Login) (*Client, error) {
	cmd, err := command(ctx)
	if err != nil {
		return nil, err
	}
	c := &Client{Name: name, user: login.User}
	if c.doors, err = newDoors(login); err != nil {
		return nil, err
	}
	cmd.Args = append(cmd.Args, login.CAFile)
	// Not this process's environment, where a proxy or a CA bundle could be named.
	cmd.Env = []string{"TRINO_PASSWORD=" + login.Password, "PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "TZ=UTC"}
	cmd.Stderr = os.Stderr
	if c.jobs, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if c.process, err = process.Start(cmd); err != nil {
		return nil, err
	}
	go c.deliver(output)
	return c, nil
}

func (c *Client) deliver(output io.Reader) {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		id, answer, _ := strings.Cut(lines.Text(), "\t")
		if waiting, ok := c.answers.LoadAndDelete(id); ok {
			waiting.(chan string) <- answer
		}
	}
}

// Close ends the program.
func (c *Client) Close() {
	c.process.Kill()
	c.doors.close()
}

// Run does a job against a coordinator or a gateway, and returns the number of rows read. The context ends only the wait.
func (c *Client) Run(ctx context.Context, url string, job Job) (rows int, err error) {
	if !job.AsShipped {
		if url, err = c.doors.to(url); err != nil {
			return 0, err
		}
	}
	id, answer := strconv.FormatInt(c.lastID.Add(1), 10), make(chan string, 1)
	c.answers.Store(id, answer)
	line := fmt.Sprintf("%s\t%s\t%s\t%t\t%d\t%d", id, url, cmp.Or(job.User, c.user), job.AsShipped, job.RowPause.Milliseconds(), job.StatementPause.Milliseconds())
	for _, sql := range job.Statements {
		line += "\t" + strings.Join(strings.Fields(sql), " ")
	}
	if _, err := io.WriteString(c.jobs, line+"\n"); err != nil {
		return 0, err
	}
	select {
	case text := <-answer:
		if count, ok := strings.CutPrefix(text, "rows\t"); ok {
			return strconv.Atoi(count)
		}
		return 0, errors.New(strings.TrimPrefix(text, "error\t"))
	case <-c.process.Done():
		return 0, fmt.Errorf("the %s client has ended", c.Name)
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}
