package kube

import (
	"context"
	"errors"
	"reflect"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const (
	certificateSecret  = model.Name + "-webhook"
	certificateDataKey = "certificates.json"
)

// ReadCertificates reads the Secret with the webhook's own certificates.
func (c *Client) ReadCertificates(ctx context.Context) (model.Record, error) {
	secret, err := c.API.CoreV1().Secrets(c.Namespace).Get(ctx, certificateSecret, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return model.Record{}, nil
	}
	if err != nil {
		return model.Record{}, c.Explain("get secret "+certificateSecret+in(c.Namespace), err)
	}
	return model.Record{ResourceVersion: secret.ResourceVersion, Data: string(secret.Data[certificateDataKey])}, nil
}

// WriteCertificates is a compare-and-swap.
func (c *Client) WriteCertificates(ctx context.Context, next model.Record) (err error) {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: certificateSecret, ResourceVersion: next.ResourceVersion, Labels: map[string]string{labelManagedBy: model.Name}},
		Data:       map[string][]byte{certificateDataKey: []byte(next.Data)},
	}
	if api := c.API.CoreV1().Secrets(c.Namespace); next.ResourceVersion == "" {
		_, err = api.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = api.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		err = model.ErrConflict
	}
	return c.Explain("write secret "+certificateSecret+in(c.Namespace), err)
}

// webhooksName is that of the install's webhook configurations.
func (c *Client) webhooksName() string { return model.Name + "-" + c.Namespace }

// Publish sets the caBundle of this install's webhooks, and the path of those that vouch. It skips a configuration that
// does not exist. It calls wanted after reading them and writes by compare-and-swap, so a slow replica never puts older
// values back. unvouched reports that there are webhooks, and that none vouches.
func (c *Client) Publish(ctx context.Context, wanted func() (bundle []byte, secret string, err error)) (unvouched bool, err error) {
	name, api := c.webhooksName(), c.API.AdmissionregistrationV1()
	validating, err := api.ValidatingWebhookConfigurations().Get(ctx, name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return false, c.Explain("get validatingwebhookconfiguration "+name, err)
	}
	mutating, err := api.MutatingWebhookConfigurations().Get(ctx, name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return false, c.Explain("get mutatingwebhookconfiguration "+name, err)
	}
	// An install that is older than the daemon has neither this one nor the right to it.
	first, err := api.MutatingWebhookConfigurations().Get(ctx, model.FirstWebhooks+name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return false, c.Explain("get mutatingwebhookconfiguration "+model.FirstWebhooks+name, err)
	}
	bundle, secret, err := wanted()
	if err != nil {
		return false, err
	}
	nextValidating := validating.DeepCopy()
	for i := range nextValidating.Webhooks {
		nextValidating.Webhooks[i].ClientConfig.CABundle = bundle
	}
	unvouched = len(validating.Webhooks)+len(mutating.Webhooks) > 0
	// The vouchers come first, so that no guard is reached before they can be.
	for _, found := range []*admissionv1.MutatingWebhookConfiguration{first, mutating} {
		next := found.DeepCopy()
		for i, webhook := range next.Webhooks {
			next.Webhooks[i].ClientConfig.CABundle = bundle
			if service := webhook.ClientConfig.Service; service != nil && strings.HasPrefix(webhook.Name, model.VoucherWebhook) {
				service.Path, unvouched = new(model.VoucherPath+secret), false
			}
		}
		if err == nil && !reflect.DeepEqual(found, next) {
			_, err = api.MutatingWebhookConfigurations().Update(ctx, next, metav1.UpdateOptions{})
		}
	}
	if err == nil && !reflect.DeepEqual(validating, nextValidating) {
		_, err = api.ValidatingWebhookConfigurations().Update(ctx, nextValidating, metav1.UpdateOptions{})
	}
	if gone(err) {
		err = model.ErrConflict
	} else if err != nil && strings.Contains(err.Error(), secret) {
		// A policy's refusal may quote what was written.
		err = errors.New(strings.ReplaceAll(err.Error(), secret, "SECRET"))
	}
	return unvouched, c.Explain("update the webhook configurations "+name, err)
}
