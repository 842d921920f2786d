package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/diff"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/harness"
	"github.com/trino-rollout/trino-rollout/development/real/chart"
	"github.com/trino-rollout/trino-rollout/pkg/kube"
	"github.com/trino-rollout/trino-rollout/pkg/report/preview"
	"github.com/trino-rollout/trino-rollout/pkg/workload/manifest"
)

func previewFile(env *harness.Env, text string) string {
	path := filepath.Join(env.T.TempDir(), "manifests.yaml")
	env.Must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestPlanOfRenderedHelmReleases(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	values := func(release string, more ...string) []string {
		all := append([]string{release, chart.Path, "--set=image.repository=trino,image.tag=old,server.workers=1"}, more...)
		if release != "loose" {
			all = append(all, "--set=commonLabels.rollout-group=trino")
		}
		return all
	}
	releases := []string{"a", "dev", "loose"}
	for _, release := range releases {
		env.Helm(append([]string{"install"}, values(release)...)...)
	}
	env.WaitRolledOut()
	env.GuardDeployments("settle: 500ms\ndefaults: {trino: null, stages: [{clusters: [dev], soak: 1s}, {clusters: [a], approve: manual}]}")
	_, err := env.Kubectl("rollout", "restart", "deployment/dev-trino-worker")
	env.Must(err)
	statusStart(env, "wait").exits(0)
	render := func(more ...string) (text string) {
		for _, release := range releases {
			text += env.Helm(append([]string{"template"}, values(release, more...)...)...) + "\n"
		}
		return text
	}

	// The account may only read.
	argoGrants(env)
	account, err := env.Plane.ServiceAccount(env.Ctx, env.Namespace, "trino-rollout-wait")
	env.Must(err)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	env.Must(controlplane.WriteKubeconfig(kubeconfig, account, env.Namespace))
	plan := func(text string, flags ...string) *statusRun {
		return statusStart(env, append([]string{"plan", "--kubeconfig", kubeconfig, "-f", previewFile(env, text)}, flags...)...)
	}

	plan("\ufeff"+strings.ReplaceAll(render(), "\n", "\r\n")).exits(0, "would restart no cluster", "loose-trino-worker: it has no label rollout-group")

	changed := render("--set=image.tag=new", "--set=catalogs.sales=connector.name=a|secret")
	var got preview.Preview
	env.Must(json.Unmarshal([]byte(plan(changed, "-o", "json").exits(0).read("stdout")), &got))
	if len(got.Groups) != 1 || len(got.Groups[0].Clusters) != 2 || got.Groups[0].Seconds == 0 {
		t.Fatalf("the preview is %+v", got)
	}
	first, second := got.Groups[0].Clusters[0], got.Groups[0].Clusters[1]
	want := []string{"ConfigMap dev-trino-catalog (sales.properties)", "annotation checksum/catalog-config", "trino:old -> trino:new"}
	if first.Name != "dev" || first.Pods != 2 || slices.ContainsFunc(want, func(change string) bool { return !slices.Contains(first.Changes, change) }) {
		t.Errorf("the first to restart is %+v, want dev for %q", first, want)
	}
	if want := []string{"the verdict on dev", "the soak of stage 1, 1s", "approval of stage 2"}; !slices.Equal(second.Gates, want) {
		t.Errorf("the second waits for %q, want %q", second.Gates, want)
	}
	plan(changed).exits(0, "Group trino would restart 2 clusters, in about", "Kubernetes would restart its pods for trino:old -> trino:new")
	if text := plan(changed, "-o", "markdown").exits(0, "| 1 | `dev` | 2 |", "### Not guarded").output(); strings.Contains(text, "secret") {
		t.Errorf("a value is shown:\n%s", text)
	}

	list, err := env.Kubectl("get", "deployments,configmaps,services", "--selector=rollout-group", "--output=json")
	env.Must(err)
	plan(list).exits(0, "would restart no cluster")
	plan(strings.ReplaceAll(list, "trino:old", "trino:newer")).exits(0, "would restart 2 clusters")
	plan("replicas: 3\n").exits(1, "document 1: it is no Kubernetes object")
	plan("# nothing\n").exits(1, "it has no object")
	env.Must(env.Fleet.RolledOut(env.Ctx))
}

// sparseManifest states as little as it can of all that has a default.
const sparseManifest = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: sparse}
spec:
  replicas: 0
  selector: {matchLabels: {app: sparse}}
  template:
    metadata: {labels: {app: sparse}, annotations: {}}
    spec:
      serviceAccount: trino
      tolerations: []
      initContainers:
        - {name: untagged, image: "mirror:5000/init", env: []}
        - {name: pinned, image: "init@sha256:0000000000000000000000000000000000000000000000000000000000000000"}
      containers:
        - name: trino
          image: trino:latest
          ports: [{containerPort: 8080}]
          resources: {limits: {cpu: 0.5, memory: 1024Mi}, requests: {cpu: "0.0001"}}
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          startupProbe: {httpGet: {port: 8080}}
          readinessProbe: {grpc: {port: 8080}}
          livenessProbe: {exec: {command: [ok]}}
          lifecycle: {preStop: {httpGet: {port: 8080}}}
      volumes:
        - {name: bare}
        - {name: config, configMap: {name: config}}
        - {name: secret, secret: {secretName: secret}}
        - {name: host, hostPath: {path: /data}}
        - {name: down, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
        - {name: scratch, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
        - name: projected
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}
`

func TestManifestDefaultsAreTheAPIServers(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	_, err := env.Kubectl("apply", "-f", previewFile(env, sparseManifest))
	env.Must(err)
	stored, err := env.Client.AppsV1().Deployments(env.Namespace).Get(env.Ctx, "sparse", metav1.GetOptions{})
	env.Must(err)
	objects, err := manifest.Read(strings.NewReader(sparseManifest))
	env.Must(err)
	if ours := manifest.Applied(objects.Workloads[0], objects.Workloads[0]); kube.Template(ours).Hash != kube.Template(&stored.Spec.Template).Hash {
		t.Errorf("the API server's template differs:\n%s", diff.Diff(ours, &stored.Spec.Template))
	}
}
