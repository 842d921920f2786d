package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/status"
)

const targetUsage = `

NAME is a set or a cluster. Where that is ambiguous, write NAMESPACE/NAME, set:NAME or cluster:NAME.`

// steering is a subcommand that does one thing to each set that its arguments name.
type steering struct {
	// kind, if set, is the prefix that every name gets.
	kind string
	// check, if set, judges the flags.
	check func() error
	act   func(context.Context, steered) (done string, err error)
}

// steered is one set being acted on.
type steered struct {
	client *kube.Client
	status status.Status
	set    *model.StatefulSet
}

// steerResult is what -o json prints for each set.
type steerResult struct {
	Set    model.Key `json:"set"`
	Result string    `json:"result"`
}

// steer gives a command its arguments, -o and RunE.
func (c *cli) steer(cmd *cobra.Command, s steering) *cobra.Command {
	c.outputFlag(cmd)
	if cmd.ValidArgsFunction = c.completeSetsAndClusters; s.kind != "" {
		cmd.ValidArgsFunction = c.completeClusters
	}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("name what to %s", cmd.Name())
		}
		if s.check == nil {
			return nil
		}
		return s.check()
	}
	cmd.RunE = c.connected(func(ctx context.Context, client *kube.Client, args []string) error {
		current, err := status.Read(ctx, client)
		if err != nil {
			return err
		}
		if !current.Running {
			fmt.Fprintf(c.stderr, "warning: %s\n", current.Absent())
		}
		names := make([]string, len(args))
		for i, name := range args {
			names[i] = s.kind + strings.TrimPrefix(name, s.kind)
		}
		// Every name is resolved before anything is written.
		sets, err := status.Find(ctx, client, current.Daemon, names)
		report := setReport{cli: c}
		for i := 0; i < len(sets) && err == nil; i++ {
			var done string
			if done, err = s.act(ctx, steered{client: client, status: current, set: sets[i]}); err == nil {
				report.add(sets[i], done)
			}
		}
		return errors.Join(err, report.end())
	})
	return cmd
}

// setReport prints what was done to each set: as text at once, or as JSON at the end.
type setReport struct {
	*cli
	results []steerResult
}

func (r *setReport) add(set *model.StatefulSet, result string) {
	if r.results = append(r.results, steerResult{Set: set.Key, Result: result}); !r.json {
		fmt.Fprintln(r.stdout, strings.ToLower(set.Kind()), set.Key, result)
	}
}

func (r *setReport) end() error {
	if !r.json {
		return nil
	}
	return printJSON(r.stdout, append([]steerResult{}, r.results...))
}
