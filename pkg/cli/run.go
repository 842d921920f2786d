package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/trino-rollout/trino-rollout/pkg/daemon"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
)

// Run carries out a command line, which begins with the program's name, and returns the exit code.
func Run(ctx context.Context, argv []string, stdout, stderr io.Writer) int {
	program, args := filepath.Base(argv[0]), argv[1:]
	switch {
	case strings.HasPrefix(program, "kubectl_complete-"):
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	case strings.HasPrefix(program, "kubectl-"):
		// A plugin never starts a daemon on somebody's laptop.
	case len(args) == 0 && !isTerminal(stdout), len(args) > 0 && daemon.IsFlag(args[0]):
		return runDaemon(ctx, args, stdout, stderr)
	}
	// Errors and client-go's warnings quote servers.
	escaped := render.Escaping(stderr)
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

func runDaemon(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	flags, err := daemon.ParseFlags(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(stdout, daemon.Usage())
	case err != nil:
		fmt.Fprintf(stderr, "trino-rollout: %v (-h lists the flags)\n", err)
		return exitUsage
	case daemon.Run(ctx, flags, stderr) != nil:
		return exitFailure
	}
	return 0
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
