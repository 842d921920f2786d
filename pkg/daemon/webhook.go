package daemon

import (
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	stdlog "log"
	"net"
	"net/http"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/trino-rollout/trino-rollout/pkg/controller"
	"github.com/trino-rollout/trino-rollout/pkg/webhook"
)

// WebhookFlags are the flags that begin with -webhook.
type WebhookFlags struct {
	ListenAddress, CertFile string
	keyFile, clientCAFile   string
}

// On reports whether the daemon serves the webhooks.
func (f WebhookFlags) On() bool { return f.ListenAddress != "" }

func (f *WebhookFlags) register(set *flag.FlagSet) {
	set.StringVar(&f.ListenAddress, "webhook.listen-address", "", "`address` for the webhooks under /admission/ (default: off)")
	set.StringVar(&f.CertFile, "webhook.cert-file", "", "the webhook's certificate `file`, reloaded when it changes (default: it makes and renews its own)")
	set.StringVar(&f.keyFile, "webhook.key-file", "", "the `file` with that certificate's key")
	set.StringVar(&f.clientCAFile, "webhook.client-ca-file", "", "`file` of authorities; the webhook then answers only clients with a certificate from one")
}

func (f *WebhookFlags) check() error {
	switch {
	case (f.CertFile == "") != (f.keyFile == ""):
		return errors.New("-webhook.cert-file and -webhook.key-file go together: give both, or neither")
	case f.ListenAddress == "" && *f != WebhookFlags{}:
		return errors.New("the webhook's files do nothing without -webhook.listen-address")
	}
	return nil
}

func (d *daemon) addAdoption() error {
	adopter := controller.NewAdopter(controller.AdopterOptions{
		World: d.world, Sets: d.cache.Sets, Adopt: d.client.Adopt, Interval: d.flags.interval, Logger: d.logger, Events: d.events,
	})
	d.onChange = append(d.onChange, adopter.Wake)
	d.leaderTasks = append(d.leaderTasks, adopter.Run)
	return nil
}

func (d *daemon) addWebhook() error {
	if !d.flags.Webhook.On() {
		return nil
	}
	var vouchers webhook.Vouchers
	keeper, err := d.addCertificate(vouchers.Trust)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", d.flags.Webhook.ListenAddress)
	if err != nil {
		return fmt.Errorf("-webhook.listen-address: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("POST /admission/eviction", webhook.Evictions(webhook.EvictionOptions{
		World: d.world, Cache: d.cache, Namespace: d.client.Namespace,
		Logger: d.logger, Events: d.events, Troubles: d.troubles, Registry: d.registry,
	}))
	mux.Handle("POST /admission/statefulset", webhook.StatefulSets(webhook.StatefulSetOptions{
		Steps:  []webhook.Step{webhook.Adoption(d.config.Current), webhook.Volumes(d.client.Storage(), d.events)},
		DryRun: d.flags.DryRun, Logger: d.logger,
	}))
	mux.Handle("POST /admission/deployment", webhook.Deployments(d.config.Current, d.flags.DryRun, d.logger))
	mux.Handle("POST /admission/scale", webhook.Scaling(webhook.ScaleOptions{
		World: d.world, Sets: d.cache.Sets, DropFirst: d.client.DropFirst, Logger: d.logger, Events: d.events,
	}))
	mux.Handle("POST /admission/pod", webhook.Pods(webhook.PodOptions{World: d.world, Cache: d.cache, Client: d.client, Logger: d.logger}))
	// net/http writes each failed handshake to the standard logger, in a format of its own.
	stdlog.SetFlags(0)
	stdlog.SetOutput(log.NewStdlibAdapter(level.Debug(d.logger)))
	d.tasks = append(d.tasks, serve(tls.NewListener(listener, keeper.Config()), vouchers.Before(mux)))
	return nil
}
