package doctor

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/trino-rollout/trino-rollout/pkg/model"
)

func TestWhichNetworkPoliciesLockTheDaemonOut(t *testing.T) {
	const (
		ownPods = "{from: [{podSelector: {matchLabels: {app.kubernetes.io/instance: a}}}]}"
		ours    = "podSelector: {matchLabels: {app.kubernetes.io/name: trino-rollout}}"
	)
	locked := []string{"fail network-policy: NetworkPolicy p keeps the daemon from port 8080 of a-coordinator"}
	daemon := caller{"ops", labels.Set{corev1.LabelMetadataName: "ops"}, labels.Set{labelName: model.Name}}
	for rules, want := range map[string][]string{
		"":                                       locked,
		ownPods:                                  locked,
		ownPods + ", {ports: [{port: 5556}]}":    locked,
		"{from: [{" + ours + "}]}":               locked,
		"{ports: [{port: 8080, protocol: UDP}]}": locked,
		"{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: other}}}]}": locked,
		"{from: [{ipBlock: {cidr: 10.0.0.0/8}}]}":                                            {"warn network-policy: ...unless an ipBlock"},
		ownPods + ", {from: [{namespaceSelector: {}, " + ours + "}]}":                        nil,
		"{ports: [{port: http}]}":                                                            nil,
		"{ports: [{port: 8000, endPort: 9000}]}":                                             nil,
	} {
		t.Run(rules, func(t *testing.T) {
			e := drawn(t, "a:N/N b:N/N", "", nil)
			var policy networkingv1.NetworkPolicy
			text := "{metadata: {name: p, namespace: ns}, spec: {podSelector: {matchLabels: {app.kubernetes.io/instance: a}}, policyTypes: [Ingress], ingress: [" + rules + "]}}"
			if err := yaml.UnmarshalStrict([]byte(text), &policy); err != nil {
				t.Fatal(err)
			}
			e.checkPolicies(daemon, []networkingv1.NetworkPolicy{policy})
			wantFindings(t, e, want...)
		})
	}
}
