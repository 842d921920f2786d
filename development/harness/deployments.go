package harness

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trino-rollout/trino-rollout/development/real/chart"
)

// GuardDeployments installs the daemon for Deployments, with its webhooks, and starts a replica.
// Create the sets before it, with fleet.AsDeployment or Helm, and change them after it.
func (e *Env) GuardDeployments(config string) (*Webhooks, *Daemon) {
	e.T.Helper()
	e.Params.Deployments = true
	hooks := e.InstallWebhooks(config)
	return hooks, hooks.StartDaemon()
}

// Deployment reads one that must exist.
func (e *Env) Deployment(name string) *appsv1.Deployment {
	e.T.Helper()
	d, err := e.Client.AppsV1().Deployments(e.Namespace).Get(e.Ctx, name, metav1.GetOptions{})
	e.Must(err)
	return d
}

// PodsOf lists the pods of a Deployment that are not terminating.
func (e *Env) PodsOf(name string) []corev1.Pod {
	e.T.Helper()
	pods, err := e.Fleet.PodsOf(e.Ctx, e.Deployment(name))
	e.Must(err)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// WaitImages waits until a Deployment has just these pods that are not terminating, given by their images in any order.
func (e *Env) WaitImages(name string, images ...string) {
	e.T.Helper()
	e.Eventually(func() error {
		var got []string
		for _, pod := range e.PodsOf(name) {
			got = append(got, pod.Spec.Containers[0].Image)
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(images))) {
			return fmt.Errorf("%s has pods of %v, want %v", name, got, images)
		}
		return nil
	})
}

// WantSetOrder fails unless exactly one pod has been deleted for each entry, of the set that it names, in this order.
func (e *Env) WantSetOrder(sets ...string) {
	e.T.Helper()
	if got := e.History().SetOrder(); !slices.Equal(got, sets) {
		e.T.Fatalf("deleted pods of %v, want %v", got, sets)
	}
}

// Helm runs the real Helm in this namespace, and ends the test if it fails.
func (e *Env) Helm(args ...string) string {
	e.T.Helper()
	out, err := chart.Helm(e.Ctx, e.Plane, e.Namespace, args...)
	e.Must(err)
	return strings.TrimSpace(out)
}
