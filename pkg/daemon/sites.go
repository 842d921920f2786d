package daemon

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// addSites lets the groups take their gateways' locks, and has the leader follow the other sites.
func (d *daemon) addSites() error {
	sharing, watch := controller.NewSharing(controller.SharingOptions{
		Identity: d.identity, Client: d.client, Config: d.config.Current,
		Wake: func(group string) { d.loop.Wake(group) },
		Changed: func(site model.Site) {
			var err error
			if site.Unknown.Code == model.CodeSiteUnknown {
				err = errors.New(site.Unknown.String())
			}
			d.troubles.Note("read site "+site.Name, err)
		},
	})
	d.world.Sharing, d.leaderTasks = sharing, append(d.leaderTasks, watch)

	known := prometheus.NewDesc("trino_rollout_site_known", "Whether the site answers, and its status is current.", []string{"site"}, nil)
	return d.registry.Register(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		if !d.leading.Load() {
			return
		}
		for _, site := range d.sites() {
			value := 0.0
			if site.Unknown.None() {
				value = 1
			}
			out <- prometheus.MustNewConstMetric(known, prometheus.GaugeValue, value, site.Name)
		}
	}))
}

func (d *daemon) sites() []model.Site { return d.world.Sharing.Sites(d.config.Current()) }
