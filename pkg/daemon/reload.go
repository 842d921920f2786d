package daemon

import (
	"context"
	"fmt"

	"github.com/go-kit/log/level"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// addReload follows the config file, and shows which config is in force.
func (d *daemon) addReload() error {
	metrics := promauto.With(d.registry)
	good := metrics.NewGauge(prometheus.GaugeOpts{Name: "trino_rollout_config_last_reload_successful", Help: "Whether the config file is the one in force."})
	inForce := metrics.NewGaugeVec(prometheus.GaugeOpts{Name: "trino_rollout_config_info", Help: "The hash of the config in force."}, []string{"hash"})
	reloads := metrics.NewCounterVec(prometheus.CounterOpts{Name: "trino_rollout_config_reloads_total", Help: "Changes to the config file, by result."}, []string{"result"})
	accepted, rejected := reloads.WithLabelValues("accepted"), reloads.WithLabelValues("rejected")
	show := func(cfg *config.Config) {
		good.Set(1)
		inForce.Reset()
		inForce.WithLabelValues(cfg.Hash).Set(1)
	}
	show(d.config.Current())

	changed := func(cfg *config.Config, err error) {
		defer d.changed("")
		if err == nil {
			show(cfg)
			accepted.Inc()
			d.info("msg", "config reloaded", "config", cfg.Hash)
			return
		}
		good.Set(0)
		rejected.Inc()
		reason := fmt.Sprintf("the config file is rejected, and %s stays in force: %v", cfg.Hash, err)
		_ = level.Warn(d.logger).Log("msg", "warning", "code", model.CodeConfigRejected, "reason", reason)
		d.events.Warning(model.Object{}, controller.EventReason(model.CodeConfigRejected), reason)
	}
	d.tasks = append(d.tasks, untilDone(func(ctx context.Context) { d.config.Run(ctx, changed) }))
	return nil
}
