package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

var _ = register(completionCommand)

// completionTimeout keeps a cluster that does not answer from hanging the shell.
const completionTimeout = 5 * time.Second

func completionCommand(c *cli) *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "print the completion script for bash, zsh, fish or powershell",
		Long: `Prints a script that completes subcommands, flags and the names of clusters, sets and groups:

  source <(trino-rollout completion bash)

For the kubectl plugin, link kubectl_complete-trino_rollout on your PATH to this program instead.`,
		ValidArgs: shells,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(shells, args[0]) {
				return fmt.Errorf("name one shell of %s", strings.Join(shells, ", "))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(c.stdout, true)
			case "zsh":
				return root.GenZshCompletion(c.stdout)
			case "fish":
				return root.GenFishCompletion(c.stdout, true)
			default:
				return root.GenPowerShellCompletionWithDesc(c.stdout)
			}
		},
	}
}

func (c *cli) completeGroups(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return c.complete(cmd, nil, prefix, func(set *model.SetObject) []string { return []string{set.Group()} })
}

func (c *cli) completeClusters(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return c.complete(cmd, args, prefix, func(set *model.SetObject) []string { return []string{status.ClusterOf(set).Name} })
}

func (c *cli) completeSetsAndClusters(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return c.complete(cmd, args, prefix, func(set *model.SetObject) []string { return []string{status.ClusterOf(set).Name, set.Name} })
}

// complete offers the names that the live sets give, less those already typed.
func (c *cli) complete(cmd *cobra.Command, typed []string, prefix string, names func(*model.SetObject) []string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	sets, err := c.liveSets(ctx)
	if err != nil {
		cobra.CompErrorln(err.Error())
	}
	var offered []string
	for _, set := range sets {
		for _, name := range names(set) {
			if name != "" && strings.HasPrefix(name, prefix) && !slices.Contains(typed, name) {
				offered = append(offered, name)
			}
		}
	}
	slices.Sort(offered)
	return slices.Compact(offered), cobra.ShellCompDirectiveNoFileComp
}

func (c *cli) liveSets(ctx context.Context) ([]*model.SetObject, error) {
	client, err := kube.Connect(c.target)
	if err != nil {
		return nil, err
	}
	current, err := status.Read(ctx, client)
	if err != nil {
		return nil, err
	}
	return status.LiveSets(ctx, client, current.Daemon)
}
