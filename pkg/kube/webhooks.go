package kube

import (
	"context"
	"errors"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// Webhook is one registration that may lead to the daemon.
type Webhook struct {
	// Route follows /admission/ in its path. It is "voucher" for one that vouches, and never has the secret.
	Route, Configuration string
	Client               admissionv1.WebhookClientConfig
	Namespaces, Objects  *metav1.LabelSelector
}

// ListWebhooks finds those that call a Service in the daemon's namespace, or a URL, which does not say whose it is.
func (c *Client) ListWebhooks(ctx context.Context) (ours []Webhook, err error) {
	validating, errValidating := c.API.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	mutating, errMutating := c.API.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err := errors.Join(errValidating, errMutating); err != nil {
		return nil, err
	}
	add := func(name string, w Webhook) {
		address := ptr.Deref(w.Client.URL, "")
		if service := w.Client.Service; service != nil && service.Namespace == c.Namespace {
			if address = ptr.Deref(service.Path, ""); service.Name == model.Name && strings.HasPrefix(name, model.VoucherWebhook) {
				address = strings.TrimSuffix(model.VoucherPath, "/")
			}
		}
		if _, w.Route, _ = strings.Cut(address, "/admission/"); w.Route != "" {
			ours = append(ours, w)
		}
	}
	for _, configuration := range validating.Items {
		for _, w := range configuration.Webhooks {
			add(w.Name, Webhook{"", configuration.Name, w.ClientConfig, w.NamespaceSelector, w.ObjectSelector})
		}
	}
	for _, configuration := range mutating.Items {
		for _, w := range configuration.Webhooks {
			add(w.Name, Webhook{"", configuration.Name, w.ClientConfig, w.NamespaceSelector, w.ObjectSelector})
		}
	}
	return ours, nil
}
