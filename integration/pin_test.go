package integration

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/diff"

	"github.com/trino-rollout/trino-rollout/development/cluster/storage"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/pkg/model"
)

// pinInjector registers a webhook that gives each new pod of the namespace a sidecar, as a service mesh does.
func pinInjector(env *harness.Env, name string) {
	env.T.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		patch := fmt.Appendf(nil, `[{"op": "add", "path": "/spec/containers/-", "value": {"name": %q, "image": "mesh:1"}}]`, name)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch)}
		_ = json.NewEncoder(w).Encode(review)
	}))
	env.T.Cleanup(server.Close)
	api := env.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	made, err := api.Create(env.Ctx, &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name + "-" + env.Namespace},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "sidecar.mesh.test", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNone),
			ClientConfig:      registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: env.Namespace}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
		}},
	}, metav1.CreateOptions{})
	env.Must(err)
	env.T.Cleanup(func() { _, _ = env.Kubectl("delete", "mutatingwebhookconfiguration", made.Name) })
	env.Eventually(func() error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "trial"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "i"}}}}
		pod, err := env.Client.CoreV1().Pods(env.Namespace).Create(env.Ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }) {
			err = fmt.Errorf("%s injects nothing yet", name)
		}
		return err
	})
}

// pinPaused starts the daemon on a fleet at rest, and pauses cluster a.
func pinPaused(env *harness.Env) *harness.Daemon {
	env.T.Helper()
	_, d := env.GuardDeployments(timingConfig("configMaps: keep"))
	statusStart(env, "wait").exits(0)
	statusStart(env, "pause", "a").exits(0)
	return d
}

// pinReplace deletes a StatefulSet's pod, and returns its successor.
func pinReplace(env *harness.Env, name string) (pod *corev1.Pod) {
	env.T.Helper()
	old := env.Pod(name).UID
	env.DeletePod(name)
	env.WaitFor(name+" to be replaced", func() bool {
		var err error
		pod, err = env.Client.CoreV1().Pods(env.Namespace).Get(env.Ctx, name, metav1.GetOptions{})
		return err == nil && pod.UID != old && fleet.Up(pod)
	})
	return pod
}

// pinWaitCopies waits until the namespace has so many copies of templates and of ConfigMaps, each with this owner unless that is nil.
func pinWaitCopies(env *harness.Env, templates, configMaps int, owner *appsv1.StatefulSet) {
	env.T.Helper()
	env.Eventually(func() error {
		text, err := env.Kubectl("get", "controllerrevisions,configmaps", "--selector="+model.LabelCopy, `-o=jsonpath={range .items[*]}{.kind} {.metadata.ownerReferences[0].uid}{"\n"}{end}`)
		counts := strings.Count(text, "ControllerRevision") == templates && strings.Count(text, "ConfigMap") == configMaps
		if err == nil && (!counts || owner != nil && strings.Count(text, string(owner.UID)) != templates+configMaps) {
			err = fmt.Errorf("want %d copies of templates and %d of ConfigMaps, and there are:\n%s", templates, configMaps, text)
		}
		return err
	})
}

func TestAPinnedPodIsAsKubernetesWouldHaveMadeIt(t *testing.T) {
	env := volumesEnv(t)
	class := func(name string, value int32) fleet.Option {
		made, err := env.Client.SchedulingV1().PriorityClasses().Create(env.Ctx, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name + env.Namespace}, Value: value}, metav1.CreateOptions{})
		env.Must(err)
		return func(set *appsv1.StatefulSet) {
			spec := &set.Spec.Template.Spec
			spec.PriorityClassName = made.Name
			spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: *resource.NewQuantity(int64(value)<<20, resource.BinarySI)}
		}
	}
	pinInjector(env.Env, "istio")
	env.Create(fleet.Set("a", fleet.Worker, 1, env.Template("data", storage.Online), env.Ephemeral("tls"), class("low", 10), fleet.Variable("HEAP", "8g"), fleet.PodAnnotation("old", "1")))
	original := env.Pod("a-worker-0")
	d := pinPaused(env.Env)

	env.Change("a-worker", class("high", 20), fleet.Image(fleet.NewImage), fleet.Variable("HEAP", ""), fleet.PodLabel("new", "1"), fleet.PodAnnotation("old", ""))
	pinned := pinReplace(env.Env, "a-worker-0")
	for _, pod := range []*corev1.Pod{original, pinned} {
		slices.SortFunc(pod.Spec.Volumes, func(a, b corev1.Volume) int { return strings.Compare(a.Name, b.Name) })
		pod.ObjectMeta, pod.Spec.NodeName, pod.Status = metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations, OwnerReferences: pod.OwnerReferences}, "", corev1.PodStatus{}
	}
	if differs := diff.Diff(original, pinned); differs != "" || len(pinned.Spec.Containers) != 2 {
		t.Errorf("with %d containers, it differs from the pod before it:\n%s", len(pinned.Spec.Containers), differs)
	}
	if warnings := d.Lines("code=" + string(model.CodeNotKept)); len(warnings) > 0 {
		t.Errorf("the daemon warns %q", warnings)
	}
}

func TestDoctorNamesAWebhookWhoseWorkAPinWouldUndo(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 1))
	env.GuardDeployments(harness.Quick)
	pinInjector(env, "istio")
	pinInjector(env, "0-early")
	run := statusStart(env, "doctor")
	_ = run.Wait() // It finds more than this.
	if text := strings.Join(strings.Fields(run.output()), " "); !strings.Contains(text, "of 0-early-"+env.Namespace+" is called before ours") || strings.Contains(text, "istio") {
		t.Errorf("it says:\n%s", run.output())
	}
}

func TestAPinOutlivesAResizeAndEndsWithRelease(t *testing.T) {
	env := volumesEnv(t)
	writeCatalogs(env.Env, "first")
	env.Create(fleet.Set("a", fleet.Worker, 2, mountCatalogs, env.Template("data", storage.Online)))
	_, d := env.GuardDeployments(timingConfig("configMaps: keep, stages: [{clusters: [a], approve: manual}]"))
	statusStart(env.Env, "wait").exits(0)
	writeCatalogs(env.Env, "second")
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	pinWaitCopies(env.Env, 2, 2, env.Set("a-worker"))

	old := env.Set("a-worker").UID
	env.Change("a-worker", fleet.Annotation(model.AnnotationVolumeSizes, "data=2Gi"))
	env.WaitFor("the set to be made again, and to adopt its pods", func() bool {
		set, err := env.Client.AppsV1().StatefulSets(env.Namespace).Get(env.Ctx, "a-worker", metav1.GetOptions{})
		return err == nil && set.UID != old && set.Status.ReadyReplicas == 2
	})
	pinWaitCopies(env.Env, 2, 2, env.Set("a-worker"))
	pod := pinReplace(env.Env, "a-worker-0")
	i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.ConfigMap != nil })
	mounted, err := env.Client.CoreV1().ConfigMaps(env.Namespace).Get(env.Ctx, pod.Spec.Volumes[i].ConfigMap.Name, metav1.GetOptions{})
	if env.Must(err); pod.Spec.Containers[0].Image != fleet.OldImage || mounted.Data["hive.properties"] != "first" {
		t.Errorf("a new pod has %s and %v", pod.Spec.Containers[0].Image, mounted.Data)
	}

	t.Log("under RollingUpdate each pod is replaced once, and the last copy goes with the pod that mounts it")
	env.ResetHistory()
	statusStart(env.Env, "release", "a", "--force").exits(0)
	env.WaitRolledOut()
	env.WantEachRestartedOnce(2)
	pinWaitCopies(env.Env, 0, 0, nil)
	if warnings := d.Lines("code=" + string(model.CodeNotKept)); len(warnings) > 0 {
		t.Errorf("the daemon warns %q", warnings)
	}
}

func TestFirstSightInMidChangePinsWhatThePodsRun(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 1, fleet.Annotation(model.AnnotationPaused, "true")))
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	env.GuardDeployments(harness.Quick)
	pinWaitCopies(env, 2, 0, env.Set("a-worker"))

	_, err := env.Kubectl("delete", "controllerrevisions", "--selector=!"+model.LabelCopy)
	env.Must(err)
	if image := pinReplace(env, "a-worker-0").Spec.Containers[0].Image; image != fleet.OldImage {
		t.Errorf("its new pod runs %s", image)
	}
}

func TestATemplateIsCopiedFromItsSetWhereItsRevisionHasBeenDeleted(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.Create(fleet.Set("a", fleet.Worker, 1))
	_, err := env.Kubectl("delete", "controllerrevisions", "--all")
	env.Must(err)
	pinPaused(env)
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	if image := pinReplace(env, "a-worker-0").Spec.Containers[0].Image; image != fleet.OldImage {
		t.Errorf("its new pod runs %s", image)
	}
}

func TestQuotasStopNoRolloutAndNoUndo(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	writeCatalogs(env, "first")
	env.Create(fleet.Set("a", fleet.Worker, 1, fleet.AsDeployment, mountCatalogs))
	d := pinPaused(env)
	full := corev1.ResourceList{"count/replicasets.apps": resource.MustParse("1"), "count/configmaps": resource.MustParse("1")}
	_, err := env.Client.CoreV1().ResourceQuotas(env.Namespace).Create(env.Ctx, &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "full"}, Spec: corev1.ResourceQuotaSpec{Hard: full}}, metav1.CreateOptions{})
	env.Must(err)
	env.WaitFor("the quota to count", func() bool {
		_, err := env.Kubectl("create", "configmap", "trial", "--dry-run=server")
		return err != nil && strings.Contains(err.Error(), "exceeded quota")
	})

	writeCatalogs(env, "second")
	env.Change("a-worker", fleet.Image(fleet.NewImage))
	statusReaches(env, d, model.CodePaused)
	statusStart(env, "resume", "a").exits(0)
	env.WaitImages("a-worker", fleet.NewImage)
	waitCatalogs(env, "a-worker", "original")
	d.WaitLog("code="+string(model.CodeNotKept), "exceeded quota")
	statusStart(env, "wait").exits(0)

	statusStart(env, "undo", "a").exits(0)
	statusReaches(env, d, model.CodeUndone)
	env.WaitImages("a-worker", fleet.OldImage)
	waitCatalogs(env, "a-worker", "first")
}
