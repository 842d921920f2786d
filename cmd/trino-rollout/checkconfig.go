package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
)

var _ = register("check-config", "check a configuration file as the daemon would", checkConfigCommand)

const checkConfigUsage = `Usage: trino-rollout check-config [--skip-kubeconfigs] FILE

Gives the daemon's verdict on a configuration file, with no cluster. FILE may be /dev/stdin.
Exits 0 if the daemon would accept it, and 1 with the line, the key and the fix if not.
It also exits 1 if a site's kubeconfig is missing or bad, unless --skip-kubeconfigs is given.
`

func checkConfigCommand(_ context.Context, args []string, stdout, stderr io.Writer) int {
	skip := slices.Index(args, "--skip-kubeconfigs")
	if skip >= 0 {
		args = slices.Delete(slices.Clone(args), skip, skip+1)
	}
	if len(args) != 1 || strings.HasPrefix(args[0], "-") {
		return usageOrHelp(args, checkConfigUsage, stdout, stderr)
	}
	checked, err := config.Load(args[0])
	if err == nil && skip < 0 {
		err = checkKubeconfigs(args[0], checked)
	}
	if err != nil {
		fmt.Fprintln(stderr, err)
		return exitFailure
	}
	fmt.Fprintf(stdout, "%s is valid (hash %s)\n", args[0], checked.Hash)
	return 0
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

// usageOrHelp answers arguments that a subcommand without flags cannot run with.
func usageOrHelp(args []string, usage string, stdout, stderr io.Writer) int {
	if slices.ContainsFunc(args, func(arg string) bool { return arg == "-h" || arg == "-help" || arg == "--help" }) {
		fmt.Fprint(stdout, usage)
		return 0
	}
	fmt.Fprint(stderr, usage)
	return exitUsage
}
