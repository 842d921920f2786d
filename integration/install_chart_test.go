package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/daemonpod"
	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/real/chart"
)

func TestChartInstallsUpgradesAndUninstalls(t *testing.T) {
	t.Parallel()
	chartLifeCycle(t, daemonpod.Checkout, "../charts/trino-rollout", "--set=image=trino-rollout")
}

// chartLifeCycle runs the daemon from the pods that the chart makes, in a namespace that enforces the restricted level.
func chartLifeCycle(t *testing.T, launch daemonpod.Launcher, install ...string) {
	env := harness.New(t)
	pods := &daemonpod.Runtime{Plane: env.Plane, Launch: launch, Dir: t.TempDir()}
	env.Attach(pods)
	t.Cleanup(func() {
		for _, pod := range pods.Pods() {
			if t.Failed() {
				t.Logf("log of the pod on %s:\n%s", pod.Ports["http"], pod.Log())
			}
		}
	})
	_, err := env.Kubectl("label", "namespace", env.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	env.Must(err)
	env.CreateClusters(1, "a", "b")
	helm := func(args ...string) {
		t.Helper()
		_, err := chart.Helm(env.Ctx, env.Plane, env.Namespace, args...)
		env.Must(err)
	}
	deploy := func(values ...string) {
		t.Helper()
		helm(slices.Concat([]string{"upgrade", "--install", daemon.Name}, install, values, []string{"--set=config.settle=500ms,config.defaults.trino=false"})...)
		_, err := env.Kubectl("rollout", "status", "deployment/"+daemon.Name, "--timeout="+env.Timeout.String())
		env.Must(err)
	}

	deploy("--set=webhooks.enabled=false")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.WaitRolledOut()
	chartWantRolledByTheDaemon(env)

	caBundle := func() string {
		hooks, err := env.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(env.Ctx, daemon.Name+"-"+env.Namespace, metav1.GetOptions{})
		env.Must(err)
		return string(hooks.Webhooks[0].ClientConfig.CABundle)
	}
	deploy("--set=webhooks.enabled=true")
	env.WaitFor("the daemon to publish its CA", func() bool { return caBundle() != "" })
	// Without pods, nobody could mend a CA that the upgrade had wiped.
	published := caBundle()
	deploy("--set=webhooks.enabled=true", "--set=replicas=0")
	if caBundle() != published {
		t.Fatal("an upgrade changed the webhooks' CA")
	}
	deploy("--set=webhooks.enabled=true", "--set=replicas=1")
	service, err := daemon.ExposeWebhooks(env.Ctx, env.Client, env.Params)
	env.Must(err)
	t.Cleanup(service.Close)
	for _, pod := range pods.Pods() {
		service.Route(pod.Ports["webhook"])
	}
	mend := env.Inject("a-worker-0", kubelet.Unready)
	env.WaitDown("a-worker-0")
	env.Eventually(func() error {
		answer := env.EvictWith(env.Ctx, "b-worker-0", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
		return statusHas(answer.String(), "429", "a-worker-0")
	})
	mend()

	chartRemoveAsDocumented(env, helm)
	env.ChangeAll(fleet.Image(fleet.OldImage))
	env.WaitRolledOut()
}

func chartWantRolledByTheDaemon(env *harness.Env) {
	env.T.Helper()
	env.WaitFor("four deletions by the chart's ServiceAccount", func() bool {
		deleted := 0
		for _, request := range env.Requests() {
			if request.Verb == "delete" && request.Resource == "pods" && request.Code == 200 {
				deleted++
			}
		}
		return deleted == 4
	})
}

// chartRemoveAsDocumented runs the lines of docs/install.md, and wants nothing left.
func chartRemoveAsDocumented(env *harness.Env, helm func(...string)) {
	env.T.Helper()
	page, err := os.ReadFile(filepath.Join("..", "docs", "install.md"))
	env.Must(err)
	_, section, _ := strings.Cut(string(page), "## Removing\n")
	_, script, _ := strings.Cut(section, "```sh\n")
	script, _, _ = strings.Cut(script, "```")
	for line := range strings.Lines(script) {
		line, _, _ = strings.Cut(line, "#")
		switch words := strings.Fields(strings.NewReplacer(" -n trino", "", "&&", "").Replace(line)); words[0] {
		case "helm":
			helm(words[1:]...)
		case "kubectl":
			_, err := env.Kubectl(words[1:]...)
			env.Must(err)
		default:
			statusStart(env, words[1:]...).exits(0)
		}
	}
	env.Eventually(func() error {
		inside, err := env.Kubectl("get", "-o=name", "all,configmaps,secrets,leases,serviceaccounts,roles,rolebindings,poddisruptionbudgets")
		env.Must(err)
		outside, err := env.Kubectl("get", "-o=name", "clusterroles,clusterrolebindings,validatingwebhookconfigurations,mutatingwebhookconfigurations")
		env.Must(err)
		if strings.Contains(inside, daemon.Name) || strings.Contains(outside, daemon.Name+"-"+env.Namespace+"\n") {
			return fmt.Errorf("something is left:\n%s%s", inside, outside)
		}
		return nil
	})
}
