//go:build release

package integration

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/real/chart"
	"github.com/trino-rollout/trino-rollout/development/tools/process"
)

// applier installs a chart in one of the ways that users do. The daemon's replicas are the test's own processes.
type applier struct {
	*harness.Env
	tool, flag string
	port       int32
	config     string
	noWebhooks bool
}

func (a applier) helm(args ...string) string {
	out, err := chart.Helm(a.Ctx, a.Plane, a.Namespace, args...)
	a.Must(err)
	return out
}

// apply moves the port in a copy of the chart, as daemon.ExposeWebhooks has in the cluster.
func (a applier) apply(source string) {
	dir := a.T.TempDir()
	a.Must(os.CopyFS(dir, os.DirFS(source)))
	for _, name := range []string{"webhooks.yaml", "workload.yaml"} {
		text, err := os.ReadFile(filepath.Join(dir, "templates", name))
		a.Must(err)
		moved := strings.ReplaceAll(string(text), "port: 443", fmt.Sprint("port: ", a.port))
		a.Must(os.WriteFile(filepath.Join(dir, "templates", name), []byte(moved), 0o600))
	}
	values := []string{daemon.Name, dir, fmt.Sprintf("--set=image=trino-rollout,replicas=0,webhooks.enabled=%t,deployments=%[1]t", !a.noWebhooks)}
	if a.config != "" {
		file := filepath.Join(a.T.TempDir(), "values.yaml")
		a.Must(os.WriteFile(file, []byte("config: "+a.config), 0o600))
		values = append(values, "--values="+file)
	}
	if a.tool == "helm" {
		a.helm(append([]string{"upgrade", "--install", a.flag}, values...)...)
		return
	}
	file := filepath.Join(a.T.TempDir(), "all.yaml")
	a.Must(os.WriteFile(file, []byte(a.helm(append([]string{"template"}, values...)...)), 0o600))
	_, err := a.Kubectl("apply", a.flag, "-f", file)
	a.Must(err)
}

// expose follows the first apply that has webhooks.
func (a *applier) expose() *daemon.Service {
	service, err := daemon.ExposeWebhooks(a.Ctx, a.Client, a.Params)
	a.Must(err)
	a.T.Cleanup(service.Close)
	a.port = service.Port()
	return service
}

func (a applier) registration() string {
	text, err := a.Kubectl("get", "validatingwebhookconfiguration,mutatingwebhookconfiguration", daemon.Name+"-"+a.Namespace, "-o=jsonpath={.items[*].webhooks}")
	a.Must(err)
	return text
}

func TestUpgradeOfTheChartKeepsItsGuards(t *testing.T) {
	released := filepath.Join(upgradeBuild(t, releasedCommit), daemon.Name)
	for _, way := range []string{"helm --server-side=true", "helm --server-side=false", "kubectl --server-side=true", "kubectl --server-side=false"} {
		t.Run(way, func(t *testing.T) {
			env := applier{Env: harness.New(t), port: 443}
			env.tool, env.flag, _ = strings.Cut(way, " ")
			env.CreateClusters(1, "a", "b")
			env.apply(upgradeChart(t))
			service := env.expose()
			start := func(binary string) (*daemon.Daemon, string) {
				api, err := env.Plane.ServiceAccount(env.Ctx, env.Namespace, daemon.Name)
				env.Must(err)
				address, err := process.FreeAddress()
				env.Must(err)
				d, err := daemon.New(daemon.Options{
					Dir: t.TempDir(), API: api, Namespace: env.Namespace, Config: harness.NoTrino, Binary: binary, Flags: []string{"-webhook.listen-address=" + address},
				})
				env.Must(err)
				env.Must(d.Start())
				t.Cleanup(d.Kill)
				env.Must(d.WaitReady(env.Ctx))
				service.Route(address)
				return d, address
			}
			// Each answer on the way must be a no, and the last the rule's own.
			guards := func() {
				t.Helper()
				env.Eventually(func() error {
					answer := env.EvictWith(env.Ctx, "b-worker-0", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
					if answer.Code == http.StatusCreated {
						t.Fatal("an eviction passed against the rule")
					}
					return statusHas(answer.String(), "429", "a-worker-0")
				})
			}
			env.Inject("a-worker-0", kubelet.Unready)
			env.WaitDown("a-worker-0")
			old, _ := start(released)
			guards()

			env.apply("../charts/trino-rollout")
			guards()
			current, address := start("")
			guards()
			old.Kill()
			guards()
			validating, err := env.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(env.Ctx, daemon.Name+"-"+env.Namespace, metav1.GetOptions{})
			env.Must(err)
			stranger := reviewClientTrusting(env.Env, address, validating.Webhooks[0].ClientConfig.CABundle)
			evictionWant(env.Env, stranger.evict("a-worker-0"), http.StatusTooManyRequests, voucherRefusal)

			// With no replica, nobody could mend what an apply had undone.
			current.Kill()
			before := env.registration()
			if env.apply("../charts/trino-rollout"); env.registration() != before {
				t.Errorf("an apply changed\n%s\ninto\n%s", before, env.registration())
			}
		})
	}
}
