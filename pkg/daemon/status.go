package daemon

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/history"
	"github.com/trino-rollout/trino-rollout/pkg/report/marks"
	"github.com/trino-rollout/trino-rollout/pkg/report/metrics"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

// statusStore reads from the cache, and writes to the API server.
type statusStore struct {
	cachedStatuses
	*kube.Writer
}

type cachedStatuses interface {
	Statuses() map[string]string
	Unreadable() model.Reason
}

// addStatus shows the passes as a published status, a page, marks on the sets and metrics.
func (d *daemon) addStatus() error {
	publisher := status.NewPublisher(status.Options{
		Store: statusStore{d.cache, d.writer}, Daemon: d.facts, Sites: d.sites, Stale: d.client.Stale,
		Wrote: func(err error) { d.troubles.Note("publish the status", err) },
	})
	d.leaderTasks = append(d.leaderTasks, publisher.Run)
	if d.flags.DryRun {
		d.tasks = append(d.tasks, untilDone(d.client.Listen))
	}
	status.Serve(d.mux, publisher.Current, func() (history.History, error) {
		return status.Scope{}.History(context.Background(), d.client, time.Time{})
	})

	if !d.flags.DryRun {
		marker := &marks.Marker{Write: d.client.Mark, Wrote: func(err error) { d.troubles.Note("mark the sets", err) }}
		d.listeners, d.leaderTasks = append(d.listeners, marker), append(d.leaderTasks, marker.Run)
	}

	passes := metrics.New()
	d.listeners = append(d.listeners, publisher, passes)
	own := promauto.With(d.registry)
	own.NewGauge(prometheus.GaugeOpts{
		Name: "trino_rollout_build_info", Help: "The daemon's version.",
		ConstLabels: prometheus.Labels{"version": Version(), "goversion": runtime.Version()},
	}).Set(1)
	own.NewGaugeFunc(prometheus.GaugeOpts{Name: "trino_rollout_leader", Help: "Whether this replica holds the lease and can read the cluster."}, func() float64 {
		if d.leading.Load() && !d.flags.DryRun && d.cache.Unreadable().None() {
			return 1
		}
		return 0
	})
	return d.registry.Register(passes)
}

func (d *daemon) facts() status.Daemon {
	cfg := d.config.Current()
	facts := status.Daemon{
		Version: Version(), Identity: d.identity, Namespace: d.client.Namespace, Watching: strings.Split(d.watched(), ","),
		Config: cfg.Hash, DryRun: d.flags.DryRun, Deployments: d.flags.Deployments, Groups: d.world.Observer.Groups(),
		NoWebhooks: !d.flags.Webhook.On(),
	}
	facts.Locks = controller.LockPlaces(cfg, facts.Groups)
	if err := d.config.Err(); err != nil {
		rejected := model.Because(model.CodeConfigRejected, "the config file is rejected, and %s stays in force: %.1000s", cfg.Hash, err)
		facts.Problems = append(facts.Problems, status.Reason{Reason: rejected})
	}
	for _, adoption := range cfg.Adopt {
		if len(adoption.Kinds) == 0 || slices.Contains(adoption.Kinds, model.KindStatefulSet) {
			facts.Adopts = append(facts.Adopts, adoption.Selector.String())
		}
		if slices.Contains(adoption.Kinds, model.KindDeployment) {
			facts.AdoptsDeployments = append(facts.AdoptsDeployments, adoption.Selector.String())
		}
	}
	for _, request := range cfg.RequestKeys {
		facts.Requests = append(facts.Requests, status.Request(request))
	}
	return facts
}
