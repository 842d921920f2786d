package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-kit/log/level"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"

	"github.com/trino-rollout/trino-rollout/pkg/model"
	"github.com/trino-rollout/trino-rollout/pkg/webhook/certs"
)

const (
	// certificateInterval is also the longest that a wiped caBundle stays so.
	certificateInterval = 3 * time.Second
	certificateTimeout  = 15 * time.Second
)

// addCertificate keeps the webhook's certificate fresh. A file that is wrong from the start ends the daemon.
// trust hears whose reviews to answer: only a daemon that writes its registration can put a secret there.
func (d *daemon) addCertificate(trust func(model.Trust)) (*certs.Keeper, error) {
	flags := d.flags.Webhook
	if flags.clientCAFile != "" {
		if _, err := cert.NewPool(flags.clientCAFile); err != nil {
			return nil, fmt.Errorf("-webhook.client-ca-file: %w", err)
		}
	}
	name := fmt.Sprintf("%s.%s.svc", model.Name, d.client.Namespace)
	source := certs.Shared(certs.SharedOptions{Store: d.client, Name: name, Now: time.Now, Trust: func(now model.Trust) {
		var err error
		if trust(now); now.Anybody {
			err = errors.New("anybody who reaches the webhook's port can fake a review: apply this version's chart or manifests")
		}
		d.troubles.Note("tell the API server's reviews from others", err)
	}})
	if flags.CertFile != "" || d.flags.DryRun {
		trust(model.Trust{Anybody: true})
	}
	switch {
	case flags.CertFile != "":
		source = certs.Files(flags.CertFile, flags.keyFile)
		if _, err := source(context.Background()); err != nil {
			return nil, err
		}
	case d.flags.DryRun:
		_ = level.Warn(d.logger).Log("msg", "dry run", "action", "would store and publish a certificate; the API server trusts none but -webhook.cert-file")
		source = certs.Unshared(name, time.Now())
	}
	keeper := certs.NewKeeper(source, flags.clientCAFile)
	d.readiness = append(d.readiness, func() string {
		if keeper.Serving() == nil {
			return "the webhook has no certificate yet; the log says why"
		}
		return ""
	})
	d.tasks = append(d.tasks, untilDone(func(ctx context.Context) { d.keepCertificate(ctx, keeper) }))
	return keeper, nil
}

func (d *daemon) keepCertificate(ctx context.Context, keeper *certs.Keeper) {
	// A vector shows nothing until it is set, where a zero would read as expired.
	expiry := promauto.With(d.registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "trino_rollout_webhook_certificate_expiry_timestamp_seconds", Help: "When the certificate that the webhook serves expires.",
	}, nil)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, certificateTimeout)
		defer cancel()
		before := keeper.Serving()
		d.troubles.Note("keep the webhook's certificate", keeper.Refresh(ctx))
		if now := keeper.Serving(); now != nil && (before == nil || !now.Leaf.Equal(before.Leaf)) {
			expiry.WithLabelValues().Set(float64(now.Leaf.NotAfter.Unix()))
			d.info("msg", "serving certificate", "expires", now.Leaf.NotAfter)
		}
	}, certificateInterval)
}
