package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// webhook is one registration that leads to the daemon.
type webhook struct {
	// kind is the end of its path: eviction, statefulset or deployment.
	kind, configuration string
	client              admissionv1.WebhookClientConfig
	namespaces, objects *metav1.LabelSelector
}

func (e *exam) listWebhooks(ctx context.Context) (ours []webhook, err error) {
	validating, errValidating := e.api.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	mutating, errMutating := e.api.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err := errors.Join(errValidating, errMutating); err != nil {
		return nil, err
	}
	add := func(w webhook) {
		address := ptr.Deref(w.client.URL, "")
		if service := w.client.Service; service != nil && service.Namespace == e.namespace {
			address = ptr.Deref(service.Path, "")
		}
		if _, w.kind, _ = strings.Cut(address, "/admission/"); slices.Contains([]string{"eviction", "statefulset", "deployment"}, w.kind) {
			ours = append(ours, w)
		}
	}
	for _, c := range validating.Items {
		for _, w := range c.Webhooks {
			add(webhook{"", c.Name, w.ClientConfig, w.NamespaceSelector, w.ObjectSelector})
		}
	}
	for _, c := range mutating.Items {
		for _, w := range c.Webhooks {
			add(webhook{"", c.Name, w.ClientConfig, w.NamespaceSelector, w.ObjectSelector})
		}
	}
	return ours, nil
}

// checkWebhooks finds those that are missing, and those that are registered and cannot work.
func (e *exam) checkWebhooks(ctx context.Context) {
	ours, err := e.listWebhooks(ctx)
	if err != nil {
		e.add(Skipped, "webhooks", rerunWithRight, "the webhooks cannot be listed: %v", err)
		return
	}
	for _, w := range ours {
		switch {
		case w.client.Service == nil:
			// A URL does not say whose it is.
		case e.install == nil && !e.published.Running || e.install != nil && !e.install.Webhook:
			e.add(Fail, "webhooks", "Install the daemon with `webhooks.enabled`, or delete the webhook configuration.",
				"nothing serves the %s webhook of %s, so the API server may refuse drains and syncs", w.kind, w.configuration)
		case len(w.client.CABundle) == 0:
			e.add(Fail, "webhooks", "Read the daemon's log, or cert-manager's: one of them writes it. Keep your GitOps tool from removing it.",
				"the %s webhook of %s has no caBundle, so the API server cannot call it", w.kind, w.configuration)
		case w.kind == "eviction" && w.objects != nil && w.objects.Size() > 0:
			e.add(Fail, "webhooks", "Remove the objectSelector.", "the eviction webhook of %s has an objectSelector, which never matches an eviction", w.configuration)
		}
	}
	if e.install == nil && !e.published.Running || e.install != nil && e.install.DryRun {
		return
	}
	for _, namespace := range e.inUse("") {
		own := e.labelsOf(ctx, namespace)
		covers := func(kind string) bool {
			return slices.ContainsFunc(ours, func(w webhook) bool {
				selector, err := metav1.LabelSelectorAsSelector(w.namespaces)
				return w.kind == kind && err == nil && (w.namespaces == nil || selector.Matches(own))
			})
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

// labelsOf falls back on the one label that every namespace has, which is all that the shipped webhooks select by.
func (e *exam) labelsOf(ctx context.Context, namespace string) labels.Set {
	if read, err := e.api.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{}); err == nil {
		return read.Labels
	}
	return labels.Set{corev1.LabelMetadataName: namespace}
}
