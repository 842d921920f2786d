// Package doctor finds what would fail a query or block a rollout, before either happens. It changes nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-kit/log"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/report/status"
)

const cachePoll = 20 * time.Millisecond

// Options says what to examine. What is left out is taken from the installed daemon.
type Options struct {
	Client *kube.Client
	Config *config.Config
	// Namespaces lists those of the Trino clusters; a single "" is all.
	Namespaces []string
}

// Examine reads a fleet and lists its faults. It fails only where it cannot read the fleet itself.
func Examine(ctx context.Context, opts Options) (Report, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	published, err := status.Read(ctx, opts.Client)
	if err != nil {
		return Report{}, err
	}
	e := &exam{api: opts.Client.API, namespace: opts.Client.Namespace, published: published, tryDelete: opts.Client.TryDelete}
	e.findInstall(ctx, opts)
	cache, err := e.readFleet(ctx, opts.Client)
	if err != nil {
		return Report{}, err
	}
	e.observe(cache, time.Now)
	if err := e.awaitConfigMaps(ctx, cache); err != nil {
		return Report{}, err
	}
	e.checkDaemon()
	e.checkFleet()
	e.checkCatalogs(ctx)
	e.checkServers(ctx)
	e.checkRights(ctx)
	e.checkWebhooks(ctx, opts.Client)
	e.checkAdmission(ctx)
	e.checkNetwork(ctx)
	return e.finish(), ctx.Err()
}

func (e *exam) readFleet(ctx context.Context, client *kube.Client) (*kube.Cache, error) {
	// Whether Deployments have their webhook is a check of its own.
	cache := kube.NewCache(kube.CacheOptions{
		Client: client, Namespaces: e.namespaces, Troubles: kube.NewTroubles(log.NewNopLogger()), Changed: func(string) {}, Deployments: true, Webhook: true,
		ConfigMaps: ptr.Deref(e.install, install{}).ConfigMaps,
	})
	go cache.Run(ctx)
	return cache, wait.PollUntilContextCancel(ctx, cachePoll, true, func(context.Context) (bool, error) {
		why := cache.Unreadable()
		if why.Code == model.CodeUnreadable {
			return false, errors.New(why.Text)
		}
		return why.None(), nil
	})
}

// awaitConfigMaps is needed since the cache reads those only once a snapshot has asked for them.
func (e *exam) awaitConfigMaps(ctx context.Context, cache *kube.Cache) error {
	return wait.PollUntilContextCancel(ctx, cachePoll, true, func(context.Context) (bool, error) {
		for _, snap := range e.groups {
			for _, set := range snap.Sets {
				if set.Configs == nil {
					continue
				}
				if _, _, why := cache.ConfigMapsOf(set.SetObject); why.Code == model.CodeSettling {
					return false, nil
				}
			}
		}
		return true, nil
	})
}

func (e *exam) where() string {
	if e.namespaces[0] == "" {
		return "any namespace"
	}
	return fmt.Sprintf("namespace %s", strings.Join(e.namespaces, ", "))
}
