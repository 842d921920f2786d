package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

var _ = register(statusCommand)

func statusCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [CLUSTER...]",
		Short: "show whether the rollout is finished, what it waits for, and what to do",
		Long: `Shows what the running daemon sees: each group's state, the reason that it waits and the next
thing to do, then its clusters in the order in which they roll. CLUSTER is NAME or NAMESPACE/NAME.
Exits 0 whatever the rollout's state, 1 if the daemon does not roll a set that is meant for it,
and 5 if no daemon is running.`,
		ValidArgsFunction: c.completeClusters,
	}
	c.outputFlag(cmd)
	c.sitesFlag(cmd)
	c.groupFlag(cmd, "show only this rollout `group`")
	watch := cmd.Flags().BoolP("watch", "w", false, "show each change until interrupted")
	cmd.RunE = c.connected(func(ctx context.Context, client *kube.Client, args []string) error {
		scope := status.Scope{Group: c.group, AllSites: c.allSites, Clusters: args}
		if *watch {
			return c.watch(ctx, watched(client, scope), scope)
		}
		return c.show(ctx, cmd, client, scope, func(s status.Status) error {
			if c.json() {
				return printJSON(c.stdout, s)
			}
			printer(c.stdout).Status(s)
			return nil
		})
	})
	return cmd
}

// unrolledPoll is slower than a watch, since it lists every set.
const unrolledPoll = 30 * time.Second

// watched reads the status with the sets that the daemon does not roll among its problems.
func watched(client *kube.Client, scope status.Scope) func(context.Context) (status.Status, error) {
	var unrolled []status.Reason
	seldom := rate.Sometimes{Interval: unrolledPoll}
	return func(ctx context.Context) (status.Status, error) {
		s, err := scope.Read(ctx, client)
		if err == nil && s.Running && s.Daemon.Identity != "" {
			seldom.Do(func() { unrolled, err = scope.Unrolled(ctx, client, s) })
			s.Daemon.Problems = append(s.Daemon.Problems, unrolled...)
		}
		return s, err
	}
}

// show prints what could be gathered, also where no daemon runs.
func (c *cli) show(ctx context.Context, cmd *cobra.Command, client *kube.Client, scope status.Scope, write func(status.Status) error) error {
	s, behind, err := scope.ReadCurrent(ctx, client)
	if err != nil {
		return err
	}
	if behind != "" {
		fmt.Fprintf(c.stderr, "warning: this may be out of date: still %s\n", behind)
	}
	var unrolled []status.Reason
	if s.Running && s.Daemon.Identity != "" {
		if unrolled, err = scope.Unrolled(ctx, client, s); err != nil {
			return err
		}
	}
	if s, err = s.Narrow(scope); !s.Running {
		fmt.Fprintf(c.stderr, "%s: %s\n", cmd.CommandPath(), s.Absent())
		return cmp.Or(write(s), error(exitCode(exitNoDaemon)))
	}
	if len(unrolled) > 0 {
		s.Daemon.Problems = append(s.Daemon.Problems, unrolled...)
		return cmp.Or(write(s), error(exitCode(exitFailure)))
	}
	if err != nil {
		return err
	}
	return write(s)
}
