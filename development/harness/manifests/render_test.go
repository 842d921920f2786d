package manifests

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func render(t *testing.T, params Params) Objects {
	t.Helper()
	params.Namespace = "ops"
	objects, err := Render(params)
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func decode[T any](t *testing.T, objects Objects, name string) T {
	t.Helper()
	var object T
	if err := objects.Decode(name, &object); err != nil {
		t.Fatal(err)
	}
	return object
}

// rights lists "namespace resource[/name] verb", with "cluster" for a ClusterRole.
func rights(t *testing.T, params Params) []string {
	t.Helper()
	return rightsOf(t, render(t, params))
}

func rightsOf(t *testing.T, objects Objects) []string {
	t.Helper()
	var all []string
	for name := range objects {
		role := decode[rbacv1.Role](t, objects, name)
		if role.Kind == "ClusterRole" {
			role.Namespace = "cluster"
		}
		for _, rule := range role.Rules {
			for _, verb := range rule.Verbs {
				all = append(all, role.Namespace+" "+strings.Join(slices.Concat(rule.Resources, rule.ResourceNames), "/")+" "+verb)
			}
		}
	}
	slices.Sort(all)
	return all
}

// expand turns each "namespace resource verb,verb" into one right per verb.
func expand(lines ...string) []string {
	var all []string
	for _, line := range lines {
		at := strings.LastIndex(line, " ") + 1
		for verb := range strings.SplitSeq(line[at:], ",") {
			all = append(all, line[:at]+verb)
		}
	}
	slices.Sort(all)
	return all
}

func TestEachRightComesWithItsFeature(t *testing.T) {
	own := []string{"ops configmaps get,list,watch,create,update,delete", "ops leases create", "ops leases/trino-rollout get,update", "ops events create,patch"}
	watched := func(in string) []string {
		return []string{in + " pods get,list,watch,delete", in + " statefulsets get,list,watch,patch", in + " poddisruptionbudgets list,watch", in + " events create,patch", in + " controllerrevisions get,list,watch,create,patch,delete"}
	}
	standbys := []string{"a pods create,patch", "a services list", "a networkpolicies list", "cluster mutatingwebhookconfigurations/trino-rollout-ops get"}
	for _, tc := range []struct {
		name   string
		params Params
		extra  []string
	}{
		{name: "nothing without a feature"},
		{name: "nothing for a file that is no YAML", params: Params{Config: "a: [\n"}},
		{name: "nothing for an empty adopt", params: Params{Config: "adopt: []"}},
		{name: "nothing for adoption", params: Params{Config: "adopt: [{selector: a=b, group: g}]"}},
		{"self-made certificate", Params{Webhooks: true}, append(standbys,
			"ops secrets create", "ops secrets/trino-rollout-webhook get,update",
			"cluster validatingwebhookconfigurations/trino-rollout-ops get,update", "cluster mutatingwebhookconfigurations/trino-rollout-ops get,update",
			"cluster mutatingwebhookconfigurations/0-trino-rollout-ops get,update",
		)},
		{"no Secret for cert-manager", Params{Webhooks: true, Certificate: Certificate{IssuerRef: IssuerRef{Kind: "Issuer", Name: "ca"}}}, standbys},
		{"resize", Params{Volumes: Volumes{Resize: true}}, []string{
			"a statefulsets create,delete", "a persistentvolumeclaims get,list,patch", "cluster storageclasses get",
		}},
		{"local volumes", Params{Volumes: Volumes{ReleaseLocal: true}}, []string{
			"a persistentvolumeclaims get,delete", "cluster persistentvolumes get", "cluster nodes get,list",
		}},
		{"stale claims", Params{Volumes: Volumes{StaleClaims: true}}, []string{"a persistentvolumeclaims get,delete"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			tc.params.Namespaces, tc.params.ConfigMaps = []string{"a"}, "ignore"
			wantEqual(t, rights(t, tc.params), expand(slices.Concat(own, watched("a"), tc.extra)...))
		})
	}
	t.Run("all namespaces", func(t *testing.T) {
		wantEqual(t, rights(t, Params{Namespaces: []string{"*"}, ConfigMaps: "ignore"}), expand(slices.Concat(own, watched("cluster"))...))
	})
	t.Run("a dry run only reads", func(t *testing.T) {
		wantEqual(t, rights(t, Params{DryRun: true, ConfigMaps: "ignore"}), expand("ops configmaps get,list,watch", "ops leases/trino-rollout get",
			"ops pods get,list,watch", "ops statefulsets get,list,watch", "ops poddisruptionbudgets list,watch", "ops controllerrevisions get,list,watch"))
	})
}

func wantEqual(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n  %s\nwant\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func TestAnInstallWithoutWebhooksHasOnlyItsOwnObjects(t *testing.T) {
	wantEqual(t, slices.Sorted(maps.Keys(render(t, Params{}))),
		[]string{"configMap", "deployment", "podDisruptionBudget", "role", "roleBinding", "service", "serviceAccount"})
}

func TestTheServiceMonitorScrapesTheService(t *testing.T) {
	objects := render(t, Params{ServiceMonitor: true})
	monitor := decode[struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta
		Spec     struct {
			Selector  metav1.LabelSelector
			Endpoints []struct{ Port string }
		}
	}](t, objects, "serviceMonitor")
	service := decode[corev1.Service](t, objects, "service")
	if monitor.Metadata.Namespace != service.Namespace || !maps.Equal(monitor.Spec.Selector.MatchLabels, service.Labels) ||
		len(monitor.Spec.Endpoints) != 1 || monitor.Spec.Endpoints[0].Port != service.Spec.Ports[0].Name {
		t.Errorf("%s\ndoes not scrape\n%s", objects["serviceMonitor"], objects["service"])
	}
}

func TestAConfigChangeRestartsNoPod(t *testing.T) {
	before, after := render(t, Params{}), render(t, Params{Config: "groups: {a: {trino: null}}"})
	if string(before["deployment"]) != string(after["deployment"]) {
		t.Error("the Deployment changed with the config")
	}
	if got := decode[corev1.ConfigMap](t, after, "configMap").Data["config.yaml"]; got != "groups:\n  a:\n    trino: null\n" {
		t.Errorf("the file is %q", got)
	}
}

func TestEveryFileThatAFlagNamesIsMounted(t *testing.T) {
	objects := render(t, Params{
		Webhooks: true, Secrets: []string{"trino.login"}, ClientCASecret: "clients", Certificate: Certificate{SecretName: "tls", CABundle: "pem"},
	})
	container := decode[appsv1.Deployment](t, objects, "deployment").Spec.Template.Spec.Containers[0]
	files := []string{"/etc/trino-rollout/secrets/trino.login/password"}
	for _, arg := range container.Args {
		if _, file, ok := strings.Cut(arg, "file="); ok {
			files = append(files, file)
		}
	}
	if len(files) != 5 {
		t.Fatalf("want a password, the config, a certificate, a key and a client CA, got %v", files)
	}
	for _, file := range files {
		if !slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool {
			return m.SubPath == "" && strings.HasPrefix(file, m.MountPath+"/")
		}) {
			t.Errorf("no directory is mounted for %s", file)
		}
	}
}

func TestWebhooksFailClosedOnlyForWhatTheyGuard(t *testing.T) {
	objects := render(t, Params{Webhooks: true, Adopt: true})
	var got []string
	for _, name := range []string{"evictionWebhook", "statefulSetWebhook"} {
		for _, hook := range decode[admissionv1.MutatingWebhookConfiguration](t, objects, name).Webhooks {
			got = append(got, strings.TrimSuffix(hook.Name, ".trino-rollout.ops.svc")+" "+string(*hook.FailurePolicy))
			if strings.HasPrefix(hook.Name, "voucher-") != (hook.ClientConfig.Service.Path == nil) {
				t.Errorf("%s: only a voucher's path is the daemon's to write", hook.Name)
			}
			if hook.ObjectSelector != nil || hook.ClientConfig.CABundle != nil {
				t.Errorf("%s has an objectSelector or a caBundle", hook.Name)
			}
		}
	}
	wantEqual(t, got, []string{
		"eviction Fail", "voucher-eviction Ignore", "voucher-scale Ignore", "scale Ignore",
		"voucher-statefulset Ignore", "statefulset Fail", "voucher-adoption Ignore", "adoption Ignore",
	})
}

func TestBadParametersAreNamed(t *testing.T) {
	const required = "{image: 'i', namespace: 'n'} + "
	for params, want := range map[string]string{
		"{namespace: 'n'}":                                     "image is required",
		"{image: 'i'}":                                         "namespace is required",
		required + "{replica: 1}":                              "unknown parameter replica;",
		required + "{webhooks: {enable: true}}":                "unknown parameter webhooks.enable;",
		required + "{webhooks: true}":                          "webhooks must be an object",
		required + "{config: 'settle: 1s'}":                    "config must be an object",
		required + "{namespaces: 'a,b'}":                       "namespaces must be a list",
		required + "{namespaces: []}":                          "namespaces must be a list",
		required + "{dryRun: true, webhooks: {enabled: true}}": "switch one of them off",
		required + "{webhooks: {enabled: true, certificate: {secretName: 's'}}}":                          "needs caBundle",
		required + "{webhooks: {enabled: true, eviction: {failurePolicy: 'fail'}}}":                       "Fail or Ignore",
		required + "{webhooks: {certificate: {issuerRef: {name: 'ca'}}}, networkPolicy: {enabled: true}}": "apiServerCIDRs is required",
	} {
		if _, err := evaluate("(import 'trino-rollout/main.libsonnet')(" + params + ")"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", params, err, want)
		}
	}
}

func TestTheExamplePutsItsSetsInAGroup(t *testing.T) {
	source, err := os.ReadFile("../../../jsonnet/example/environments/default/main.jsonnet")
	if err != nil {
		t.Fatal(err)
	}
	objects, err := evaluate(string(source))
	if err != nil {
		t.Fatal(err)
	}
	set := decode[appsv1.StatefulSet](t, objects, "etl-worker")
	if !maps.Equal(set.Labels, map[string]string{"rollout-group": "trino", "trino-rollout/cluster": "etl", "trino-rollout/role": "worker"}) ||
		!maps.Equal(set.Annotations, map[string]string{"rollout-max-unavailable": "25%"}) ||
		set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType || *set.Spec.Replicas != 8 {
		t.Errorf("got %s", objects["etl-worker"])
	}
}
