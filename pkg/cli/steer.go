package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

const targetUsage = `

NAME is a set or a cluster. Where that is ambiguous, write NAMESPACE/NAME, set:NAME or cluster:NAME.`

// steering is a subcommand that does one thing to each set that its arguments name.
type steering struct {
	// patience is how long it waits for the daemon to see the sets' last change, where its answer comes from the status.
	patience time.Duration
	// kind, if set, is the prefix that every name gets.
	kind string
	// bulk adds --all and --group.
	bulk bool
	// check, if set, judges the flags.
	check func() error
	// widen, if set, replaces the sets that were named. It gets no one set.
	widen func(context.Context, steered) ([]*model.SetObject, error)
	// vet, if set, judges every set before any is written.
	vet func(steered) error
	act func(context.Context, steered) (done string, err error)
}

// steered is one set being acted on.
type steered struct {
	client *kube.Client
	status status.Status
	set    *model.SetObject
	// all is every set that the command line names.
	all []*model.SetObject
	// user returns who Kubernetes takes the caller for, or "".
	user func() string
}

// write steers the set by its annotations, in the caller's name.
func (s steered) write(ctx context.Context, edit map[string]*string) error {
	if user := s.user(); user != "" {
		after := maps.Clone(s.set.Annotations)
		for key, value := range edit {
			after = model.With(after, key, ptr.Deref(value, ""))
		}
		edit = model.With(edit, model.AnnotationSteeredBy, new(model.Signature(after, user)))
	}
	return s.client.Annotate(ctx, s.set, edit)
}

// passedOver is an error of one set that stops no other.
type passedOver struct{ error }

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
	var all bool
	if s.bulk {
		cmd.Flags().BoolVar(&all, "all", false, "every set that the daemon manages")
		c.groupFlag(cmd, "every set of this rollout `group`")
	}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case s.bulk && (all || c.group != "") == (len(args) > 0):
			return fmt.Errorf("either name what to %s, or give --all or --group", cmd.Name())
		case !s.bulk && len(args) == 0:
			return fmt.Errorf("name what to %s", cmd.Name())
		}
		if s.check == nil {
			return nil
		}
		return s.check()
	}
	cmd.RunE = c.connected(func(ctx context.Context, client *kube.Client, args []string) error {
		var current status.Status
		var sets []*model.SetObject
		var err error
		// Every name is resolved before anything is written.
		for giveUp := time.Now().Add(s.patience); ; time.Sleep(100 * time.Millisecond) {
			if current, err = status.Read(ctx, client); err != nil {
				return err
			}
			sets, err = s.find(ctx, client, current.Daemon, args, c.group)
			if err != nil || !current.Running || time.Now().After(giveUp) || current.Describes(sets...) {
				break
			}
		}
		if !current.Running {
			fmt.Fprintf(c.stderr, "warning: %s\n", current.Absent())
		}
		if err == nil && s.widen != nil {
			sets, err = s.widen(ctx, steered{client: client, status: current, all: sets})
		}
		for i := 0; i < len(sets) && s.vet != nil; i++ {
			if refusal := s.vet(steered{status: current, set: sets[i]}); refusal != nil {
				return refusal
			}
		}
		report, user := setReport{cli: c}, sync.OnceValue(func() string { return client.User(ctx) })
		for _, set := range sets {
			done, failure := s.act(ctx, steered{client: client, status: current, set: set, all: sets, user: user})
			if err = errors.Join(err, failure); failure == nil {
				report.add(set, done)
			} else if !errors.As(failure, new(passedOver)) {
				break
			}
		}
		return errors.Join(err, report.end())
	})
	return cmd
}

// find returns the named sets, or with no names those of the group, where "" is every group.
func (s steering) find(ctx context.Context, client *kube.Client, daemon status.Daemon, args []string, group string) ([]*model.SetObject, error) {
	if len(args) > 0 {
		names := make([]string, len(args))
		for i, name := range args {
			names[i] = s.kind + strings.TrimPrefix(name, s.kind)
		}
		return status.Find(ctx, client, daemon, names)
	}
	sets, err := status.LiveSets(ctx, client, daemon)
	sets = slices.DeleteFunc(sets, func(set *model.SetObject) bool { return group != "" && set.Group() != group })
	switch {
	case err != nil || len(sets) > 0:
		return sets, err
	case group != "":
		return nil, fmt.Errorf("no set has the label %s=%s; `trino-rollout status` lists the groups", model.LabelGroup, group)
	}
	return nil, fmt.Errorf("no set that the daemon of namespace %s watches has the label %s", client.Namespace, model.LabelGroup)
}

// setReport prints what was done to each set: as text at once, or as JSON at the end.
type setReport struct {
	*cli
	results []steerResult
}

func (r *setReport) add(set *model.SetObject, result string) {
	if r.results = append(r.results, steerResult{Set: set.Key, Result: result}); !r.json() {
		fmt.Fprintln(r.stdout, strings.ToLower(set.Kind()), set.Key, result)
	}
}

func (r *setReport) end() error {
	if !r.json() {
		return nil
	}
	return printJSON(r.stdout, append([]steerResult{}, r.results...))
}
