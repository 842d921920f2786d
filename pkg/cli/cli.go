// Package cli is the command line: the subcommands, and the choice between them and the daemon.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/daemon"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
)

const (
	exitFailure  = 1
	exitUsage    = 2
	exitStalled  = 3
	exitTimedOut = 4
	exitNoDaemon = 5
)

// exitCode is the error of a subcommand that has said what it had to, and only wants to end with this code.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

var subcommands []func(*cli) *cobra.Command

// register lets each subcommand's file add itself. An error from the command's Args exits 2, and one from its RunE 1.
func register(build func(*cli) *cobra.Command) bool {
	subcommands = append(subcommands, build)
	return true
}

// cli is what the subcommands share in one run.
type cli struct {
	stdout, stderr io.Writer
	target         kube.Target
	// format and group are set by the flags of outputFlag and groupFlag.
	format, group string
	// allSites is set by the flag of sitesFlag.
	allSites bool
	// started tells a failure from a wrong command line.
	started bool
}

const helpTemplate = `Usage: {{.UseLine}}

{{or .Long .Short | trimTrailingWhitespaces}}
{{if .HasAvailableSubCommands}}
Subcommands, each of which takes --help:{{range .Commands}}{{if .IsAvailableCommand}}
  {{rpad .Name 14}}{{.Short}}{{end}}{{end}}
{{end}}
Flags:
{{.Flags.FlagUsages}}{{with .Annotations.footer}}
{{.}}{{end}}`

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:  "trino-rollout [SUBCOMMAND]",
		Long: "Restarts Trino clusters on Kubernetes, one after another, without failing a query.\nWith no subcommand it runs the daemon; on a terminal, give one of the daemon's flags to do so.",

		Annotations:      map[string]string{"footer": daemon.Usage()},
		Version:          versionLine(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { c.started = true },
	}
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	root.SetHelpTemplate(helpTemplate)
	root.SetVersionTemplate("{{.Version}}\n")
	flags := root.PersistentFlags()
	flags.StringVarP(&c.target.Namespace, "namespace", "n", "", "the daemon's `namespace` (default: the context's)")
	flags.StringVar(&c.target.Context, "context", "", "the kubeconfig `context` (default: the current one)")
	flags.StringVar(&c.target.ConfigFile, "kubeconfig", "", "kubeconfig `file` (default: the usual one, else in-cluster)")
	for _, build := range subcommands {
		root.AddCommand(build(c))
	}
	root.InitDefaultHelpCmd()
	return root
}

// connected makes the RunE of a subcommand that talks to a cluster.
func (c *cli) connected(run func(ctx context.Context, client *kube.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := kube.Connect(c.target)
		if err != nil {
			return err
		}
		return run(cmd.Context(), client, args)
	}
}

// outputFlag adds -o json, and any more formats.
func (c *cli) outputFlag(cmd *cobra.Command, more ...string) {
	formats := append([]string{"text", "json"}, more...)
	choice := strings.Join(formats, " or ")
	cmd.Flags().FuncP("output", "o", "output `format`: "+choice, func(format string) error {
		if c.format = format; !slices.Contains(formats, format) {
			return errors.New("it must be " + choice)
		}
		return nil
	})
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
}

func (c *cli) json() bool { return c.format == "json" }

// sitesFlag adds --all-sites.
func (c *cli) sitesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.allSites, "all-sites", false, "include the groups of the other sites, as SITE/GROUP")
}

// groupFlag adds --group.
func (c *cli) groupFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVar(&c.group, "group", "", usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("group", c.completeGroups))
}
