package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// caller is the daemon, as a NetworkPolicy sees it.
type caller struct {
	namespace                  string
	namespaceLabels, podLabels labels.Set
}

// checkNetwork finds the coordinators whose NetworkPolicies lock the daemon out.
func (e *exam) checkNetwork(ctx context.Context) {
	daemon := caller{e.namespace, e.labelsOf(ctx, e.namespace), labels.Set{labelName: model.Name}}
	if e.install != nil {
		daemon.podLabels = e.install.podLabels
	}
	for _, namespace := range e.inUse("") {
		policies, err := e.api.NetworkingV1().NetworkPolicies(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			e.add(Skipped, "network-policy", rerunWithRight, "the NetworkPolicies of namespace %s cannot be listed: %v", namespace, err)
			continue
		}
		e.checkPolicies(daemon, policies.Items)
	}
}

func (e *exam) checkPolicies(daemon caller, policies []networkingv1.NetworkPolicy) {
	for _, snap := range e.groups {
		for _, set := range snap.Sets {
			i := slices.IndexFunc(set.Slots, func(pod *model.Pod) bool { return pod != nil })
			if set.Role != model.Coordinator || !snap.Contacts(set.Cluster) || i < 0 {
				continue
			}
			scheme, port := snap.RulesOf(set.Cluster.Key).Trino.Endpoint(set.Slots[i].Ports)
			names, byAddress := daemon.lockedOutBy(policies, set, intstr.FromInt(port), intstr.FromString(scheme))
			if len(names) == 0 {
				continue
			}
			rule := fmt.Sprintf("{from: [{namespaceSelector: {matchLabels: {%s: %q}}, podSelector: {matchLabels: {%s: %s}}}]}",
				corev1.LabelMetadataName, e.namespace, labelName, model.Name)
			level, unless, fix := Fail, "", "Add to its `ingress`: `"+rule+"`."
			if fromChart(set.SetObject) {
				fix = "Add to the Trino chart's values: `networkPolicy: {ingress: [" + rule + "]}`. Keep the rules that are there."
			}
			if byAddress {
				level, unless = Warn, ", unless an ipBlock has its pods"
			}
			e.add(level, "network-policy", fix, "NetworkPolicy %s keeps the daemon from port %d of %s%s, so its cluster cannot be asked and is held",
				strings.Join(names, ", "), port, e.name(set.Key), unless)
		}
	}
}

// lockedOutBy names the policies that select a set's pods, unless one admits the caller. byAddress means that one may.
func (c caller) lockedOutBy(policies []networkingv1.NetworkPolicy, set *model.Set, port, portName intstr.IntOrString) (names []string, byAddress bool) {
	opens := func(p networkingv1.NetworkPolicyPort) bool {
		inRange := p.Port != nil && p.EndPort != nil && p.Port.IntVal <= port.IntVal && port.IntVal <= *p.EndPort
		return (p.Protocol == nil || *p.Protocol == corev1.ProtocolTCP) && (p.Port == nil || *p.Port == port || *p.Port == portName || inRange)
	}
	for _, policy := range policies {
		spec := policy.Spec
		if policy.Namespace != set.Namespace || !slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress) || !selects(&spec.PodSelector, set.Template.Labels) {
			continue
		}
		names = append(names, policy.Name)
		for _, rule := range spec.Ingress {
			if len(rule.Ports) > 0 && !slices.ContainsFunc(rule.Ports, opens) {
				continue
			}
			if len(rule.From) == 0 || slices.ContainsFunc(rule.From, func(peer networkingv1.NetworkPolicyPeer) bool { return c.is(peer, policy.Namespace) }) {
				return nil, false
			}
			byAddress = byAddress || slices.ContainsFunc(rule.From, func(peer networkingv1.NetworkPolicyPeer) bool { return peer.IPBlock != nil })
		}
	}
	return names, byAddress
}

// is takes a peer of a policy in a namespace. Without a namespaceSelector, a peer means that namespace.
func (c caller) is(peer networkingv1.NetworkPolicyPeer, namespace string) bool {
	return peer.IPBlock == nil && (peer.NamespaceSelector != nil || namespace == c.namespace) &&
		selects(peer.NamespaceSelector, c.namespaceLabels) && selects(peer.PodSelector, c.podLabels)
}

// selects takes no selector for one that selects all.
func selects(selector *metav1.LabelSelector, own labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err == nil && parsed.Matches(own)
}
