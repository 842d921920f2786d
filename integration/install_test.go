package integration

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/harness/daemon"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
)

func installedDeployment(env *harness.Env) *appsv1.Deployment {
	env.T.Helper()
	deployment, err := env.Client.AppsV1().Deployments(env.Namespace).Get(env.Ctx, daemon.Name, metav1.GetOptions{})
	env.Must(err)
	return deployment
}

func installedConfig(env *harness.Env) string {
	env.T.Helper()
	config, err := env.Client.CoreV1().ConfigMaps(env.Namespace).Get(env.Ctx, daemon.Name, metav1.GetOptions{})
	env.Must(err)
	return config.Data["config.yaml"]
}

// installedPod stands in for the ReplicaSet controller.
func installedPod(env *harness.Env, name string) *corev1.Pod {
	template := installedDeployment(env).Spec.Template
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: template.Labels}, Spec: template.Spec}
}

func TestInstallMeetsRestrictedPodSecurity(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	_, err := env.Kubectl("label", "namespace", env.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	env.Must(err)
	env.Params.Webhooks, env.Params.Secrets, env.Params.ClientCASecret = true, []string{"trino.login"}, "clients"
	env.Params.NetworkPolicy = manifests.NetworkPolicy{Enabled: true, APIServerCIDRs: []string{"127.0.0.0/8"}}
	env.Params.Volumes = manifests.Volumes{Resize: true, ReleaseLocal: true, StaleClaims: true}
	env.Install()

	// Only pods are refused: a Deployment that breaks the level gets a mere warning.
	pods := env.Client.CoreV1().Pods(env.Namespace)
	lax := installedPod(env, "lax")
	lax.Spec.SecurityContext = nil
	env.WaitFor("the level to be enforced", func() bool {
		_, err := pods.Create(env.Ctx, lax, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "restricted")
	})
	_, err = pods.Create(env.Ctx, installedPod(env, "shipped"), metav1.CreateOptions{})
	env.Must(err)
}

func TestInstallRollsWithTheShippedArgumentsAndConfig(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a", "b")
	env.Params.Config = harness.NoTrino
	env.Install()

	container := installedDeployment(env).Spec.Template.Spec.Containers[0]
	mount := t.TempDir()
	env.Must(os.WriteFile(filepath.Join(mount, "config.yaml"), []byte(installedConfig(env)), 0o600))
	// Only the shipped -config.file can replace this absent one.
	opts := daemon.Options{ConfigFile: filepath.Join(mount, "absent")}
	for _, arg := range container.Args {
		opts.Flags = append(opts.Flags, strings.Replace(arg, container.VolumeMounts[0].MountPath, mount, 1))
	}
	for _, variable := range container.Env {
		opts.Env = append(opts.Env, variable.Name+"="+variable.Value)
	}
	d := env.NewDaemon(opts)
	d.Run()
	d.Fetch(container.ReadinessProbe.HTTPGet.Path)
	d.Fetch(container.LivenessProbe.HTTPGet.Path)

	env.ChangeAll(fleet.Image(fleet.NewImage))
	env.WaitRolledOut()
	env.WantEachRestartedOnce(4)
	env.WantOneSetAtATime()
	for _, request := range env.Requests() {
		if request.Code == 403 {
			t.Errorf("the shipped rights do not cover %s", request)
		}
	}
}

func TestInstallWithKustomize(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	page, err := os.ReadFile("../docs/install.md")
	env.Must(err)
	_, documented, _ := strings.Cut(string(page), "# kustomization.yaml\n")
	documented, _, _ = strings.Cut(documented, "```")
	dir := t.TempDir()
	env.Must(os.CopyFS(dir, os.DirFS("../jsonnet/manifests")))
	env.Must(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(strings.Replace(documented, "- deployments", "- plain", 1)+"namespace: "+env.Namespace+"\n"), 0o600))
	env.Must(os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(harness.Quick), 0o600))

	_, err = env.Kubectl("apply", "-k", dir)
	env.Must(err)
	if image := installedDeployment(env).Spec.Template.Spec.Containers[0].Image; image != "registry.example.com/trino-rollout:dev" {
		t.Errorf("the image is %s", image)
	}
	if config := installedConfig(env); config != harness.Quick {
		t.Errorf("the config is %q", config)
	}
	env.Eventually(func() error {
		_, err := env.Kubectl("auth", "can-i", "delete", "pods", "--as=system:serviceaccount:"+env.Namespace+":"+daemon.Name)
		return err
	})
	_, err = env.Kubectl("delete", "-k", dir)
	env.Must(err)

	_, err = env.Client.CoreV1().Namespaces().Create(env.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "trino"}}, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		env.Must(err)
	}
	env.Must(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(documented), 0o600))
	for _, folder := range []string{dir, "../jsonnet/manifests/webhooks"} {
		for _, verb := range []string{"apply", "delete"} {
			_, err = env.Kubectl(verb, "--namespace=trino", "-k", folder)
			env.Must(err)
		}
	}
}

func TestInstallWhoseDaemonIsDownBlocksOnlyWhatItGuards(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateClusters(1, "a")
	env.Params.Webhooks, env.Params.Adopt = true, true
	env.Install()

	pods := env.Client.CoreV1().Pods(env.Namespace)
	evict := func(pod string) error {
		return pods.EvictV1(env.Ctx, &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Name: pod},
			DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		})
	}
	blocked := func(what string, err error) error {
		if err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
			return fmt.Errorf("%s is not blocked by the webhook: %w", what, err)
		}
		return nil
	}
	env.Eventually(func() error {
		return cmp.Or(blocked("an eviction", evict("a-worker-0")), blocked("a write", env.Fleet.Change(env.Ctx, "a-worker")))
	})
	env.Must(blocked("leaving the group", env.Fleet.Change(env.Ctx, "a-worker", fleet.Label(fleet.GroupLabel, ""))))

	// The first is the daemon's own, with a random suffix that happens to look like an ordinal.
	for _, name := range []string{"trino-rollout-6d4cf56db6-24567", "other-6d4cf56db6-x7k2p"} {
		pod := installedPod(env, name)
		pod.Labels = nil
		_, err := pods.Create(env.Ctx, pod, metav1.CreateOptions{})
		env.Must(err)
		env.Must(evict(name))
	}
	env.Create(fleet.Set("stranger", fleet.Worker, 1, fleet.Label(fleet.GroupLabel, "")))

	sets := env.Client.AppsV1().StatefulSets(env.Namespace)
	env.Must(sets.Delete(env.Ctx, "a-worker", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
	env.WaitFor("the set's finalizer to go", func() bool {
		_, err := sets.Get(env.Ctx, "a-worker", metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}
