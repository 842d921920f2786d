package standby

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// hidden comes before the value of each label by which a Service would find the pod.
const hidden = "standby-"

// hide changes as few of a template's labels as it takes for no Service to select them, and none that a NetworkPolicy goes by.
func hide(template labels.Set, services []corev1.Service, policies []networkingv1.NetworkPolicy) (labels.Set, error) {
	own, rules := template, selectorsOf(policies)
	change := func(key string) bool {
		next := labels.Merge(own, labels.Set{key: strings.TrimRight(fmt.Sprintf("%.63s", hidden+own[key]), "-_.")})
		//guard:standby-stays-under-its-policy
		if !own.Has(key) || own[key] != template[key] || slices.ContainsFunc(rules, func(rule labels.Selector) bool { return rule.Matches(own) != rule.Matches(next) }) {
			return false
		}
		own = next
		return true
	}
	// Budgets, autoscalers and rules of placement tell the roles apart by this one too.
	change(model.LabelComponent)
	selects := func(s corev1.Service) bool {
		//guard:standby-joins-no-service
		return len(s.Spec.Selector) > 0 && labels.SelectorFromValidatedSet(s.Spec.Selector).Matches(own)
	}
	for slices.ContainsFunc(services, selects) {
		service := services[slices.IndexFunc(services, selects)]
		if !slices.ContainsFunc(slices.Sorted(maps.Keys(service.Spec.Selector)), change) {
			return nil, cannot("its pods cannot leave Service " + service.Name + " without also leaving a NetworkPolicy")
		}
	}
	return own, nil
}

// selectorsOf lists those of the pods that the policies apply to, and of the pods that they let in and out.
func selectorsOf(policies []networkingv1.NetworkPolicy) (all []labels.Selector) {
	for _, policy := range policies {
		peers := []networkingv1.NetworkPolicyPeer{{PodSelector: &policy.Spec.PodSelector}}
		for _, rule := range policy.Spec.Ingress {
			peers = append(peers, rule.From...)
		}
		for _, rule := range policy.Spec.Egress {
			peers = append(peers, rule.To...)
		}
		for _, peer := range peers {
			// The API server has validated it.
			if selector, err := metav1.LabelSelectorAsSelector(peer.PodSelector); err == nil {
				all = append(all, selector)
			}
		}
	}
	return all
}
