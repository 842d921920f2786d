// Package daemon wires the parts of a running daemon together.
package daemon

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"github.com/go-logr/logr/funcr"
	"github.com/oklog/run"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/ledger"
	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/observe"
	"github.com/trino-rollout/trino-rollout/pkg/workload/adopt"
)

// daemon is the parts of a running daemon. Each add method wires one more, and starts nothing.
type daemon struct {
	flags    Flags
	logger   log.Logger
	registry *prometheus.Registry
	mux      *http.ServeMux
	// identity names this replica in the lease.
	identity string
	config   *config.Reloader
	client   *kube.Client
	cache    *kube.Cache
	writer   *kube.Writer
	troubles *kube.Troubles
	// events is nil in a dry run, and then sends nothing.
	events *kube.Events
	world  controller.World
	loop   *controller.Loop

	listeners []controller.Listener
	// tasks run on every replica; the first to return ends the daemon.
	tasks []func(context.Context) error
	// leaderTasks run while this replica leads, and all the time in a dry run.
	leaderTasks []func(context.Context)
	leading     atomic.Bool
	// onChange hears which group a change to the cache or the config concerns; "" is any. It must not block.
	onChange []func(group string)
	// readiness lists what /ready waits for; each returns "" once it is so.
	readiness []func() string
}

// Run runs the daemon until ctx ends or one of its tasks fails. It has logged the error that it returns.
func Run(ctx context.Context, flags Flags, logTo io.Writer) error {
	d := &daemon{flags: flags, logger: flags.logger(logTo), registry: prometheus.NewRegistry(), mux: http.NewServeMux()}
	logClientGo(d.logger)
	err := d.wire(ctx)
	if err == nil {
		err = d.run(ctx)
	}
	if err != nil {
		_ = level.Error(d.logger).Log("msg", "exiting", "err", err)
		return err
	}
	d.info("msg", "stopped")
	return nil
}

// logClientGo keeps it to debug: client-go repeats each failure at length, and Troubles says it once.
func logClientGo(logger log.Logger) {
	klog.SetLogger(funcr.New(func(_, line string) { _ = level.Debug(logger).Log("msg", "client-go", "line", line) }, funcr.Options{}))
}

func (d *daemon) info(keyvals ...any) { _ = level.Info(d.logger).Log(keyvals...) }

func (d *daemon) wire(ctx context.Context) (err error) {
	if d.config, err = config.NewReloader(d.flags.ConfigFile); err != nil {
		return err
	}
	if d.client, err = kube.Connect(kube.Target{ConfigFile: d.flags.kubeconfig}); err != nil {
		return err
	}
	if d.flags.Namespaces == nil {
		d.flags.Namespaces = []string{d.client.Namespace}
	}
	if !d.flags.DryRun {
		d.events = kube.NewEvents(ctx, d.client)
	}
	d.troubles = kube.NewTroubles(d.logger)
	d.cache = kube.NewCache(kube.CacheOptions{
		Client: d.client, Namespaces: d.flags.Namespaces, Troubles: d.troubles, Changed: d.changed,
		Deployments: d.flags.Deployments, ConfigMaps: d.flags.ConfigMaps, Writes: !d.flags.DryRun,
		// A dry run shows what the real install would do, and that has the webhooks.
		Webhook: d.flags.Webhook.On() || d.flags.DryRun,
	})
	d.writer = kube.NewWriter(d.client, d.cache)
	d.tasks = append(d.tasks, untilDone(d.cache.Run))
	sight := observe.Options{Cache: d.cache, API: d.cache, Now: time.Now, Parallel: 16}
	if d.flags.DryRun {
		// It adopts nothing, and would otherwise have nothing to check.
		sight.Preview = func(set *model.SetObject) *model.SetObject { return adopt.Preview(d.config.Current(), set) }
	} else if d.flags.Webhook.On() {
		sight.Standbys = d.cache
	}
	observer := observe.New(sight)
	d.world = controller.World{
		Config: d.config.Current, Observer: observer, Storage: d.client.Storage(), Standbys: d.client.Standbys(), DryRun: d.flags.DryRun,
		Ledger: ledger.New(ledger.Options{Observer: observer, Writer: d.writer, Now: time.Now}),
	}
	if !d.flags.DryRun {
		d.world.Backup, d.world.TryDelete = d.client, d.client.TryDelete
	}
	d.listeners = append(d.listeners, controller.NewReporter(d.logger, d.events))
	for _, add := range []func() error{d.addServer, d.addReload, d.addSites, d.addStatus, d.addRecords, d.addNotify, d.addAdoption, d.addWebhook, d.addLoop} {
		if err := add(); err != nil {
			return err
		}
	}
	return nil
}

func untilDone(task func(context.Context)) func(context.Context) error {
	return func(ctx context.Context) error {
		task(ctx)
		<-ctx.Done()
		return nil
	}
}

func (d *daemon) changed(group string) {
	for _, notify := range d.onChange {
		notify(group)
	}
}

// watched names the watched namespaces as the flag does.
func (d *daemon) watched() string {
	if d.flags.Namespaces[0] == "" {
		return "*"
	}
	return strings.Join(d.flags.Namespaces, ",")
}

func (d *daemon) run(ctx context.Context) error {
	d.info("msg", "starting", "version", Version(), "identity", d.identity, "namespace", d.client.Namespace, "watching", d.watched(), "config", d.config.Current().Hash, "dry_run", d.flags.DryRun)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var group run.Group
	for _, task := range d.tasks {
		group.Add(func() error { return task(ctx) }, func(error) { cancel() })
	}
	return group.Run()
}

func (d *daemon) addLoop() error {
	d.loop = controller.New(controller.Options{World: d.world, Interval: d.flags.interval, Listeners: d.listeners})
	d.onChange = append(d.onChange, d.loop.Wake)
	d.leaderTasks = append(d.leaderTasks, d.loop.Run)
	if d.flags.DryRun {
		// Taking the lease would be a write, and would stop the real daemon.
		d.tasks = append(d.tasks, untilDone(d.lead))
		return nil
	}
	d.tasks = append(d.tasks, untilDone(func(ctx context.Context) {
		d.client.Campaign(ctx, kube.Election{Identity: d.identity, Troubles: d.troubles, Lead: func(term context.Context) {
			d.info("msg", "leading")
			d.lead(term)
			d.info("msg", "no longer leading")
		}})
	}))
	return nil
}

func (d *daemon) lead(ctx context.Context) {
	d.leading.Store(true)
	defer d.leading.Store(false)
	var wg sync.WaitGroup
	for _, task := range d.leaderTasks {
		wg.Go(func() { task(ctx) })
	}
	wg.Wait()
}
