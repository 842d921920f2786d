package integration

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/real/chart"
	"github.com/trino-rollout/trino-rollout/pkg/doctor"
)

// doctorFinds runs doctor until it has exactly these findings, each as "LEVEL CHECK", and returns its JSON.
func doctorFinds(env *harness.Env, want []string, args ...string) (output string) {
	env.T.Helper()
	env.Eventually(func() error {
		run := statusStart(env, append([]string{"doctor", "-o", "json"}, args...)...)
		failed := run.Wait() != nil
		output = run.output()
		var report doctor.Report
		if err := json.Unmarshal([]byte(output), &report); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		var got []string
		for _, f := range report.Findings {
			got = append(got, string(f.Level)+" "+f.Check)
		}
		if !slices.Equal(slices.Compact(got), want) || failed != strings.Contains(strings.Join(want, ","), "fail ") {
			return fmt.Errorf("want %q; it failed: %t:\n%s", want, failed, output)
		}
		return nil
	})
	return output
}

func TestDoctorOnAHelmReleaseBeforeAndAfterTheInstall(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Helm("install", "a", chart.Path)
	env.WaitRolledOut()
	doctorFinds(env, []string{"fail daemon", "fail no-group", "fail users-may-notice", "warn weak-probe", "fail no-prestop", "skipped trino-unknown"})
	const adopt = "adopt: [{selector: app.kubernetes.io/name=trino, kinds: [Deployment], group: trino}]"
	t.Log(statusStart(env, "doctor").exits(1,
		"Examined 1 cluster and 2 sets", "Deployment a-trino-worker runs Trino and is in no group", adopt, "gracefulShutdown: {enabled: true}",
	).output())

	t.Log("the first two fixes restart nothing")
	env.ResetHistory()
	_, d := env.GuardDeployments(harness.Quick + adopt + "\ndefaults: {windows: [{start: '00:00', end: '24:00'}]}")
	doctorFinds(env, []string{"warn no-trino", "fail no-prestop"})
	env.WantOrder()
	env.Helm("upgrade", "a", chart.Path, "--values", chart.Values)
	statusStart(env, "wait").exits(0)
	doctorFinds(env, []string{"warn no-trino"})

	t.Log("a right goes, and nothing answers the webhooks; a hook that Kubernetes calls failed is normal")
	d.Stop()
	roles := env.Client.RbacV1().Roles(env.Namespace)
	role, err := roles.Get(env.Ctx, daemon.Name, metav1.GetOptions{})
	env.Must(err)
	role.Rules = slices.DeleteFunc(role.Rules, func(r rbacv1.PolicyRule) bool { return slices.Contains(r.Resources, "replicasets") })
	_, err = roles.Update(env.Ctx, role, metav1.UpdateOptions{})
	env.Must(err)
	_, err = env.Client.CoreV1().Events(env.Namespace).Create(env.Ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: "hook"}, Reason: "FailedPreStopHook",
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: env.Namespace, Name: env.PodsOf("a-trino-worker")[0].Name},
	}, metav1.CreateOptions{})
	env.Must(err)
	found := doctorFinds(env, []string{"fail daemon", "fail rights", "fail webhooks", "warn no-trino"})
	env.Must(statusHas(found, "may not get, list, watch, create, patch, delete replicasets", "as a node drain would"))
}

func TestDoctorGivesTheRuleThatOpensTheChartsNetworkPolicy(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Helm("install", "a", chart.Path)
	env.WaitRolledOut()
	own := &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": "trino", "app.kubernetes.io/instance": "a"}}
	policies := env.Client.NetworkingV1().NetworkPolicies(env.Namespace)
	policy, err := policies.Create(env.Ctx, &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: "a-trino"}, Spec: networkingv1.NetworkPolicySpec{
		PodSelector: *own, Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{PodSelector: own}}}},
	}}, metav1.CreateOptions{})
	env.Must(err)
	_, fix, _ := strings.Cut(statusStart(env, "doctor").exits(1, "NetworkPolicy a-trino keeps the daemon from port 8080").output(), "`networkPolicy: ")
	fix, _, _ = strings.Cut(fix, "`")
	var values networkingv1.NetworkPolicySpec
	env.Must(yaml.UnmarshalStrict([]byte(fix), &values))
	policy.Spec.Ingress = append(policy.Spec.Ingress, values.Ingress...)
	_, err = policies.Update(env.Ctx, policy, metav1.UpdateOptions{})
	env.Must(err)
	if output := statusStart(env, "doctor").exits(1).output(); strings.Contains(output, "network-policy") {
		t.Errorf("its own fix leaves:\n%s", output)
	}
}

func TestDryRunJudgesTheSetsThatItWouldAdopt(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 1, fleet.Label(fleet.GroupLabel, ""), fleet.RollingUpdate, fleet.Annotation("rollout-max-unavailable", "many")))
	env.RequestDeletion("a-worker-0")
	d := env.StartDaemon(harness.Quick+"adopt: [{selector: app.kubernetes.io/name=trino, group: trino}]", "-dry-run")
	d.WaitLog("code=bad-annotation")
	d.WaitLog("would", "a-worker-0")
	statusStart(env, "status").exits(5, "A dry run publishes no status")
	if set := env.Set("a-worker"); set.Labels[fleet.GroupLabel] != "" || len(d.Lines("not-on-delete")) > 0 {
		t.Errorf("the set has the labels %v, and the log says:\n%s", set.Labels, d.Log())
	}
}
