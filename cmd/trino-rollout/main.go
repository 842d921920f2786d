// Command trino-rollout restarts the pods of Trino clusters without taking the service down.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	_ "time/tzdata" // Windows name time zones, and a laptop or a bare image may have none.

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := dispatch(ctx, os.Args, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func dispatch(ctx context.Context, argv []string, stdout, stderr io.Writer) int {
	program, args := filepath.Base(argv[0]), argv[1:]
	switch {
	case strings.HasPrefix(program, "kubectl_complete-"):
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	case strings.HasPrefix(program, "kubectl-"):
		// A plugin never starts a daemon on somebody's laptop.
	case len(args) == 0 && !isTerminal(stdout), len(args) > 0 && isDaemonFlag(args[0]):
		return daemonCommand(ctx, args, stdout, stderr)
	}
	// Errors and client-go's warnings quote servers.
	escaped := status.Escaping(stderr)
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(escaped))))
	c := &cli{stdout: stdout, stderr: stderr}
	root := c.root()
	root.SetArgs(respell(root, args))
	cmd, err := root.ExecuteContextC(ctx)
	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case !c.started:
		fmt.Fprintf(stderr, "%s: %s (--help shows the usage)\n", cmd.CommandPath(), strings.TrimSpace(err.Error()))
		return exitUsage
	}
	fmt.Fprintf(escaped, "%s: %v\n", cmd.CommandPath(), err)
	return exitFailure
}

// respell lets any flag come before the subcommand, and have one dash as the daemon's do.
func respell(root *cobra.Command, args []string) []string {
	args = append([]string{}, args...) // Given nil, cobra would read os.Args.
	cmd, _, _ := root.Find(args)
	if cmd == root && len(args) > 0 && strings.HasPrefix(args[0], "-") {
		// Cobra took the subcommand for the value of a flag such as --all.
		for i, arg := range args {
			if sub, _, _ := root.Find([]string{arg}); sub != root {
				cmd, args = sub, slices.Insert(slices.Delete(args, i, i+1), 0, arg)
				break
			}
		}
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	for i, arg := range args {
		if arg == "--" {
			break
		}
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "-") && cmd.Flag(name[1:]) != nil {
			args[i] = "-" + arg
		}
	}
	return args
}
