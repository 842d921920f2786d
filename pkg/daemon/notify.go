package daemon

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// addNotify has the leader tell the config's receivers of rollouts.
func (d *daemon) addNotify() error {
	if d.flags.DryRun {
		return nil
	}
	attempts := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "trino_rollout_notifications_total", Help: "Attempts to notify a receiver, by what became of them.",
	}, []string{"result"})
	notifier, run := status.NewNotifier(d.client, d.world, d.troubles.Note, func(result string) { attempts.WithLabelValues(result).Inc() })
	d.listeners, d.leaderTasks = append(d.listeners, notifier), append(d.leaderTasks, run)
	return d.registry.Register(attempts)
}
