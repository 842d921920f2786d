package daemon

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/trino-rollout/trino-rollout/pkg/report/notify"
)

// addNotify has the leader tell the config's receivers of rollouts.
func (d *daemon) addNotify() error {
	if d.flags.DryRun {
		return nil
	}
	attempts := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "trino_rollout_notifications_total", Help: "Attempts to notify a receiver, by what became of them.",
	}, []string{"result"})
	notifier := notify.New(notify.Options{
		Read: d.client.ReadNotices, Write: d.client.WriteNotices, Config: d.world.Config, Rejected: d.config.Err, Groups: d.world.Observer.Groups,
		Namespace: d.client.Namespace, Trouble: d.troubles.Note, Count: func(result string) { attempts.WithLabelValues(result).Inc() }, Tick: time.Second / 2,
	})
	d.listeners, d.leaderTasks = append(d.listeners, notifier), append(d.leaderTasks, notifier.Run)
	return d.registry.Register(attempts)
}
