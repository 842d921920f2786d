package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

var _ = register(forgetCommand)

func forgetCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "forget CLUSTER",
		Short: "drop the turn of a cluster that has gone",
		Long: `Drops a turn that the daemon has parked because the cluster's sets, or the gateway's settings, went
away. It does not contact the gateway: the backends that it prints stay inactive until you
activate or remove them. A turn that can go on is refused. CLUSTER is NAME or NAMESPACE/NAME.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one cluster")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: c.connected(func(ctx context.Context, client *kube.Client, args []string) error {
			var found recordedTurn
			err := onConflict(func() (err error) {
				if found, err = findParkedTurn(ctx, client, args[0]); err != nil {
					return err
				}
				return found.drop(ctx, client)
			})
			if err != nil {
				return err
			}
			fmt.Fprintf(c.stdout, "forgot the turn of cluster %s in group %s\n", found.Cluster, found.group)
			for _, backend := range found.Ours {
				fmt.Fprintf(c.stdout, "backend %q is left inactive: activate or remove it in the gateway\n", backend)
			}
			return nil
		}),
	}
}

// recordedTurn is a turn with the ledger that it was read from.
type recordedTurn struct {
	model.Turn
	group, version string
	state          model.Ledger
}

func findParkedTurn(ctx context.Context, client *kube.Client, name string) (recordedTurn, error) {
	published, err := client.ReadPublished(ctx)
	if err != nil {
		return recordedTurn{}, err
	}
	var named []recordedTurn
	missing := fmt.Errorf("no cluster named %q has a turn in the ledgers of namespace %s", name, client.Namespace)
	for group, record := range published.Ledgers {
		state, err := ledger.Decode(record)
		if err != nil {
			missing = fmt.Errorf("%w; that of group %s cannot be read: %w", missing, group, err)
		}
		for _, turn := range state.Turns {
			if name == turn.Cluster.Name || name == turn.Cluster.String() {
				named = append(named, recordedTurn{Turn: turn, group: group, version: record.ResourceVersion, state: state})
			}
		}
	}
	if len(named) == 0 {
		return recordedTurn{}, missing
	}
	var choices []string
	for _, turn := range named {
		choices = append(choices, turn.Cluster.String())
	}
	slices.Sort(choices)
	if choices = slices.Compact(choices); len(choices) > 1 {
		return recordedTurn{}, fmt.Errorf("%q is ambiguous; write one of %s", name, strings.Join(choices, ", "))
	}
	// A cluster that moved to another group can have a live turn there, beside the parked one.
	if i := slices.IndexFunc(named, func(turn recordedTurn) bool { return turn.Parked }); i >= 0 {
		return named[i], nil
	}
	return recordedTurn{}, fmt.Errorf("the turn of cluster %s is at the step %s and can go on, so the daemon will put it back itself; `trino-rollout status` says what it waits for", named[0].Cluster, named[0].Step)
}

// drop is a compare-and-swap, so it fails if the turn has resumed since it was read.
func (t recordedTurn) drop(ctx context.Context, client *kube.Client) error {
	t.state.Turns = slices.DeleteFunc(t.state.Turns, func(other model.Turn) bool { return other.Cluster == t.Cluster })
	record, err := ledger.Record(t.state, t.version)
	if err != nil {
		return err
	}
	return kube.NewWriter(client, nil).WriteLedger(ctx, t.group, record)
}
