package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/report/preview"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
	"github.com/trino-rollout/trino-rollout/pkg/workload/manifest"
)

func readManifests(cmd *cobra.Command, path string) (manifest.Objects, error) {
	in := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return manifest.Objects{}, err
		}
		defer file.Close()
		in = file
	}
	objects, err := manifest.Read(in)
	if err != nil {
		err = fmt.Errorf("cannot read the manifests in %s: %w", path, err)
	}
	return objects, err
}

// preview is `plan -f`.
func (c *cli) preview(ctx context.Context, cmd *cobra.Command, client *kube.Client, path string) error {
	objects, err := readManifests(cmd, path)
	if err != nil {
		return err
	}
	current, _, err := status.Scope{}.ReadCurrent(ctx, client)
	if err != nil {
		return err
	} else if !current.Running {
		fmt.Fprintf(c.stderr, "%s: %s\n", cmd.CommandPath(), current.Absent())
		return exitCode(exitNoDaemon)
	} else if _, err := current.Narrow(status.Scope{Group: c.group}); err != nil {
		return err
	}
	found, err := preview.Make(ctx, client, current, objects)
	if err != nil {
		return err
	}
	found.Groups = slices.DeleteFunc(found.Groups, func(g preview.Group) bool { return c.group != "" && g.Name != c.group })
	switch {
	case c.json():
		return printJSON(c.stdout, found)
	case c.format == markdown:
		found.Markdown(c.stdout)
	default:
		found.Text(c.stdout)
	}
	return nil
}
