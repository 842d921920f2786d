package harness

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/trino-rollout/trino-rollout/development/cluster/controlplane"
	"github.com/trino-rollout/trino-rollout/development/cluster/kubelet"
	"github.com/trino-rollout/trino-rollout/development/harness/fleet"
	"github.com/trino-rollout/trino-rollout/development/harness/manifests"
	"github.com/trino-rollout/trino-rollout/development/harness/recorder"
)

// Env is one test's namespace.
type Env struct {
	T testing.TB
	// Ctx ends with the test.
	Ctx       context.Context
	Namespace string
	// Client has every right.
	Client  kubernetes.Interface
	Plane   *controlplane.Plane
	Kubelet *kubelet.Kubelet
	// Fleet has the forms of Create and Change that return an error.
	Fleet    fleet.Fleet
	Recorder *recorder.Recorder
	// Params is what Install renders. Change it before the first daemon.
	Params manifests.Params
	// Timeout bounds each wait.
	Timeout time.Duration

	installed bool
	daemons   []*Daemon
	nudges    int32
}

var namespaces atomic.Int64

func newEnv(t testing.TB, p *platform) *Env {
	t.Helper()
	name := fmt.Sprintf("test-%d", namespaces.Add(1))
	e := &Env{
		T: t, Ctx: t.Context(), Namespace: name, Client: p.plane.Client, Plane: p.plane, Kubelet: p.kubelet,
		Fleet:   fleet.Fleet{Client: p.plane.Client, Namespace: name},
		Params:  manifests.Params{Namespace: name},
		Timeout: 90 * time.Second,
	}
	_, err := e.Client.CoreV1().Namespaces().Create(e.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	e.Must(err)
	e.Record(name)
	return e
}

// Sibling returns another fresh namespace on the same control plane.
func (e *Env) Sibling() *Env {
	e.T.Helper()
	return newEnv(e.T, &platform{plane: e.Plane, kubelet: e.Kubelet})
}

// Record replaces the recorder with one that spans these namespaces.
func (e *Env) Record(namespaces ...string) {
	e.T.Helper()
	started, err := recorder.Start(e.Ctx, e.Client, namespaces...)
	e.Must(err)
	e.Recorder = started
	e.T.Cleanup(func() {
		started.Stop()
		if e.T.Failed() && e.Recorder == started {
			e.T.Logf("what happened in %v:\n%s", namespaces, tail(started.History().String()))
		}
	})
}

// tail keeps the report of a failure readable.
func tail(text string) string {
	const keep = 150
	lines := strings.Split(text, "\n")
	if len(lines) <= keep {
		return text
	}
	return fmt.Sprintf("(%d lines left out)\n%s", len(lines)-keep, strings.Join(lines[len(lines)-keep:], "\n"))
}

// Must ends the test on an error.
func (e *Env) Must(err error) {
	e.T.Helper()
	if err != nil {
		e.T.Fatal(err)
	}
}

// Create creates sets and waits until their pods are up.
func (e *Env) Create(sets ...*appsv1.StatefulSet) {
	e.T.Helper()
	e.Must(e.Fleet.Create(e.Ctx, sets...))
	var names []string
	for _, set := range sets {
		names = append(names, set.Name)
	}
	e.WaitRolledOut(names...)
}

// CreateClusters creates clusters of one coordinator and some workers, and waits until they are up.
func (e *Env) CreateClusters(workers int, names ...string) {
	e.T.Helper()
	e.Create(fleet.Clusters(names, workers)...)
}

// Change changes one set.
func (e *Env) Change(set string, opts ...fleet.Option) {
	e.T.Helper()
	e.Must(e.Fleet.Change(e.Ctx, set, opts...))
}

// ChangeAll changes every set, one after the other.
func (e *Env) ChangeAll(opts ...fleet.Option) {
	e.T.Helper()
	e.Must(e.Fleet.ChangeAll(e.Ctx, opts...))
}

// ChangeClusters changes both sets of each cluster in the order in which they roll, so that a running daemon keeps
// that order however long the gap between two writes.
func (e *Env) ChangeClusters(change fleet.Option, clusters ...string) {
	e.T.Helper()
	for _, cluster := range clusters {
		e.Change(cluster+"-"+fleet.Worker, change)
		e.Change(cluster+"-"+fleet.Coordinator, change)
	}
}

// Set reads a StatefulSet that must exist.
func (e *Env) Set(name string) *appsv1.StatefulSet {
	e.T.Helper()
	set, err := e.Client.AppsV1().StatefulSets(e.Namespace).Get(e.Ctx, name, metav1.GetOptions{})
	e.Must(err)
	return set
}

// Pod reads a pod that must exist.
func (e *Env) Pod(name string) *corev1.Pod {
	e.T.Helper()
	pod, err := e.Client.CoreV1().Pods(e.Namespace).Get(e.Ctx, name, metav1.GetOptions{})
	e.Must(err)
	return pod
}

// LabelPods puts a label on pods.
func (e *Env) LabelPods(key, value string, pods ...string) {
	e.T.Helper()
	for _, pod := range pods {
		e.Must(e.Fleet.LabelPod(e.Ctx, pod, key, value))
	}
}

// RequestDeletion asks the daemon to delete pods.
func (e *Env) RequestDeletion(pods ...string) {
	e.T.Helper()
	e.LabelPods(fleet.RequestKey, fleet.RequestValue, pods...)
}

// DeletePod deletes a pod behind the daemon's back.
func (e *Env) DeletePod(name string) {
	e.T.Helper()
	e.Must(e.Client.CoreV1().Pods(e.Namespace).Delete(e.Ctx, name, metav1.DeleteOptions{}))
}

// Inject gives the pods of a name a fault until undo is called. Use WaitDown to see it take effect.
func (e *Env) Inject(pod string, fault kubelet.Fault) (undo func()) {
	return e.Kubelet.Inject(e.Namespace, pod, fault)
}

// Attach has a runtime run this namespace's pods until the test ends. Call it before creating them.
func (e *Env) Attach(runtime kubelet.Runtime) { e.T.Cleanup(e.Kubelet.Attach(e.Namespace, runtime)) }

const ownNodes = "development.trino-rollout/namespace"

// AddNode makes a Node that only this test's pods can use, with OnOwnNodes, so that it may be drained or deleted.
// It returns the Node's name, which is NAMESPACE-SUFFIX.
func (e *Env) AddNode(suffix string) string {
	e.T.Helper()
	name := e.Namespace + "-" + suffix
	e.Must(e.Kubelet.AddNode(e.Ctx, name, map[string]string{ownNodes: e.Namespace},
		corev1.Taint{Key: ownNodes, Value: e.Namespace, Effect: corev1.TaintEffectNoSchedule}))
	return name
}

// OnOwnNodes is the fleet.Option that puts a set's pods on the Nodes from AddNode.
func (e *Env) OnOwnNodes(set *appsv1.StatefulSet) {
	set.Spec.Template.Spec.NodeSelector = map[string]string{ownNodes: e.Namespace}
	set.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: ownNodes, Value: e.Namespace}}
}

// Kubectl runs the real kubectl in this namespace, and returns all that it printed.
func (e *Env) Kubectl(args ...string) (string, error) {
	out, err := e.Plane.Kubectl(e.Ctx, append([]string{"--namespace=" + e.Namespace}, args...)...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return string(out), err
}

// Events returns the namespace's Events of one reason, such as "Restarting", "Waiting" or, with "", any.
func (e *Env) Events(reason string) []corev1.Event {
	e.T.Helper()
	var opts metav1.ListOptions
	if reason != "" {
		opts.FieldSelector = "reason=" + reason
	}
	events, err := e.Client.CoreV1().Events(e.Namespace).List(e.Ctx, opts)
	e.Must(err)
	return events.Items
}
