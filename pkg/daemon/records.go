package daemon

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/report/history"
)

// addRecords has the leader keep each group's history, and remove what is left of the groups and sets that have gone.
func (d *daemon) addRecords() error {
	if d.flags.DryRun {
		return nil
	}
	recorder := history.NewRecorder(d.client, func(err error) { d.troubles.Note("record the history", err) })
	d.listeners = append(d.listeners, recorder)
	d.leaderTasks = append(d.leaderTasks, recorder.Run, d.sweepLedgers, d.sweepCopies)
	return nil
}

func (d *daemon) sweepLedgers(ctx context.Context) {
	sweeper := ledger.Sweeper{View: d.cache, Delete: d.writer.DeleteLedger}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		removed, err := sweeper.Sweep(ctx, time.Now())
		d.troubles.Note("remove the ledgers of groups that have gone", err)
		for _, group := range removed {
			d.info("msg", "removed the ledger of a group that has gone", "group", group)
		}
	}, d.flags.interval)
}

func (d *daemon) sweepCopies(ctx context.Context) {
	strays := kube.Strays{Cache: d.cache}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		d.troubles.Note("remove the copies of sets that have left their group", strays.Sweep(ctx, time.Now()))
	}, d.flags.interval)
}
