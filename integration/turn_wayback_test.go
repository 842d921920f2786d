package integration

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/standin/gateway"
	"github.com/trino-rollout/trino-rollout/development/standin/site"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// denyDeleting has admission refuse to delete a pod, for requests of which the CEL expression when is true.
func denyDeleting(env *harness.Env, pod, when string) (allow func()) {
	env.T.Helper()
	api, meta := env.Client.AdmissionregistrationV1(), metav1.ObjectMeta{Name: env.Namespace}
	_, err := api.ValidatingAdmissionPolicies().Create(env.Ctx, &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: env.Namespace}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{ResourceNames: []string{pod}, RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Delete},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: "!(" + when + ")", Message: "this pod is protected"}},
	}}, metav1.CreateOptions{})
	env.Must(err)
	_, err = api.ValidatingAdmissionPolicyBindings().Create(env.Ctx, &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: meta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}, metav1.CreateOptions{})
	env.Must(err)
	env.WaitFor("the policy to apply", func() bool {
		return env.Client.CoreV1().Pods(env.Namespace).Delete(env.Ctx, pod, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}) != nil
	})
	return func() {
		env.Must(api.ValidatingAdmissionPolicyBindings().Delete(env.Ctx, meta.Name, metav1.DeleteOptions{}))
	}
}

func TestRolloutLeavesWorkersAloneWhileABudgetPinsTheirCoordinator(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(2, "a", "b")
	for _, cluster := range []string{"a", "b"} {
		_, err := env.Kubectl("create", "poddisruptionbudget", cluster, "--min-available=1", "--selector="+fleet.ClusterLabel+"="+cluster+","+model.LabelComponent+"=coordinator")
		env.Must(err)
	}
	env.ChangeAll(fleet.Image(fleet.NewImage))
	d := env.StartDaemon(harness.Quick)
	d.WaitLog("msg=waiting", turnCode(model.CodeBudget), "b-coordinator-0")
	env.WantStill()

	_, err := env.Kubectl("delete", "poddisruptionbudget", "a", "b")
	env.Must(err)
	env.WaitRolledOut()
	env.WantOrder(turnOrder("a", "b")...)
}

func TestTurnDoesNotBeginWhileAdmissionDeniesADelete(t *testing.T) {
	s := turnSite(t)
	allow := denyDeleting(s.Env, "a-coordinator-0", "true")
	turnUpgrade(s, "a")
	s.StartDaemon(s.Config(site.Settings{})).WaitLog("msg=waiting", turnCode(model.CodeDeleteRefused), "this pod is protected")
	s.WantStill()
	s.WantSwitches()

	allow()
	s.WaitDone()
	s.WantOrder(turnOrder("a")...)
}

func TestTurnGoesBackWhenAdmissionDeniesItsDeleteAfterAll(t *testing.T) {
	s := turnSite(t)
	d, endQuery := turnHeldInDrain(s, site.Settings{})
	allow := denyDeleting(s.Env, "a-worker-1", "true")
	endQuery()
	d.WaitLog("msg=waiting", turnCode(model.CodeDeleteRefused), "this pod is protected")
	s.WaitNoTurn()
	s.WantStill()
	s.WantSwitches(turnSwitches("a")...)

	allow()
	s.WaitDone()
	s.WantOrder(turnOrder("a")...)
}

func TestTurnRejoinsBesideABackendWhoseHealthCannotBeRead(t *testing.T) {
	s := turnSite(t)
	_, endQuery := turnHeldInDrain(s, site.Settings{})
	s.Gateway.SetFault(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/stranger/state") {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		api.ServeHTTP(w, r)
	})
	s.Gateway.Add(gateway.Backend{Name: "stranger", ProxyTo: "http://stranger:8080"})
	endQuery()
	s.WaitDone()
	s.WantSwitches(turnSwitches("a")...)
}

func TestTurnWaitsForAnEvictorThatAsksEvery35Seconds(t *testing.T) {
	s := turnSite(t)
	s.InstallWebhooks(s.Config(site.Settings{})).StartDaemon()
	evictionWant(s.Env, s.Evict("a-coordinator-0"), http.StatusTooManyRequests, "out of the gateway and idle")
	time.Sleep(35 * time.Second) // The evictor's own pause.
	s.WaitEvicted("a-coordinator-0")
	s.WaitRestarted("a-coordinator-0")
	s.WaitDone()
	s.WantSwitches(turnSwitches("a")...)
}

func TestTurnOutlivesItsLedger(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string][]string{
		"pruned":   {"delete", "configmap", "--selector=app.kubernetes.io/managed-by=trino-rollout"},
		"restored": {"patch", "configmap", "trino-rollout-ledger-" + fleet.Group, `--patch={"data":{"ledger.json":"{\"version\":1}"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			s := turnSite(t)
			start := s.Inject("a-coordinator-0", kubelet.StuckTerminating)
			turnUpgrade(s, "a")
			d := s.StartDaemon(s.Config(site.Settings{}))
			s.WaitDeleted("a-coordinator-0")
			d.Kill()
			_, err := s.Kubectl(lose...)
			s.Must(err)
			d.Run()
			d.WaitLog("msg=warning", turnCode(model.CodeLedgerLost), "taken up again")
			s.WantSwitches("deactivate a")

			start()
			s.WaitDone()
			s.WantOrder(turnOrder("a")...)
			s.WantSwitches(turnSwitches("a")...)
			if !s.Probed("a") {
				t.Error("the cluster was put back without a probe")
			}
		})
	}
}

func TestTurnPutsBackADeactivationThatTheGatewayCarriesOutLate(t *testing.T) {
	s := turnSite(t)
	var first sync.Once
	s.Gateway.SetFault(func(w http.ResponseWriter, r *http.Request, api http.Handler) {
		if r.Method == http.MethodPost {
			first.Do(func() {
				api = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGatewayTimeout) })
			})
		}
		api.ServeHTTP(w, r)
	})
	turnUpgrade(s, "a", "b")
	d := s.StartDaemon(s.Config(site.Settings{}))
	s.WaitRolledOut("a-worker", "a-coordinator")
	s.WaitNoTurn()
	d.WaitLog("msg=waiting", turnCode(model.CodeSwitchInDoubt))

	s.Gateway.SetActive("a", false)
	d.WaitLog("msg=warning", turnCode(model.CodeLateSwitch))
	s.WaitRouted("a")
	s.WaitNoTurn()
	for path, want := range map[string]string{"/metrics": `trino_rollout_warnings{code="late-switch"`, "/api/v1/status": `"late-switch"`} {
		s.WaitFor(path+" to show the late switch", func() bool { return strings.Contains(d.Fetch(path), want) })
	}
	s.WantSwitches("deactivate a", "activate a", "activate a")
}
