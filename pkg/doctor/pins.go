package doctor

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// checkPins finds the namespaces whose new pods get no pin, and the webhooks whose work a pin would undo.
func (e *exam) checkPins(ctx context.Context, ours []kube.Webhook) {
	if e.install == nil || !e.install.Webhook.On() {
		return
	}
	all, err := e.api.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		e.add(Skipped, "webhooks", rerunWithRight, "the webhooks cannot be listed: %v", err)
		return
	}
	for _, namespace := range e.inUse(model.KindStatefulSet) {
		own := e.labelsOf(ctx, namespace)
		i := slices.IndexFunc(ours, func(w kube.Webhook) bool { return w.Route == "pod" && selects(w.Namespaces, own) })
		if i < 0 {
			e.add(Warn, "webhooks", "Apply this version's chart or manifests.", "no webhook for pods covers namespace %s, so its StatefulSets cannot be held or undone", namespace)
			continue
		}
		for _, configuration := range all.Items {
			for _, w := range configuration.Webhooks {
				if configuration.Name < ours[i].Configuration && selects(w.NamespaceSelector, own) && e.losesItsWork(w, namespace) {
					e.add(Warn, "webhooks", "Give it `reinvocationPolicy: IfNeeded`, or a configuration whose name sorts after "+ours[i].Configuration+".",
						"webhook %s of %s is called before ours, so a pod in namespace %s that is kept on an earlier release loses what it adds", w.Name, configuration.Name, namespace)
				}
			}
		}
	}
}

// losesItsWork reports a webhook that changes the new pods of a StatefulSet, and is not called again after ours.
func (e *exam) losesItsWork(w admissionv1.MutatingWebhook, namespace string) bool {
	if w.ReinvocationPolicy != nil && *w.ReinvocationPolicy == admissionv1.IfNeededReinvocationPolicy {
		return false
	}
	createsPods := slices.ContainsFunc(w.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return hasAny(rule.Operations, admissionv1.Create, admissionv1.OperationAll) && hasAny(rule.APIGroups, "", "*") && hasAny(rule.Resources, "pods", "*", "*/*")
	})
	return createsPods && slices.ContainsFunc(e.sets(), func(set *model.Set) bool {
		return set.Namespace == namespace && set.Kind() == model.KindStatefulSet && selects(w.ObjectSelector, set.Template.Labels)
	})
}

func hasAny[T comparable](all []T, wanted ...T) bool {
	return slices.ContainsFunc(all, func(item T) bool { return slices.Contains(wanted, item) })
}
