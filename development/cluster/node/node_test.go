//go:build realtrino

package node_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/moby/sys/user"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/cluster/node"
)

func TestMain(m *testing.M) {
	node.Enter(func() error { return nil })
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAPodRunsUnprivilegedAndReachesOnlyItsCluster(t *testing.T) {
	ctx := t.Context()
	n, err := node.Start(ctx, controlplane.Options{})
	must(t, err)
	base, err := node.Base()
	must(t, err)
	must(t, n.Load(ctx, node.Image{Names: []string{"localhost/shell:1"}, Layers: []node.Layer{base}, Config: oci.ImageConfig{Entrypoint: []string{"sh", "-ec"}}}))
	must(t, n.CreateNamespace(ctx, "test"))
	pod, err := n.Client.CoreV1().Pods("test").Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "shell"},
		Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "shell", Image: "localhost/shell:1", Args: []string{
			"cat /proc/self/uid_map; curl -sS --cacert /var/run/secrets/kubernetes.io/serviceaccount/ca.crt https://kubernetes.default.svc/readyz",
		}}}},
	}, metav1.CreateOptions{})
	must(t, err)
	must(t, node.Until(ctx, func() error {
		pod, err := n.Client.CoreV1().Pods("test").Get(ctx, pod.Name, metav1.GetOptions{})
		if err == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			return errors.New("the pod has not ended")
		}
		return err
	}))

	idMap, answer, _ := strings.Cut(n.PodLog(ctx, pod), "\n")
	if ids, err := user.ParseIDMap(strings.NewReader(idMap)); err != nil || len(ids) != 1 || ids[0].ParentID == 0 {
		t.Errorf("the pod's users are %q, %v; want one range that lacks the host's root", idMap, err)
	}
	if answer != "ok" {
		t.Errorf("the API server's Service said %q", answer)
	}
	routes, err := os.ReadFile("/proc/net/route")
	must(t, err)
	for route := range strings.Lines(string(routes)) {
		if strings.Fields(route)[1] == "00000000" {
			t.Errorf("the node has a default route: %s", route)
		}
	}
	must(t, n.DeleteNamespace(ctx, "test"))
}
