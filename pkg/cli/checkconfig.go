package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
)

var _ = register(checkConfigCommand)

func checkConfigCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check-config FILE",
		Short: "check a configuration file as the daemon would",
		Long: `Gives the daemon's verdict on a configuration file, with no cluster. FILE may be /dev/stdin.
Exits 0 if the daemon would accept it, and 1 with the line, the key and the fix if not.
It also exits 1 for what the daemon only warns about: a wrong annotation under adopt:, and a site's
kubeconfig that is missing or bad, unless --skip-kubeconfigs is given.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one file")
			}
			return nil
		},
	}
	skip := cmd.Flags().Bool("skip-kubeconfigs", false, "do not open the sites' kubeconfig files")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		checked, err := config.Load(args[0])
		if err == nil {
			err = observe.CheckAdoptions(checked)
		}
		if err == nil && !*skip {
			err = checkKubeconfigs(args[0], checked)
		}
		if err != nil {
			// With no prefix, the line is the one that the daemon logs.
			fmt.Fprintln(c.stderr, err)
			return exitCode(exitFailure)
		}
		fmt.Fprintf(c.stdout, "%s is valid (hash %s)\n", args[0], checked.Hash)
		return nil
	}
	return cmd
}

// checkKubeconfigs is stricter than the daemon, which must go on to put its clusters back, and calls such a site unknown.
func checkKubeconfigs(file string, cfg *config.Config) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(cfg.Sites)) {
		if site := cfg.Sites[name]; site.KubeconfigFile != "" {
			if _, err := kube.ConnectSite(site); err != nil {
				problems = append(problems, fmt.Errorf("%s: sites.%s.kubeconfigFile: %w", file, name, err))
			}
		}
	}
	return errors.Join(problems...)
}
