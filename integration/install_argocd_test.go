package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
)

// argoValue turns JSON into Lua's tables, as Argo CD does with an object.
func argoValue(vm *lua.LState, data json.RawMessage) lua.LValue {
	var (
		fields map[string]json.RawMessage
		items  []json.RawMessage
		text   string
		number float64
	)
	table := vm.NewTable()
	switch {
	case string(data) == "null":
		return lua.LNil
	case json.Unmarshal(data, &text) == nil:
		return lua.LString(text)
	case json.Unmarshal(data, &number) == nil:
		return lua.LNumber(number)
	case json.Unmarshal(data, &fields) == nil:
		for key, value := range fields {
			table.RawSetString(key, argoValue(vm, value))
		}
	case json.Unmarshal(data, &items) == nil:
		for _, item := range items {
			table.Append(argoValue(vm, item))
		}
	default:
		return lua.LBool(string(data) == "true")
	}
	return table
}

// argoHealth runs the shipped check on a set, without Lua's libraries, which Argo CD leaves out too.
func argoHealth(env *harness.Env, set metav1.Object) string {
	env.T.Helper()
	kind := reflect.TypeOf(set).Elem().Name()
	patch, err := os.ReadFile("../jsonnet/argocd/health.yaml")
	env.Must(err)
	var settings corev1.ConfigMap
	env.Must(yaml.UnmarshalStrict(patch, &settings))
	object, err := json.Marshal(set)
	env.Must(err)
	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	vm.SetGlobal("obj", argoValue(vm, object))
	env.Must(vm.DoString(settings.Data["resource.customizations.health.apps_"+kind]))
	return fmt.Sprintf("%s: %s", vm.GetField(vm.Get(-1), "status"), vm.GetField(vm.Get(-1), "message"))
}

func argoReaches(env *harness.Env, set, want string) {
	env.T.Helper()
	env.Eventually(func() error { return statusHas(argoHealth(env, env.Set(set)), want) })
}

func TestArgoCDHealthIsProgressingUntilThePodsAreNew(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 2))
	argoReaches(env, "a-worker", "Healthy: 2 of 2 pods are up to date")

	// The answer to the write itself still has the old status.
	changed := env.Set("a-worker")
	fleet.Image(fleet.NewImage)(changed)
	changed.ResourceVersion = ""
	changed, err := env.Client.AppsV1().StatefulSets(env.Namespace).Update(env.Ctx, changed, metav1.UpdateOptions{})
	env.Must(err)
	env.Must(statusHas(argoHealth(env, changed), "Progressing: Waiting for Kubernetes"))
	argoReaches(env, "a-worker", "Progressing: 0 of 2 pods are up to date")

	finish := env.Inject("a-worker-0", kubelet.NeverReturns)
	d := env.StartDaemon(harness.Quick)
	env.WaitDeleted("a-worker-0")
	argoReaches(env, "a-worker", "Progressing: 1 of 2 pods are available")
	finish()
	argoReaches(env, "a-worker", "Healthy")
	env.Must(env.Fleet.RolledOut(env.Ctx))

	// After a revert, currentRevision equals updateRevision while every pod is outdated.
	d.Stop()
	env.Change("a-worker", fleet.Image(fleet.OldImage))
	argoReaches(env, "a-worker", "Progressing: 0 of 2 pods are up to date")
}

func TestArgoCDHealthOfSetsOutsideAnyGroup(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	alone := fleet.Label(fleet.GroupLabel, "")
	partitioned := func(set *appsv1.StatefulSet) {
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}
	}
	env.Create(fleet.Set("manual", fleet.Worker, 1, alone), fleet.Set("none", fleet.Worker, 0), fleet.Set("canary", fleet.Worker, 2, alone, fleet.RollingUpdate, partitioned))
	env.ChangeAll(fleet.Image(fleet.NewImage))
	argoReaches(env, "manual-worker", "Healthy: 0 of 1")
	argoReaches(env, "none-worker", "Healthy: 0 of 0")
	argoReaches(env, "canary-worker", "Healthy: 1 of 2")
}

func TestArgoCDHookHasTheRightsThatItNeeds(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a")
	shipped, err := os.ReadFile("../jsonnet/argocd/hook.yaml")
	env.Must(err)
	hook, kubeconfig := filepath.Join(t.TempDir(), "hook.yaml"), filepath.Join(t.TempDir(), "kubeconfig")
	here := strings.NewReplacer("namespace: trino", "namespace: "+env.Namespace, "--namespace=trino", "--namespace="+env.Namespace)
	env.Must(os.WriteFile(hook, []byte(here.Replace(string(shipped))), 0o600))
	if out, err := env.Kubectl("apply", "--warnings-as-errors", "-f", hook); err != nil {
		t.Fatal(out, err)
	}
	job, err := env.Client.BatchV1().Jobs(env.Namespace).Get(env.Ctx, "trino-rollout-wait", metav1.GetOptions{})
	env.Must(err)
	account, err := env.Plane.ServiceAccount(env.Ctx, env.Namespace, job.Spec.Template.Spec.ServiceAccountName)
	env.Must(err)
	env.Must(controlplane.WriteKubeconfig(kubeconfig, account, "default"))
	binary, err := daemon.Binary()
	env.Must(err)

	statusReaches(env, env.StartDaemon(harness.Quick), "")
	env.ChangeAll(fleet.Image(fleet.NewImage))
	args := append(job.Spec.Template.Spec.Containers[0].Args, "--kubeconfig", kubeconfig, "--quiet-for=1s")
	statusSpawn(env, exec.Command(binary, args...)).exits(0, "done: 2/2")
	env.Must(env.Fleet.RolledOut(env.Ctx))
	statusStart(env, "pause", "a", "--kubeconfig", kubeconfig).exits(1, "no permission to patch statefulset")
}
