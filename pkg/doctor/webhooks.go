package doctor

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// checkWebhooks finds those that are missing, and those that are registered and cannot work.
func (e *exam) checkWebhooks(ctx context.Context, client *kube.Client) {
	ours, err := client.ListWebhooks(ctx)
	if err != nil {
		e.add(Skipped, "webhooks", rerunWithRight, "the webhooks cannot be listed: %v", err)
		return
	}
	for _, w := range ours {
		e.checkRegistration(w)
	}
	if e.install == nil && !e.published.Running || e.install != nil && e.install.DryRun {
		return
	}
	e.checkPins(ctx, ours)
	vouched := slices.ContainsFunc(ours, func(w kube.Webhook) bool { return w.Route == "voucher" })
	if e.install != nil && e.install.Webhook.On() && e.install.Webhook.CertFile == "" && len(ours) > 0 && !vouched {
		e.add(Warn, "webhooks", "Apply this version's chart or manifests.", "the webhooks lack their vouchers, so whoever reaches the daemon's port can fake a review")
	}
	for _, namespace := range e.inUse("") {
		own := e.labelsOf(ctx, namespace)
		covers := func(route string) bool {
			return slices.ContainsFunc(ours, func(w kube.Webhook) bool { return w.Route == route && selects(w.Namespaces, own) })
		}
		if !covers("eviction") {
			e.add(Warn, "webhooks", "Install the daemon with `webhooks.enabled`.", "no eviction webhook covers namespace %s, so a node drain can take a busy coordinator", namespace)
		}
		if !covers("deployment") && slices.Contains(e.inUse(model.KindDeployment), namespace) {
			e.add(Fail, "webhooks", "Install the daemon with `deployments` and `webhooks.enabled` on.",
				"no Deployment webhook covers namespace %s, so Kubernetes restarts its Deployments unguarded", namespace)
		}
	}
}

func (e *exam) checkRegistration(w kube.Webhook) {
	switch service := w.Client.Service; {
	case service == nil || !slices.Contains([]string{"eviction", "statefulset", "deployment", "voucher"}, w.Route):
		// A URL does not say whose it is, and the other routes stop nothing when they fail.
	case w.Route == "voucher":
		if service.Path == nil && len(w.Client.CABundle) > 0 {
			e.add(Fail, "webhooks", "Run the daemon of the same version as the manifests, and keep your GitOps tool from removing the path.",
				"a voucher webhook of %s has no path, so the daemon refuses the API server's reviews", w.Configuration)
		}
	case e.install == nil && !e.published.Running || e.install != nil && !e.install.Webhook.On():
		e.add(Fail, "webhooks", "Install the daemon with `webhooks.enabled`, or delete the webhook configuration.",
			"nothing serves the %s webhook of %s, so the API server may refuse drains and syncs", w.Route, w.Configuration)
	case len(w.Client.CABundle) == 0:
		e.add(Fail, "webhooks", "Read the daemon's log, or cert-manager's: one of them writes it. Keep your GitOps tool from removing it.",
			"the %s webhook of %s has no caBundle, so the API server cannot call it", w.Route, w.Configuration)
	case w.Route == "eviction" && w.Objects != nil && w.Objects.Size() > 0:
		e.add(Fail, "webhooks", "Remove the objectSelector.", "the eviction webhook of %s has an objectSelector, which never matches an eviction", w.Configuration)
	}
}

// labelsOf falls back on the one label that every namespace has, which is all that the shipped webhooks select by.
func (e *exam) labelsOf(ctx context.Context, namespace string) labels.Set {
	if read, err := e.api.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{}); err == nil {
		return read.Labels
	}
	return labels.Set{corev1.LabelMetadataName: namespace}
}
