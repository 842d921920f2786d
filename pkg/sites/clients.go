// Package sites reaches the daemons of other Kubernetes clusters: their published statuses, and the gateways' locks.
package sites

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Clients keeps a client for each site, and follows its kubeconfig.
type Clients struct {
	own *kube.Client

	mu   sync.Mutex
	made map[config.Site]made
}

type made struct {
	client     *kube.Client
	kubeconfig []byte
}

// NewClients takes the daemon's own client.
func NewClients(own *kube.Client) *Clients { return &Clients{own: own, made: map[config.Site]made{}} }

// client reads the kubeconfig at each use, so that a rotation needs no restart.
func (c *Clients) client(site config.Site) (*kube.Client, error) {
	if site.KubeconfigFile == "" {
		return c.own.In(site.Namespace), nil
	}
	kubeconfig, err := os.ReadFile(site.KubeconfigFile)
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if known, ok := c.made[site]; ok && bytes.Equal(known.kubeconfig, kubeconfig) {
		return known.client, nil
	}
	client, err := kube.ConnectSite(site)
	if err == nil {
		c.made[site] = made{client: client, kubeconfig: kubeconfig}
	}
	return client, err
}

// forget has the next use read the files that a kubeconfig names again, which may be what has been rotated.
func (c *Clients) forget(site config.Site) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.made, site)
}

func (c *Clients) lockClient(cfg *config.Config) (*kube.Client, error) {
	if cfg.LockSite == "" {
		return c.own, nil
	}
	return c.client(cfg.Sites[cfg.LockSite])
}

// ReadLease reads a lock from where the config keeps it.
func (c *Clients) ReadLease(ctx context.Context, cfg *config.Config, name string) (model.Lease, error) {
	client, err := c.lockClient(cfg)
	if err != nil {
		return model.Lease{}, err
	}
	lease, _, err := client.ReadLease(ctx, name)
	return lease, withGrant(cfg, err)
}

// WriteLease writes a lock back to where it was read.
func (c *Clients) WriteLease(ctx context.Context, cfg *config.Config, name string, lease model.Lease) error {
	client, err := c.lockClient(cfg)
	if err != nil {
		return err
	}
	return withGrant(cfg, client.WriteLease(ctx, name, lease))
}

// withGrant says how to get a right that is missing. An install grants only the locks of the gateways that it knows of.
func withGrant(cfg *config.Config, err error) error {
	switch {
	case !apierrors.IsForbidden(err):
		return err
	case cfg.LockSite != "":
		return fmt.Errorf("%w; apply the install of site %s again, with the gateway's URL in its parameter `gateways`", err, cfg.LockSite)
	}
	return fmt.Errorf("%w; apply the install again, with the gateway's URL in its parameter `gateways`", err)
}
