package standby

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/trino-rollout/trino-rollout/pkg/config"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

const instance = "app.kubernetes.io/instance"

func service(selector labels.Set) corev1.Service {
	return corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "trino"}, Spec: corev1.ServiceSpec{Selector: selector}}
}

func TestAStandbyLeavesEveryServiceAndNoNetworkPolicy(t *testing.T) {
	template := labels.Set{"app": "trino", instance: "a", model.LabelComponent: "coordinator"}
	by := func(key string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: labels.Set{key: template[key]}}
	}
	for name, tc := range map[string]struct {
		selector labels.Set
		policy   networkingv1.NetworkPolicySpec
		// changed is nil where no standby can be made.
		changed []string
	}{
		"the official chart":      {template, networkingv1.NetworkPolicySpec{PodSelector: *by(instance)}, []string{model.LabelComponent}},
		"a Service of both roles": {labels.Set{"app": "trino", instance: "a"}, networkingv1.NetworkPolicySpec{PodSelector: *by("app")}, []string{model.LabelComponent, instance}},
		"a policy for one role":   {template, networkingv1.NetworkPolicySpec{PodSelector: *by(model.LabelComponent)}, []string{"app"}},
		"a database that lets one role in": {template, networkingv1.NetworkPolicySpec{
			Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{PodSelector: by(model.LabelComponent)}}}},
		}, []string{"app"}},
		"both go by one label": {labels.Set{instance: "a"}, networkingv1.NetworkPolicySpec{PodSelector: *by(instance)}, nil},
	} {
		got, err := hide(template, []corev1.Service{service(nil), service(tc.selector)}, []networkingv1.NetworkPolicy{{Spec: tc.policy}})
		changed := slices.DeleteFunc(slices.Sorted(maps.Keys(got)), func(key string) bool { return got[key] == template[key] })
		if !slices.Equal(changed, tc.changed) || errors.Is(err, model.ErrRefused) != (tc.changed == nil) {
			t.Errorf("%s: got %v, %v; want %v changed", name, got, err, tc.changed)
		}
	}
}

func TestAStandbysNodesFindNoOtherCoordinator(t *testing.T) {
	fromSecret := corev1.EnvVar{Name: javaOptions, ValueFrom: &corev1.EnvVarSource{}}
	for name, tc := range map[string]struct {
		use   model.StandbyUse
		joins *model.Pod
		ports config.Ports
		env   []corev1.EnvVar
		want  string
	}{
		"a coordinator": {use: model.UseProve, want: "-Ddiscovery.uri=http://localhost:8080 -Dnode.environment=standby_1f"},
		"a successor's worker": {
			use: model.UseTakeOver, joins: &model.Pod{IP: "fd00::1"}, ports: config.Ports{HTTPS: 8443}, want: "-Ddiscovery.uri=https://[fd00::1]:8443",
		},
		"the user's own options": {use: model.UseTakeOver, env: []corev1.EnvVar{{Name: javaOptions, Value: "-Xss2m"}}, want: "-Xss2m -Ddiscovery.uri=http://localhost:8080"},
		"options from a Secret":  {use: model.UseTakeOver, env: []corev1.EnvVar{fromSecret}, want: "$(_JAVA_OPTIONS) -Ddiscovery.uri=http://localhost:8080"},
	} {
		trino := &corev1.Container{Env: tc.env}
		isolate(trino, model.StandbyWrite{Standby: model.Standby{ID: "1f", Use: tc.use}, Coordinator: tc.joins}, tc.ports)
		if last := trino.Env[len(trino.Env)-1]; last.Name != javaOptions || last.Value != tc.want {
			t.Errorf("%s: got %v, want %s", name, trino.Env, tc.want)
		}
	}
}

func TestAStandbyKeepsFieldsThatOurTypesLack(t *testing.T) {
	spec := json.RawMessage(`{"containers": [{"name": "trino", "future": 1}], "later": true}`)
	before := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "trino"}}}}
	after := before.DeepCopy()
	after.Spec.Containers[0].Env = []corev1.EnvVar{{Name: javaOptions, Value: "-Dx"}}

	body, err := withNewerFields(spec, before, after)
	for _, want := range []string{`"future":1`, `"later":true`, `"value":"-Dx"`, `"kind":"Pod"`} {
		if !strings.Contains(string(body), want) {
			t.Errorf("%s, %v lacks %s", body, err, want)
		}
	}
}
