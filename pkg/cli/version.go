package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/daemon"
)

var _ = register(versionCommand)

func versionCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "print the version",
		Long:              "Prints the version, and what it was built with and for.",
		Args:              cobra.ExactArgs(0),
		ValidArgsFunction: cobra.NoFileCompletions,
		Run:               func(*cobra.Command, []string) { fmt.Fprintln(c.stdout, versionLine()) },
	}
}

func versionLine() string {
	return fmt.Sprintf("trino-rollout %s %s %s/%s", daemon.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
