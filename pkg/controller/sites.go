package controller

import (
	"context"
	"time"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/gateway/lock"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/sites"
)

// SharingOptions is what NewSharing needs.
type SharingOptions struct {
	Identity string
	Client   *kube.Client
	Config   func() *config.Config
	// Wake is Loop.Wake.
	Wake func(group string)
	// Changed hears that a site has said something new, or has stopped answering.
	Changed func(model.Site)
}

// NewSharing returns a daemon's Sharing, and the task that polls its sites. Only the leader runs that.
func NewSharing(opts SharingOptions) (*Sharing, func(context.Context)) {
	clients := sites.NewClients(opts.Client)
	watcher := sites.NewWatcher(sites.Options{Clients: clients, Config: opts.Config, Changed: func(site model.Site) {
		opts.Changed(site)
		opts.Wake("")
	}})
	return &Sharing{
		Identity: "daemon " + opts.Identity + " in namespace " + opts.Client.Namespace,
		Sites:    watcher.Sites, ReadLease: clients.ReadLease, WriteLease: clients.WriteLease,
		Now: time.Now, Go: func(step func()) { go step() }, Wake: opts.Wake,
	}, watcher.Run
}

// LockPlaces gives the site that keeps each of the groups' locks, so that the other sites can check that they agree.
func LockPlaces(cfg *config.Config, groups []string) map[string]string {
	places := map[string]string{}
	for _, group := range groups {
		if trino := cfg.Group(group).Trino; len(cfg.Sites) > 0 && trino != nil && trino.Gateway != nil {
			places[lock.Name(trino.Gateway.URL)] = cfg.LockSite
		}
	}
	return places
}
