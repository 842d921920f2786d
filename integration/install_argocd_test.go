package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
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
	"github.com/trino-rollout/trino-rollout/pkg/model"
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
	argoReaches(env, "a-worker", "is being rolled out and checked")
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

// argoCreates creates objects as Argo CD would, and returns the name of the first.
func argoCreates(env *harness.Env, manifests string) string {
	env.T.Helper()
	create := env.Plane.Kubectl(env.Ctx, "create", "--warnings-as-errors", "--filename=-", "--output=jsonpath={.metadata.name}")
	create.Stdin = strings.NewReader(manifests)
	name, err := create.Output()
	env.Must(err)
	return string(name)
}

// argoGrants applies the hook's rights in the test's namespace.
func argoGrants(env *harness.Env) {
	env.T.Helper()
	shipped, err := os.ReadFile("../jsonnet/argocd/hook-rights.yaml")
	env.Must(err)
	argoCreates(env, strings.ReplaceAll(string(shipped), "namespace: trino", "namespace: "+env.Namespace))
}

func TestOneArgoCDHookServesEachApplication(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	track := func(object, application string) {
		_, err := env.Kubectl("annotate", object, model.AnnotationApplication+"="+application+":kind:"+object)
		env.Must(err)
	}
	// An operator's sets have no mark of Argo CD's. Their owner has.
	env.Create(fleet.Set("a", fleet.Worker, 1), fleet.Set("b", fleet.Worker, 1, ownedByCatalogs(env, false)))
	track("statefulset/a-worker", "first")
	track("configmap/catalogs", "second")
	argoGrants(env)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	binary, err := daemon.Binary()
	env.Must(err)
	hook := func(application string, second int) *statusRun {
		release := cmp.Or(application, strings.Repeat("x", 53)) // Helm's longest.
		rendered := env.Helm("template", release, "../jsonnet/argocd/hook", "--set=image=trino-rollout,imagePullSecrets={registry}")
		// Argo CD completes the name itself, alike for all Applications that sync in the same second.
		name := argoCreates(env, regexp.MustCompile(`generateName: (.*)`).ReplaceAllString(rendered, "name: ${1}abcdef0-sync-"+strconv.Itoa(second)))
		job, err := env.Client.BatchV1().Jobs(env.Namespace).Get(env.Ctx, name, metav1.GetOptions{})
		env.Must(err)
		if application != "" {
			track("job/"+job.Name, application)
		}
		account, err := env.Plane.ServiceAccount(env.Ctx, env.Namespace, job.Spec.Template.Spec.ServiceAccountName)
		env.Must(err)
		env.Must(controlplane.WriteKubeconfig(kubeconfig, account, env.Namespace))
		args := strings.Fields(strings.ReplaceAll(strings.Join(job.Spec.Template.Spec.Containers[0].Args, " "), "$(JOB)", job.Name))
		return statusSpawn(env, exec.Command(binary, append(args, "--kubeconfig", kubeconfig, "--quiet-for=1s")...))
	}

	statusReaches(env, env.StartDaemon(harness.Quick), "")
	statusStart(env, "pause", "b").exits(0)
	env.ChangeAll(fleet.Image(fleet.NewImage))
	const now = 1_800_000_000
	hook("first", now).exits(0, "done: 1/1")
	hook("second", now).exits(0, "b-worker is paused")
	statusStart(env, "abort", "b").exits(0)
	hook("second", now+1).exits(3, "bad release of cluster b")
	hook("", now).exits(1, "says which Application")
	statusStart(env, "pause", "a", "--kubeconfig", kubeconfig).exits(1, "no permission to patch statefulset")
}
