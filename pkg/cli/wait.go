package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/report/render"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

var _ = register(waitCommand)

const waitPoll = 500 * time.Millisecond

// waitResult is what -o json prints.
type waitResult struct {
	Result  string        `json:"result"`
	Message string        `json:"message"`
	Status  status.Status `json:"status"`
}

var waitResults = map[int]string{0: "done", exitFailure: "failed", exitStalled: "stalled", exitTimedOut: "timed out", exitNoDaemon: "no daemon"}

func waitCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait [CLUSTER...]",
		Short: "wait until all is up to date and back in service",
		Long: `Waits until every group, or the named clusters, are up to date and back in service. It takes no
answer that predates the sets as they are now, so it can follow an apply at once. Where an
operator owns the sets, it first gives that 30 s to write them, or half of --timeout. --quiet-for
replaces that.

Exits 0 when done, 3 if a cluster is stalled, refused or held, 4 on --timeout, 5 if no daemon is running,
and 1 on any other failure, such as a set that is meant for the daemon and that it does not roll.`,
		ValidArgsFunction: c.completeClusters,
	}
	var w waiter
	c.outputFlag(cmd)
	c.sitesFlag(cmd)
	c.groupFlag(cmd, "wait only for this rollout `group`")
	timeout := cmd.Flags().Duration("timeout", 0, "give up after this long (default: never)")
	cmd.Flags().DurationVar(&w.quietFor, "quiet-for", 0, "give no verdict until no set has changed for this long")
	cmd.Flags().BoolVar(&w.untilGate, "until-gate", false, "also exit 0 when only an approval, a pause or a window is left to wait for")
	job := cmd.Flags().String("application-of", "", "wait for the clusters of the Argo CD Application that made this `Job`")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case *job != "" && len(args) > 0:
			return errors.New("give either clusters or --application-of")
		case *timeout < 0 || w.quietFor < 0:
			return errors.New("--timeout and --quiet-for cannot be negative")
		case *timeout > 0 && w.quietFor >= *timeout:
			return errors.New("--quiet-for must be shorter than --timeout, or the wait could never succeed")
		}
		return nil
	}
	cmd.RunE = c.connected(func(ctx context.Context, client *kube.Client, args []string) error {
		progress := progressLine{out: c.stdout}
		if c.json() {
			progress.out = c.stderr
		}
		scope := status.Scope{Group: c.group, AllSites: c.allSites, Clusters: args}
		if !cmd.Flags().Changed("quiet-for") {
			w.operatorTime = min(operatorTime, cmp.Or(*timeout/2, operatorTime))
		}
		check := func(ctx context.Context) (_ status.Checked, err error) {
			// An operator may have yet to make the sets.
			if *job != "" && len(scope.Clusters) == 0 {
				if scope.Clusters, err = status.ClustersBeside(ctx, client, *job); err != nil {
					return status.Checked{}, err
				}
			}
			return status.Check(ctx, client, scope)
		}
		end := w.run(ctx, *timeout, check, progress.show)
		progress.clear()

		if c.json() {
			if err := printJSON(c.stdout, waitResult{Result: waitResults[end.code], Message: end.text, Status: w.last.Status}); err != nil {
				return err
			}
		} else if end.code == 0 {
			fmt.Fprintln(c.stdout, "done:", end.text)
		} else {
			fmt.Fprintf(c.stderr, "%s: %s\n", waitResults[end.code], render.Plain(end.text))
		}
		return exitCode(end.code)
	})
	return cmd
}

// progressLine redraws a bar on a terminal, and elsewhere prints a line for each change.
type progressLine struct {
	out     io.Writer
	last    string
	printed time.Time
}

const detailEvery = 30 * time.Second

func (p *progressLine) show(pods status.Progress, text string) {
	line := fmt.Sprintf("%s pods up to date: %s", pods, render.Plain(text))
	width := terminalWidth(p.out)
	switch {
	case line == p.last:
	case width == 0:
		// What changes from moment to moment comes last, in brackets. A log needs that only now and then.
		lead, _, _ := strings.Cut(line, " (")
		if strings.HasPrefix(p.last, lead) && time.Since(p.printed) < detailEvery {
			return
		}
		fmt.Fprintln(p.out, line)
		p.printed = time.Now()
	default:
		const cells = 20
		filled := cells * pods.Done / max(1, pods.Total)
		// A line that wrapped could not be redrawn.
		fmt.Fprintf(p.out, "\r\x1b[K%.*s", width-1, "["+strings.Repeat("#", filled)+strings.Repeat("-", cells-filled)+"] "+line)
	}
	p.last = line
}

func (p *progressLine) clear() {
	if p.last != "" && terminalWidth(p.out) > 0 {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}
